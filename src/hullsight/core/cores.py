"""How many threads to use when the user does not say."""

import math
import os
from pathlib import Path

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/cpu.max")


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container is allowed fewer."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    quota, period = (
        _CONTAINER_LIMIT.read_text().split() if _CONTAINER_LIMIT.exists() else ("max", "")
    )
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))
