"""Tells where a model loses its mAP50-95, by putting one edge of its boxes right at a time.

python -m benchmarks.box_edges DATA [MODEL] --split test
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np

from benchmarks.seaships.days import figures
from hullsight.core import boxes as geometry
from hullsight.core.arrays import Floats
from hullsight.core.detections import Detections
from hullsight.datasets.dataset import Sample
from hullsight.datasets.options import DataOptions
from hullsight.evaluation.eval_set import match_classes
from hullsight.evaluation.evaluate import detect_samples, scoring_detector
from hullsight.evaluation.ground_truth import load_ground_truth
from hullsight.evaluation.metrics import score
from hullsight.evaluation.vessel_types import as_scored, scored_classes
from hullsight.inference.options import DetectorOptions

EDGES = ("left", "top", "right", "bottom")
MATCH = 0.5


def nearest_labels(sample: Sample, found: Detections) -> Floats:
    """For each box, the label that it matches, or else itself."""
    if not len(sample.xyxy):
        return found.xyxy
    overlaps = geometry.ious(found.xyxy, sample.xyxy)
    is_matched = overlaps.max(1, keepdims=True) >= MATCH
    return np.where(is_matched, sample.xyxy[overlaps.argmax(1)], found.xyxy)


def mean_errors(samples: Sequence[Sample], detections: Sequence[Detections]) -> Floats:
    """Each edge's error as a share of the label's width or height, over the matched boxes."""
    labels = np.concatenate(list(map(nearest_labels, samples, detections)))
    errors = abs(np.concatenate([found.xyxy for found in detections]) - labels)
    return (errors / np.tile(geometry.sides(labels), 2))[errors.any(1)].mean(0)


def main(
    data: Path,
    model: Path | None = None,
    split: str = "val",
    size: int | None = None,
    untyped: bool = False,
) -> None:
    truth = load_ground_truth(data, split, DataOptions(rename=("*=vessel",) if untyped else ()))
    detector = scoring_detector(DetectorOptions(model, size=size, tiles=False))
    classes = scored_classes(detector.card, truth)
    found = [as_scored(each, classes) for each in detect_samples(detector, truth.samples)]
    scored = match_classes(truth, classes, detector.card.name).eval_set(found)
    samples, detections = scored.samples, scored.detections

    print(f"{len(samples)} pictures:", figures(score(samples, detections, scored.classes)))
    errors = mean_errors(samples, [each[each.scores >= detector.card.conf] for each in detections])
    for edge, error in zip(EDGES, errors, strict=True):
        is_edge = np.equal(EDGES, edge)
        mended = [
            replace(each, xyxy=np.where(is_edge, nearest_labels(sample, each), each.xyxy))
            for sample, each in zip(samples, detections, strict=True)
        ]
        scores = score(samples, mended, scored.classes)
        print(f"The {edge} edge is off by {error:.1%}. With it right:", figures(scores))


if __name__ == "__main__":
    cyclopts.run(main)
