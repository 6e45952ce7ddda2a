"""One 1080p JPEG and one export from the command line, start to end, beside `yolo`.

.peers/bin/python -m benchmarks.startup [--model M]
"""

import compileall
import os
import shutil
import statistics
import sys
from collections.abc import Mapping, Sequence
from operator import attrgetter
from pathlib import Path

import cyclopts

from benchmarks.peer_exports import exported
from benchmarks.peers import WORK, ultralytics
from benchmarks.process import measure
from hullsight.media.images import write_image
from hullsight.synthetic.scene import harbour_picture


def main(
    model: Path | None = None,
    hullsight: Path = Path(".venv/bin/hullsight"),
    turns: int = 3,
    cpu: bool = False,
) -> None:
    """The first turn only fills the file cache. `cpu` compares CPU time, for a busy machine."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or the peer may compile PyTorch each time.
    ultralytics()
    compileall.compile_dir("src", quiet=1)  # As pip does on installing.
    write_image(picture := WORK / "one.jpg", harbour_picture(0, 1920, 1080)[0])
    yolo, chosen = Path(sys.executable).with_name("yolo"), ["--model", model] if model else []
    predict = [yolo, "predict", f"source={picture}", "save=False"]
    weights = shutil.copy(exported("yolo26n", 1, "pt"), WORK / "peer-export.pt")
    onnx, size = exported("yolo26n", 1, "onnx"), "imgsz=384,640"
    detecting = {
        "hullsight detect --size 640": [hullsight, "detect", picture, "--size", 640, *chosen],
        "hullsight detect": [hullsight, "detect", picture, *chosen],
        "yolo predict, PyTorch": [*predict, f"model={weights}"],
        "yolo predict, ONNX": [*predict, f"model={onnx}", size],
    }
    export = [hullsight, "export", "--out", WORK / "export.onnx", "--overwrite"]
    exporting = {
        "hullsight export --size 640x384": [*export, "--size", "640x384"],
        "hullsight export, a copy": export,
        "yolo export": [yolo, "export", f"model={weights}", "format=onnx", size],
    }
    print("| Command | Seconds | Speed-up | Peak MB |\n|---|--:|--:|--:|")
    compare(detecting, turns, cpu)
    compare(exporting, turns, cpu)


def compare(commands: Mapping[str, Sequence[object]], turns: int, cpu: bool) -> None:
    runs = [{name: measure(words) for name, words in commands.items()} for _ in range(turns + 1)]
    time_of = attrgetter("cpu_seconds" if cpu else "seconds")
    seconds = {name: statistics.median(time_of(run[name]) for run in runs[1:]) for name in commands}
    best_peer_s = min(value for name, value in seconds.items() if name.startswith("yolo"))
    for name in commands:
        speed_up, peak_mb = best_peer_s / seconds[name], max(run[name].peak_mb for run in runs)
        print(f"| {name} | {seconds[name]:.2f} | {speed_up:.2f}\u00d7 | {peak_mb:.0f} |")


if __name__ == "__main__":
    cyclopts.run(main)
