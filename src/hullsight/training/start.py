"""Chooses the architecture and the weights that a run starts from."""

import logging
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hullsight.core.architecture import FAST_BACKBONE, Architecture
from hullsight.core.card import ModelCard
from hullsight.core.errors import InputError
from hullsight.core.size import Size
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.folders import name_key
from hullsight.inference.model_files import NO_INIT, find_weights
from hullsight.media.images import Still
from hullsight.models.head import CLASS_ROWS
from hullsight.models.network import Network, normalised
from hullsight.models.seeding import draw_weights, overlaid
from hullsight.models.switches import with_switches
from hullsight.models.ultralytics_checkpoint import read_yolo11
from hullsight.models.weights import load_network, stored_network

log = logging.getLogger(__name__)

EXAMPLES = 96


def load_to_learn_from(path: Path) -> tuple[Network, ModelCard]:
    """Read a network whose every score says that an object is there.

    With a general class only that one does. The others are types, given that there is a vessel.
    """
    network, card = load_network(path)
    if not card.general_class:
        return network, card
    tensors = {k: v[:1] if CLASS_ROWS.search(k) else v for k, v in network.state_dict().items()}
    card = replace(card, classes=card.classes[:1], general_class=None)
    return stored_network(card, tensors, path), card


@dataclass(frozen=True)
class InitWeights:
    """Trained weights to start from."""

    path: Path
    network: Network
    card: ModelCard
    """Its notes are those that the new model must carry."""

    @classmethod
    def read(cls, path: Path) -> "InitWeights":
        if path.suffix.lower() == ".pt":
            network, classes = read_yolo11(path)
            card = ModelCard(network.architecture.name, tuple(classes))
            note = f"Started from {path.name}, an Ultralytics checkpoint, whose licence applies."
        else:
            network, card = load_to_learn_from(path)
            licences = [line for line in card.notes if line.endswith("licence applies.")]
            note = " ".join([f"Started from {path.name}.", *licences])
        return cls(path, network, replace(card, notes=(note,)))


@dataclass(frozen=True)
class Start:
    architecture: Architecture
    weights: InitWeights | None

    @classmethod
    def chosen(
        cls,
        model: str | Architecture | None,
        switches: Mapping[str, object],
        init: Path | str | None,
    ) -> "Start":
        given = init is not None and str(init) != NO_INIT
        weights = InitWeights.read(find_weights(init)) if given else None
        architecture = with_switches(
            model or (weights.network.architecture if weights else "fast"), switches
        )
        if init is None and (architecture.base, architecture.backbone) == ("fast", FAST_BACKBONE):
            weights = InitWeights.read(find_weights(None))
        return cls(architecture, weights)

    @property
    def can_keep(self) -> bool:
        """Whether the run starts as a whole Hullsight model, whose classes can be added to."""
        return (
            self.weights is not None
            and self.weights.path.suffix.lower() != ".pt"
            and self.weights.network.architecture == self.architecture
            and not self.architecture.cpg
        )

    def card(self, dataset: Dataset, size: Size) -> ModelCard:
        source = "/".join(dataset.source.resolve().parts[-2 if dataset.source.is_file() else -1 :])
        data: tuple[str, ...] = (f"{source}: {len(dataset.splits['train'])} pictures",)
        card = ModelCard(self.architecture.name, dataset.classes, size, self.architecture)
        if self.weights is None:
            return replace(card, training_data=data)
        earlier = self.weights.card
        data += earlier.training_data
        return replace(card, training_data=data, notes=earlier.notes, iou=earlier.iou)


def start_network(
    architecture: Architecture,
    dataset: Dataset,
    weights: InitWeights | None,
    small_boxes: bool,
    seed: int = 0,
) -> Network:
    """Build a network, with whichever of `weights` fit. Classes are matched by name."""
    given = weights.network.state_dict() if weights else {}
    examples = None if weights else partial(_examples, dataset.splits["train"])
    torch.manual_seed(seed)
    network = Network(architecture, len(dataset.classes), given, examples)
    draw_weights(network, len(dataset.classes), seed)
    if small_boxes:
        # Three cells wide for `fast`, which is meant for distant boats, and five for the rest.
        network.head.start_small(0.5 if architecture.base == "fast" else 0.3)
    if weights is None:
        return network

    own, fitting = network.state_dict(), {}
    for name in given.keys() & own.keys():
        if CLASS_ROWS.search(name):
            if given[name].shape[1:] == own[name].shape[1:]:
                fitting[name] = _class_rows(
                    own[name], dataset.classes, given[name], weights.card.classes
                )
        elif given[name].shape == own[name].shape:
            fitting[name] = given[name]
        elif (
            architecture.dsam
            and name.startswith("head.levels.0.")
            and all(map(operator.le, given[name].shape, own[name].shape))
        ):
            fitting[name] = overlaid(own[name], given[name])
    backbone = [name for name in given if name.startswith("backbone.")]
    if 2 * len(fitting.keys() & backbone) < len(backbone):
        raise InputError(
            f"{weights.path} holds {weights.card.name}, whose backbone does not fit the chosen "
            "model. Leave out --model or --init."
        )
    network.load_state_dict(fitting, strict=False)
    log.info("Starting with %d of %d tensors from %s.", len(fitting), len(own), weights.path.name)
    return network


def _examples(samples: Sequence[Sample]) -> Tensor:
    spaced = samples[:: -(-len(samples) // EXAMPLES)]
    pictures = [Still(sample.path).pixels((320, 224)) for sample in spaced]
    return normalised(torch.from_numpy(np.stack(pictures)))


def _class_rows(
    fresh: Tensor, classes: Sequence[str], given: Tensor, known: Sequence[str]
) -> Tensor:
    rows = fresh.clone()
    places = {name_key(name): index for index, name in enumerate(known)}
    for index, name in enumerate(classes):
        if (place := places.get(name_key(name))) is not None:
            rows[index] = given[place]
        elif len(known) == 1:
            # What finds any vessel is a good start for each type, with its odds shared out.
            rows[index] = given[0] - (math.log(len(classes)) if given.ndim == 1 else 0)
    return rows
