"""How many threads to use when the user does not say."""

import os


def usable_cores() -> int:
    """The cores that this process may run on, or `OMP_NUM_THREADS`, which schedulers set."""
    allotted = os.environ.get("OMP_NUM_THREADS", "")
    if allotted.isdecimal() and int(allotted) > 0:
        return int(allotted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
