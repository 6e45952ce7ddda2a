"""How often the interval of a sampled check holds the true error rate, on real clips.

    python -m benchmarks.check_coverage --model OLD.onnx --conf 0.25 0.1

Each clip is one stretch, counted as in `benchmarks.counting` and judged by its true tracks, which
stand in for the person. The rate over all clips is the truth. Samples are drawn with replacement,
as from a camera whose endless video is like these clips.
"""

import argparse
import json
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.counting import model_boxes, passages
from benchmarks.peers import DATA
from hullsight.inference.detector import Detector
from hullsight.watch.checking.rates import error_rate

SIZES = 5, 10, 20, 50, 150


def populations(detector: Detector, referee: dict[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Errors and passages in each clip. Four lines make errors cluster more than one does."""
    clips, all_lines = sorted(DATA.glob("clips/*.mp4")), referee["LINES"]
    logged = [passages(it, model_boxes(it, detector), all_lines, detector.conf) for it in clips]
    for name, lines in (("4 lines", all_lines), ("1 line", (0.5,))):
        referee["judge"].__globals__["LINES"] = lines
        missed, false = [], []
        for clip, found in zip(clips, logged, strict=True):
            counted = [it for it in found if float(it["place"]) in lines]
            tally = referee["judge"](clip, counted, False)
            missed.append((tally["missed"], tally["true"]))
            if is_complete(clip):
                false.append((tally["false"], len(counted)))
        yield f"{name}, missed", np.array(missed)
        yield f"{name}, false", np.array(false)
    referee["judge"].__globals__["LINES"] = all_lines


def is_complete(clip: Path) -> bool:
    return json.loads(clip.with_suffix(".json").read_text())["complete"]


def coverage(population: np.ndarray, size: int, trials: int) -> str:
    """With the interval's mean width, and the coverage if passages were taken as independent."""
    truth = population[:, 0].sum() / population[:, 1].sum()
    held, widths, naive = [], [], []
    for sample in np.random.default_rng(size).choice(population, (trials, size)):
        rate = error_rate(*sample.T)
        plain = error_rate(np.arange(rate.of) < rate.errors, np.ones(rate.of))
        held.append(rate.low <= truth <= rate.high)
        widths.append(rate.high - rate.low)
        naive.append(plain.low <= truth <= plain.high)
    return f"{np.mean(held):.1%} ({np.mean(naive):.0%}), {np.mean(widths):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", help="a model's file; without it, the bundled one")
    parser.add_argument("--conf", type=float, nargs="+", default=[None])
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--referee", default=DATA.parent / "score-counts")
    options = parser.parse_args()
    referee = runpy.run_path(str(options.referee))
    print("| Count | True rate |", " | ".join(f"{size} stretches" for size in SIZES), "|")
    print("|---" * (len(SIZES) + 2) + "|")
    for conf in options.conf:
        detector = Detector(options.model, conf=conf)
        for name, population in populations(detector, referee):
            errors, total = population.sum(axis=0)
            cells = (coverage(population, size, options.trials) for size in SIZES)
            print(f"| {detector.conf:g}, {name} | {errors} of {total} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
