"""Scoring the averaged network during training, by the same path as `hullsight eval`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from hullsight.core.arrays import Floats, Pixels
from hullsight.core.card import ModelCard
from hullsight.core.detections import Detections
from hullsight.core.size import canvas_shape
from hullsight.datasets.dataset import Sample
from hullsight.evaluation.metrics import LOWEST_SCORE, Scores, score
from hullsight.evaluation.vessel_types import as_scored
from hullsight.inference.predictor import Predictor
from hullsight.media.images import read_image
from hullsight.models.network import normalised
from hullsight.training.data.loader import loaded_ahead
from hullsight.training.data.targets import Targets, labelled_boxes
from hullsight.training.learner import Learner

BATCH = 16


@dataclass(frozen=True)
class Validation:
    detections: list[Detections]
    scores: Scores
    losses: dict[str, float]


class _Backend:
    """Runs the averaged network, and keeps its raw outputs for the loss."""

    def __init__(self, learner: Learner, card: ModelCard) -> None:
        self.learner, self.card = learner, card

    def __call__(self, images: Pixels) -> tuple[Floats, Floats]:
        pixels = torch.from_numpy(images).to(self.learner.device)
        with self.learner.autocast():
            self.predictions = self.learner.ema(normalised(pixels))
        self.shape = images.shape[1:3]
        return self.predictions.boxes().cpu().numpy(), self.predictions.scores().cpu().numpy()


@torch.no_grad()
def validate(learner: Learner, card: ModelCard, samples: Sequence[Sample]) -> Validation:
    """Score the averaged network. The processes share the work, and all get the whole result."""
    backend = _Backend(learner, card)
    predictor = Predictor(backend, conf=LOWEST_SCORE, every_class=True)
    batches = learner.distributed.share(_batches(samples, card))
    found: dict[int, Detections] = {}
    losses = []
    learner.loss.eval()
    loaded = loaded_ahead(batches, lambda index: read_image(samples[index].path), count=1)
    for indices, pictures in zip(batches, loaded, strict=True):
        found.update(zip(indices, predictor.batch(pictures), strict=True))
        targets = Targets.of([labelled_boxes(samples[index], card.size) for index in indices])
        terms = learner.loss(backend.predictions, targets, backend.shape)
        losses.append({name: float(value) for name, value in terms.items()})
    learner.loss.train()

    shares = learner.distributed.gather((found, losses))
    found = {index: boxes for share, _ in shares for index, boxes in share.items()}
    losses = [terms for _, share in shares for terms in share]
    is_typed = not card.general_class or any(sample.class_ids.any() for sample in samples)
    classes = card.classes if is_typed else card.classes[:1]
    detections = [as_scored(found[index], classes) for index in range(len(samples))]
    detections = [it[~each.ignores(it.xyxy)] for each, it in zip(samples, detections, strict=True)]
    means = {name: float(np.mean([terms[name] for terms in losses])) for name in losses[0]}
    return Validation(detections, score(samples, detections, classes), means)


def _batches(samples: Sequence[Sample], card: ModelCard) -> list[list[int]]:
    """Indices of samples that share a canvas."""
    by_canvas = defaultdict(list)
    for index, sample in enumerate(samples):
        by_canvas[canvas_shape(sample.width, sample.height, card.size)].append(index)
    return [run[i : i + BATCH] for run in by_canvas.values() for i in range(0, len(run), BATCH)]
