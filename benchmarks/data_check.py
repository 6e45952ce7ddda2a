"""Time and memory of `hullsight data check` on large sets, and loading against Ultralytics.

    python -m benchmarks.data_check --images 40000 400000 --pictures shore-livecams
    python -m benchmarks.data_check --images 40000 --peer

Each set repeats the pictures of one real set, as hard links, with two random boxes on each.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.peers import DATA, WORK, ultralytics
from hullsight.datasets.load import load_dataset

CLASSES = 6


def build(pictures: str, count: int) -> Path:
    root = WORK / "data_check" / f"{pictures}-{count}"
    if (root / "data.yaml").exists():
        return root
    shutil.rmtree(root, ignore_errors=True)
    for folder in ("pool", "images/train", "images/val", "labels/train", "labels/val"):
        (root / folder).mkdir(parents=True)
    # Copies, since Ultralytics rewrites pictures that it takes for damaged.
    samples = load_dataset(DATA / pictures).samples()
    pool = [shutil.copyfile(s.path, root / "pool" / f"{n}.jpg") for n, s in enumerate(samples)]
    rng = np.random.default_rng(0)
    values = rng.uniform([0.2, 0.2, 0.02, 0.02], [0.8, 0.8, 0.3, 0.15], (count, 2, 4))
    for number, pair in enumerate(values.round(6).tolist()):
        name = f"{'val' if number % 5 == 0 else 'train'}/{number:06}"
        os.link(pool[number % len(pool)], f"{root}/images/{name}.jpg")
        rows = (f"{number % CLASSES} {' '.join(map(str, box))}\n" for box in pair)
        Path(f"{root}/labels/{name}.txt").write_text("".join(rows))
    names = [f"class{number}" for number in range(CLASSES)]
    (root / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {names}\n")
    return root


def time_check(root: Path) -> str:
    start = time.perf_counter()
    command = [sys.executable, "-m", "hullsight", "data", "check", str(root)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s, {cpu_seconds:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB"


def time_loading(root: Path) -> str:
    """Both from nothing: Ultralytics without the cache that it writes into the set."""
    ultralytics()
    from ultralytics.data import YOLODataset

    start = _clocks()
    count = len(load_dataset(root).samples())
    ours = _since(start)

    for cache in root.glob("labels/*.cache"):
        cache.unlink()
    data = {"names": {n: str(n) for n in range(CLASSES)}, "nc": CLASSES, "channels": 3}
    start = _clocks()
    parts = [YOLODataset(str(part), data=data, augment=False) for part in root.glob("images/*")]
    theirs = _since(start)
    assert sum(map(len, parts)) == count
    return f"Hullsight loads in {ours}; Ultralytics in {theirs}"


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def _since(start: tuple[float, float]) -> str:
    seconds, cpu_seconds = np.subtract(_clocks(), start)
    return f"{seconds:.1f} s, {cpu_seconds:.1f} CPU s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[40_000, 400_000])
    parser.add_argument("--pictures", nargs="+", default=["shore-livecams"])
    parser.add_argument("--peer", action="store_true", help="time loading instead of checking")
    arguments = parser.parse_args()
    for pictures in arguments.pictures:
        for count in arguments.images:
            root = build(pictures, count)
            result = time_loading(root) if arguments.peer else time_check(root)
            print(f"{count:,} pictures of {pictures}: {result}", flush=True)


if __name__ == "__main__":
    main()
