"""What a run on few pictures does to keep all that its starting model knew.

It keeps that model's classes and settings, learns from it as a teacher, and ends as a mix of its
weights and the trained ones (WiSE-FT, Wortsman et al. 2022).
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hullsight.core.card import ModelCard
from hullsight.datasets.dataset import Dataset
from hullsight.datasets.folders import name_key
from hullsight.evaluation.eval_set import is_any_vessel
from hullsight.models.head import CLASS_ROWS
from hullsight.models.weights import EXTRA

START = f"{EXTRA}start/"
"""The prefix under which a checkpoint holds the starting weights."""
START_SHARE = 0.5
"""Of the starting weights in the result, when all is to be kept."""
NEW_CLASS_LOGIT = -4.0


def with_new_classes(card: ModelCard, dataset: Dataset) -> ModelCard:
    """The card with the data's classes after its own. One class for any vessel stays general."""
    is_general = bool(card.general_class) or is_any_vessel(card.classes)
    if is_general and is_any_vessel(dataset.classes):
        return card
    known = set(map(name_key, card.classes))
    classes = (*card.classes, *(name for name in dataset.classes if name_key(name) not in known))
    return replace(card, classes=classes, general_class=classes[0] if is_general else None)


def relabelled(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    """Number the boxes by `classes`. A name that is not among them meant any vessel."""
    if classes == dataset.classes:
        return dataset
    places = {name_key(name): index for index, name in enumerate(classes)}
    ids = np.array([places.get(name_key(name), 0) for name in dataset.classes])
    splits = {
        split: [replace(sample, class_ids=ids[sample.class_ids]) for sample in samples]
        for split, samples in dataset.splits.items()
    }
    return replace(dataset, classes=classes, splits=splits, similarity=None)


def with_rows_for(classes: int, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Add rows for new classes, which start by naming nothing."""

    def extended(name: str, rows: Tensor) -> Tensor:
        added = rows.new_zeros(classes - len(rows), *rows.shape[1:])
        return torch.cat([rows, added + NEW_CLASS_LOGIT * name.endswith("bias")])

    return {k: extended(k, v) if CLASS_ROWS.search(k) else v for k, v in tensors.items()}


def start_shares(start: Mapping[str, Tensor], known: int, keep: float) -> dict[str, Tensor]:
    """Each starting value's share in the result. Classes after the `known` have none to keep."""
    shares = {name: torch.full(value.shape, START_SHARE * keep) for name, value in start.items()}
    for name in filter(CLASS_ROWS.search, shares):
        shares[name][known:] = 0
    return shares
