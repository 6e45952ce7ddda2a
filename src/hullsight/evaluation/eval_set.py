"""A detector's boxes beside the true ones, with their classes matched by name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.core.card import ModelCard
from hullsight.core.detections import Detections
from hullsight.core.errors import InputError
from hullsight.datasets.dataset import ClassTags, Sample
from hullsight.datasets.folders import name_key
from hullsight.evaluation.ground_truth import GroundTruth
from hullsight.evaluation.matching import MAX_DETECTIONS
from hullsight.evaluation.metrics import Scores, score
from hullsight.inference.nms import suppress

_ANY_VESSEL = {"vessel", "vessels", "ship", "ships", "boat", "boats"}
_NAMES_SHOWN = 12


@dataclass(frozen=True, eq=False)
class EvalSet:
    """Samples and their detections, ready to score: the `class_ids` of both index `classes`."""

    samples: Sequence[Sample]
    detections: Sequence[Detections]
    classes: tuple[str, ...]
    notes: tuple[str, ...] = ()
    areas: Floats | None = None

    def score(self, conf: float, max_detections: int = MAX_DETECTIONS) -> Scores:
        scores = score(
            self.samples, self.detections, self.classes, conf, max_detections, self.areas
        )
        return replace(scores, notes=self.notes)


@dataclass(frozen=True)
class ClassMatch:
    """Where each class of the data and of the detector goes among `classes`; -1 leaves it out."""

    truth: GroundTruth
    classes: tuple[str, ...]
    of_data: Sequence[int]
    of_detector: Sequence[int]
    notes: tuple[str, ...]

    def eval_set(self, detections: Sequence[Detections]) -> EvalSet:
        of_data, of_detector = np.array(self.of_data, int), np.array(self.of_detector, int)
        samples = []
        for sample in self.truth.samples:
            kept = (ids := of_data[sample.class_ids]) >= 0
            xyxy, crowd = sample.xyxy[kept], sample.crowd[kept]
            samples.append(replace(sample, xyxy=xyxy, class_ids=ids[kept], crowd=crowd))
        matched = [
            Detections(found.xyxy, found.scores, of_detector[found.class_ids], self.classes)
            for found in detections
        ]
        matched = [found[found.class_ids >= 0] for found in matched]
        matched = [
            found[~sample.ignores(found.xyxy)] if sample.is_partial else found
            for sample, found in zip(samples, matched, strict=True)
        ]
        if (np.bincount(of_detector[of_detector >= 0]) > 1).any():
            # One ship may have had a box in each of the classes that are now one.
            matched = [suppress(found, ModelCard.iou, False, len(found)) for found in matched]
        return EvalSet(samples, matched, self.classes, self.notes, self.truth.areas)


def match_classes(
    truth: GroundTruth, names: Sequence[str], detector: object, general_class: str | None = None
) -> ClassMatch:
    """Match the classes `names` of `detector`, which is named in messages, to the data's.

    A `general_class` that is scored alone stands for the data's types too, beside its namesake.
    """
    index_of = {name_key(name): index for index, name in enumerate(truth.classes)}
    of_detector = [
        index_of.get(name_key(name), index_of.get(name_key(renamed or ""), -1))
        for name, renamed in zip(names, truth.renamed(names), strict=True)
    ]
    of_data = range(len(truth.classes))
    labelled = np.unique(np.concatenate([sample.class_ids for sample in truth.samples]))
    unknown = [truth.classes[index] for index in labelled if index not in of_detector]
    covers_types = list(names) == [general_class] and bool(unknown)
    if max(of_detector) >= 0 and not covers_types:
        extra = [name for name, index in zip(names, of_detector, strict=True) if index < 0]
        notes = []
        if unknown:
            notes.append(
                f"{detector} has no class named {_listed(unknown)}, and scores 0 there, which "
                "lowers every mean. --rename or --drop changes that."
            )
        if extra:
            notes.append(f"The data has no {_listed(extra)}, so those detections are left out.")
        return ClassMatch(truth, truth.classes, of_data, of_detector, tuple(notes))

    if covers_types or is_any_vessel(names):
        tags = [truth.dataset.class_tags.get(name, ClassTags()) for name in truth.classes]
        vessels = [name for name, tag in zip(truth.classes, tags, strict=True) if tag.vessel]
        note = (
            f"{detector} is scored on '{names[0]}' alone, so {_listed(vessels)} count as that one "
            "class. Leave out any that is no vessel with --drop."
        )
        if vessels:
            as_vessels = [0 if tag.vessel else -1 for tag in tags]
            return ClassMatch(truth, tuple(names), as_vessels, [0], (note,))
    if is_any_vessel(truth.classes):
        note = f"The data knows only '{truth.classes[0]}', so {_listed(names)} count as that class."
        return ClassMatch(truth, truth.classes, of_data, [0] * len(names), (note,))
    raise InputError(
        f"{detector} knows {_listed(names)}, and {truth} has none of them: it has "
        f"{_listed(truth.classes)}. Give the data's classes those names with --rename OLD=NEW."
    )


def is_any_vessel(names: Sequence[str]) -> bool:
    return len(names) == 1 and name_key(names[0]) in _ANY_VESSEL


def _listed(names: Iterable[str]) -> str:
    quoted = [f"'{name}'" for name in names]
    more = f" and {len(quoted) - _NAMES_SHOWN} more" if quoted[_NAMES_SHOWN:] else ""
    return ", ".join(quoted[:_NAMES_SHOWN]) + more
