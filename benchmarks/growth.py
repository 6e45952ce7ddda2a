"""Each command from start to end, on one input and on one ten times as large.

    HULLSIGHT_DATA=DIR python -m benchmarks.growth [JOB ...] [--scale X]

Long inputs run at `--size 64`. That keeps them short, and lays bare all that is not the network.
"""

import compileall
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import cyclopts

from benchmarks import console_store, inputs
from benchmarks.peers import WORK
from benchmarks.process import Cost, measure
from hullsight.watch.store.store import Store

OUT = WORK / "growth"


@dataclass(frozen=True)
class Job:
    command: str
    """IN, OUT and MODEL stand for paths, and N for the count."""
    what: str = ""
    make_input: Callable[[int], Path] | None = None
    counts: tuple[int, ...] = (1,)
    classes: int = 1

    def cost(self, count: int) -> Cost:
        paths = {"N": count, "OUT": OUT, "MODEL": inputs.bundled(self.classes)}
        paths["IN"] = self.make_input(count) if self.make_input else None
        shutil.rmtree(OUT, ignore_errors=True)
        words = (word.partition("/") for word in shlex.split(self.command))
        arguments = [f"{paths.get(first, first)}{slash}{rest}" for first, slash, rest in words]
        return measure([sys.executable, "-m", "hullsight", *arguments])


def _training_set(count: int) -> Path:
    return inputs.data_set(count - count // 5, count // 5, 80)


def _validation_set(count: int) -> Path:
    return inputs.data_set(1, count, 80)


def _predictions(count: int) -> Path:
    return inputs.predictions(count, 80)


def _store(_: int) -> Path:
    if not console_store.PATH.exists():
        with closing(Store(console_store.PATH, ZoneInfo("UTC"))) as store:
            console_store.fill(store)
    return console_store.PATH


_TENFOLD = 1000, 10_000
_on_set = partial(Job, what="pictures, 80 classes", make_input=_training_set, counts=_TENFOLD)
_on_val = partial(Job, what="pictures, 80 classes", make_input=_validation_set, classes=80)
_on_clip = partial(
    Job, what="frames of 320\u00d7240", make_input=inputs.small_clip, counts=_TENFOLD
)
JOBS = {
    "tiles": Job("detect IN", "1080p stills, tiled", inputs.stills, (2, 20)),
    "tiles-4k": Job("detect IN", "4K stills, tiled", inputs.stills_4k, (1, 10)),
    "folder": Job("detect IN --size 64 --json", "1080p stills", inputs.stills, _TENFOLD),
    "folder-out": Job(
        "detect IN --size 64 --out OUT --format coco --format yolo",
        "1080p stills", inputs.stills, (100, 1000),
    ),
    "video": _on_clip("detect IN --size 64 --out OUT"),
    "track": _on_clip("track IN --size 64 --out OUT"),
    "marina": Job(
        "track --detections IN --fps 10 --mot OUT/tracks.txt",
        "frames of 300 boats", lambda count: inputs.marina(count, 300), (100, 1000),
    ),
    "eval": _on_val("eval IN --model MODEL --size 64", counts=(300, 3000)),
    "weather": _on_val("eval IN --model MODEL --size 64 --weather", counts=(4, 40)),
    "report": Job(
        "eval IN/truth.json --predictions IN/results.json --out OUT",
        "pictures, 80 classes", _predictions, (300, 3000),
    ),
    "check": _on_set("data check IN", counts=(4000, 40_000)),
    "convert": _on_set("data convert IN OUT --to voc"),
    "split": _on_set("data split IN OUT --keep-duplicates --to coco"),
    "data-report": _on_set("data report IN --out OUT/report.html"),
    "explain": Job("explain IN --out OUT", "1080p stills", inputs.stills, (1, 10)),
    "export": Job("export --out OUT/model.onnx --size 640"),
    "int8": Job(
        "export --out OUT/model.onnx --size 320 --int8 --data IN",
        "pictures", lambda count: inputs.data_set(count, count // 4, 1), (100, 1000),
    ),
    "passages": Job("passages IN --csv --last N", "of a million", _store, (10_000, 100_000)),
    "models": Job("models"),
    "bench": Job("bench"),
    "demo": Job("demo --out OUT"),
    "help": Job("--help"),
}  # fmt: skip


def main(*jobs: str, scale: float = 1) -> None:
    """`scale` multiplies the sizes of the inputs."""
    compileall.compile_dir("src", quiet=1)  # As pip does on installing.
    print("| `hullsight` | Input | Seconds | CPU seconds | Peak MB |\n|---|---|--:|--:|--:|")
    for job in (JOBS[name] for name in jobs or JOBS):
        counts = [max(round(count * scale), min(count, 10)) for count in job.counts]
        seconds, cpu_seconds, peak_mb = zip(*map(job.cost, counts), strict=True)
        cells = [
            f"`{job.command}`",
            job.what and f"{arrow(counts, ',')} {job.what}",
            *(arrow(seconds, ".1f"), arrow(cpu_seconds, ".1f"), arrow(peak_mb, ",.0f")),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    shutil.rmtree(OUT, ignore_errors=True)


def arrow(values: Sequence[float], form: str) -> str:
    return " \u2192 ".join(format(value, form) for value in values)


if __name__ == "__main__":
    cyclopts.run(main)
