"""Score a stage of the bundled model on pictures that the first stage has not seen.

python -m benchmarks.bundled.score runs/bundled/held-out.safetensors
"""

import json
import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cyclopts
import numpy as np

from benchmarks.bundled.labels import labelled_samples
from benchmarks.bundled.pack import with_shipped_settings
from benchmarks.bundled.sources import CLASSES, PIXABAY, SEASHIPS, SHIP_TYPES, SHORE, Source
from hullsight import Detector
from hullsight.core import boxes as geometry
from hullsight.datasets.dataset import Sample
from hullsight.evaluation.evaluate import detect_samples, scoring_detector
from hullsight.evaluation.metrics import score
from hullsight.evaluation.vessel_types import as_scored
from hullsight.export.onnx_file import export_onnx
from hullsight.inference.options import DetectorOptions
from hullsight.models.weights import load_network


def vessels(source: Source, *splits: str) -> list[Sample]:
    """The samples of `splits`, or else those that are held out, with our classes."""
    samples = []
    for sample, rows in labelled_samples(source, splits):
        if splits or source.is_held_out(sample.path.name):
            xyxy, class_ids = rows[rows[:, 4] >= 0, :4], rows[rows[:, 4] >= 0, 4].astype(int)
            samples.append(replace(sample, xyxy=xyxy, class_ids=class_ids, crowd=class_ids < 0))
    return samples


def untyped(samples: list[Sample]) -> list[Sample]:
    return [replace(sample, class_ids=0 * sample.class_ids) for sample in samples]


def named_right(model: Path, samples: list[Sample]) -> dict[str, list[bool]]:
    """By type, whether each lone vessel is found and named right, at the model's defaults."""
    lone, outcomes = [each for each in samples if len(each.xyxy) == 1], defaultdict(list)
    for sample, found in zip(lone, detect_samples(Detector(model), lone), strict=True):
        labels = found[geometry.ious(found.xyxy, sample.xyxy)[:, 0] > 0.5].labels
        name = CLASSES[sample.class_ids[0]]
        outcomes[name].append(labels[:1] == [name])
    return outcomes


def main(weights: Path) -> None:
    logging.disable(logging.WARNING)
    network, card = load_network(weights)
    export_onnx(network, with_shipped_settings(card), model := weights.with_suffix(".onnx"))
    cameras, photos, kept = vessels(SHORE), vessels(PIXABAY, "val"), {}
    for name, samples, tiles in (
        ("Shore cameras, one pass", cameras, False),
        ("Shore cameras, with tiles", cameras, None),
        ("Shore cameras, tiled all over", cameras, True),
        ("River cameras", [s for s in vessels(SEASHIPS) if s.path.parent.name == "test"], False),
        ("Photos, one pass", photos, False),
        ("Photos, with tiles", photos, None),
    ):
        found = detect_samples(scoring_detector(DetectorOptions(model, tiles=tiles)), samples)
        scores = score(
            untyped(samples), [as_scored(each, CLASSES[:1]) for each in found], CLASSES[:1]
        )
        print(
            f"{name}: {scores.images} pictures, {scores.boxes} vessels, AP50 {scores.map50:.3f}, "
            f"AP50-95 {scores.map50_95:.3f}, best F1 {scores.f1:.3f} at {scores.best_conf:.2f}",
            flush=True,
        )
        kept |= {f"{name}: AP50": scores.map50, f"{name}: AP50-95": scores.map50_95}
    outcomes = named_right(model, photos + vessels(SHIP_TYPES, "val"))
    kept["Types"] = mean = float(np.mean([np.mean(each) for each in outcomes.values()]))
    print(f"Types: {mean:.3f};", *(f"{k} {sum(v)} of {len(v)};" for k, v in outcomes.items()))
    weights.with_suffix(".json").write_text(json.dumps(kept))


if __name__ == "__main__":
    cyclopts.run(main)
