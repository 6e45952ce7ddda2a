import math
import os

import pytest

from hullsight.core import threads
from hullsight.core.cpu_limits import quota_cores

UNIT = "0::/system.slice/hullsight.service"


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        (UNIT, {"system.slice/hullsight.service/cpu.max": "max 100000"}, math.inf),
        (UNIT, {"system.slice/hullsight.service/cpu.max": "150000 100000"}, 1.5),
        (
            UNIT,
            {
                "system.slice/hullsight.service/cpu.max": "400000 100000",
                "system.slice/cpu.max": "200000 100000",
                "user.slice/cpu.max": "10000 100000",
            },
            2,
        ),
        ("0::/", {"cpu.max": "300000 100000"}, 3),
        (
            "5:memory:/docker/ab\n4:cpu,cpuacct:/docker/ab",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            0.5,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, math.inf),
    ],
)
def test_the_tightest_quota_above_the_process_counts(tmp_path, membership, files, cores):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert quota_cores(tmp_path / "membership", tmp_path) == cores


@pytest.mark.parametrize(("quota", "cores"), [(math.inf, 4), (8, 4), (2.5, 3), (0.2, 1)])
def test_both_affinity_and_quota_limit_the_cores(monkeypatch, quota, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 6, 7}, raising=False)
    monkeypatch.setattr(threads, "quota_cores", lambda: quota)
    assert threads.usable_cores() == cores
