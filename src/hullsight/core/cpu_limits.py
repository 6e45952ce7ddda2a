"""Reads the share of the CPU that Linux control groups allow this process."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def quota_cores(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> float:
    """The tightest quota of its group and those above it, such as a systemd unit and its slice."""
    lines = membership.read_text().splitlines() if membership.exists() else []
    quotas = [math.inf]
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if not controllers or "cpu" in controllers.split(","):
            own = PurePosixPath(group.lstrip("/"))
            # A container has its own group at the top, and lacks the folders of that group's name.
            for each in (own, *own.parents):
                quotas += _quotas(root / controllers / each)
    return min(quotas)


def _quotas(folder: Path) -> Iterator[float]:
    """In version 2's file, or in version 1's two. No limit is "max" in one and -1 in the other."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError):
            quota, period = " ".join((folder / name).read_text() for name in names).split()
            if quota.isdecimal():
                yield int(quota) / int(period)
