"""Measures what it costs to gather frames for labelling, and lists what is gathered.

python -m benchmarks.gathering CLIP...
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import tomlkit

from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.store import Store
from hullsight.watch.teaching.frames import bytes_used, find_frames
from hullsight.watch.teaching.gatherer import Gatherer
from hullsight.watch.teaching.scout import Scout


def measure(clips: list[Path], folder: Path) -> None:
    """Threads' own CPU times are summed, which other work on the machine hardly changes."""
    spent_s: list[float] = []

    def timed(work: Callable[..., None]) -> Callable[..., None]:
        def run(*values: Any) -> None:
            started_s = time.thread_time()
            work(*values)
            spent_s.append(time.thread_time() - started_s)

        return run

    cameras = [
        {"name": clip.stem, "source": str(clip.resolve()), "start": "2026-05-01T08:00:00Z"}
        for clip in clips
    ]
    (path := folder / "site.toml").write_text(tomlkit.dumps({"threads": 1, "cameras": cameras}))
    detector = open_detector(site := load_site(path))
    started_s = time.process_time()
    with (
        patch.object(Scout, "see", timed(Scout.see)),
        patch.object(Gatherer, "_run", timed(Gatherer._run)),
        running_service(site, path, detector) as service,
    ):
        service.wait()
    total_s = time.process_time() - started_s
    print(f"Gathering took {sum(spent_s):.2f} s of {total_s:.1f} s of CPU time.")
    with closing(Store(site.store)) as store:
        reasons = Counter(frame.reason.value for frame in find_frames(store))
        print(f"{reasons.total()} frames in {bytes_used(store)[0] / 1e6:.1f} MB: {dict(reasons)}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        measure([Path(name) for name in sys.argv[1:]], Path(scratch))
