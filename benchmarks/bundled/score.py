"""Score the first stage on what it has not seen, by each way of running it, beside DETR-R50.

python -m benchmarks.bundled.score runs/bundled/held-out --detr
"""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import cyclopts
import numpy as np
import torch

from benchmarks.bundled.sources import Sources
from hullsight import Detector
from hullsight.core.arrays import Pixels
from hullsight.core.detections import Detections
from hullsight.datasets.dataset import Sample
from hullsight.evaluation.metrics import score
from hullsight.jobs.export import export
from hullsight.media.images import read_image

Find = Callable[[Pixels], Detections]


def detr_boats() -> Find:
    from transformers import pipeline

    detect = pipeline("object-detection", "facebook/detr-resnet-50")

    @torch.no_grad()
    def find(pixels: Pixels) -> Detections:
        inputs = detect.image_processor(pixels, return_tensors="pt")
        outputs = detect.model(**inputs)
        scores = outputs.logits[0].softmax(-1)[:, detect.model.config.label2id["boat"]].numpy()
        centres, sides = np.split(outputs.pred_boxes[0].numpy() * (pixels.shape[1::-1] * 2), 2, 1)
        xyxy = np.hstack([centres - sides / 2, centres + sides / 2])
        return Detections(xyxy, scores, np.zeros(len(scores), int), ("vessel",))[
            np.argsort(-scores)
        ]

    return find


def report(name: str, find: Find, samples: Sequence[Sample]) -> None:
    scores = score(samples, [find(read_image(sample.path)) for sample in samples], ["vessel"])
    print(
        f"{name}: AP50 {scores.map50:.3f}, AP50-95 {scores.map50_95:.3f}, "
        f"best F1 {scores.f1:.3f} at {scores.best_conf:.2f} ({scores.images} pictures, {scores.boxes} vessels)",
        flush=True,
    )


def main(run: Path, every: int = 1, detr: bool = False) -> None:
    """`every` thins the pictures out, since DETR takes seconds for each."""
    logging.disable(logging.WARNING)
    export(run / "last.safetensors", model := run / "last.onnx", overwrite=True)
    finders: dict[str, Find] = {
        "one pass at 640": Detector(model, conf=0.001, tiles=False),
        "with tiles": Detector(model, conf=0.001, tiles=True),
    }
    if detr:
        finders["DETR-R50"] = detr_boats()
    sources = Sources.read()
    for kind, samples in (("Cameras", sources.unseen_cameras), ("Photos", sources.unseen_photos)):
        for name, find in finders.items():
            report(f"{kind}, {name}", find, samples[::every])


if __name__ == "__main__":
    cyclopts.run(main)
