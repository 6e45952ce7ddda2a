"""COCO's matching of detections to true boxes, done by hotcoco, and its bootstrap over pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from hotcoco import COCO, COCOeval
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from hullsight.core import boxes
from hullsight.core.arrays import Bools, Floats, Ints
from hullsight.core.detections import Detections
from hullsight.datasets.dataset import Sample

MAX_DETECTIONS = 100
"""pycocotools' limit for each class in a picture."""
IOU_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10))
RECALLS = np.linspace(0, 1, 101)
ANY_AREA = (0.0, 1e10)
SIZES = {"small": (0.0, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, 1e10)}
"""Ranges of area, in pixels of the source picture."""
DRAWS = 1000
MATCH_IOU = 0.5
_MOST_PAIRS = 250_000
_GROUPS_A_PART = 100


@dataclass(frozen=True, eq=False)
class ClassMatches:
    """What became of the D detections of one class at each of T IoU thresholds, best first."""

    scores: Floats
    """[D]"""
    pictures: Ints
    """[D], indices of samples."""
    hits: Bools
    """[T, D]"""
    false_alarms: Bools
    """[T, D]. A detection on a crowd box is neither this nor a hit."""
    truths: Ints
    """How many true boxes each sample holds."""


class Matcher:
    """True boxes and detections, whose `class_ids` both index `classes`, loaded into hotcoco."""

    def __init__(
        self,
        samples: Sequence[Sample],
        detections: Sequence[Detections],
        classes: Sequence[str],
        max_detections: int = MAX_DETECTIONS,
        areas: Floats | None = None,
    ) -> None:
        """`areas`, one for each true box in order, replace the boxes' own in deciding sizes."""
        self._pictures, self._classes, self._limit = len(samples), len(classes), max_detections
        detections = [strongest(found, max_detections) for found in detections]
        self._picture_of: list[int] = []
        true_parts, found_parts = [], []
        for index, (sample, found) in enumerate(zip(samples, detections, strict=True)):
            parts, first = _parts(sample, found), len(self._picture_of)
            true_parts.append(first + parts[: len(sample.xyxy)])
            found_parts.append(first + parts[len(sample.xyxy) :])
            self._picture_of += [index] * (parts.max(initial=0) + 1)
        # Ranks stand in for scores, so that equal scores keep their order across parts.
        scores = np.concatenate([found.scores for found in detections], dtype=float)
        weakest_first = np.argsort(-scores, kind="stable")[::-1]
        self._by_rank = scores[weakest_first]
        self._truth = COCO.from_arrays(
            [{"id": i, "width": 0, "height": 0} for i in range(len(self._picture_of))],
            [{"id": i, "name": str(i)} for i in range(len(classes))],
            np.concatenate(true_parts),
            np.concatenate([sample.class_ids for sample in samples]).astype(int),
            boxes.to_ltwh(np.concatenate([sample.xyxy for sample in samples], dtype=float)),
            area=areas,
            iscrowd=np.concatenate([sample.crowd for sample in samples]).astype(bool),
        )
        rows = [
            np.concatenate(found_parts),
            boxes.to_ltwh(np.concatenate([found.xyxy for found in detections], dtype=float)),
            np.argsort(weakest_first),
            np.concatenate([found.class_ids for found in detections]),
        ]
        self._found = self._truth.load_res(np.column_stack(rows))

    def precisions(self) -> Floats:
        """Precision by [IoU threshold, recall, class, size], any size first. NaN without truth."""
        evaluation = self._evaluate(IOU_THRESHOLDS, [ANY_AREA, *SIZES.values()])
        evaluation.accumulate()
        assert evaluation.eval is not None
        table = evaluation.eval["precision"][..., 0]
        return np.where(table < 0, np.nan, table)

    def matches(
        self, thresholds: Sequence[float] = (0.5,), area: tuple[float, float] = ANY_AREA
    ) -> list[ClassMatches]:
        """What became of the detections of each class."""
        results = list(filter(None, self._evaluate(thresholds, [area]).eval_imgs))
        cells = [(each["category_id"], self._picture_of[each["image_id"]]) for each in results]
        class_ids, pictures = np.array(cells, int).reshape(-1, 2).T
        truths = np.zeros((self._classes, self._pictures), int)
        np.add.at(truths, (class_ids, pictures), [r["gtIgnore"].count(False) for r in results])
        counts = [len(each["dtScores"]) for each in results]
        class_ids, pictures = class_ids.repeat(counts), pictures.repeat(counts)
        ranks = np.fromiter(chain.from_iterable(each["dtScores"] for each in results), float)
        scores = self._by_rank[ranks.astype(int)]

        def flags(key: str) -> Bools:
            rows = ((each[key][row] for each in results) for row in range(len(thresholds)))
            return np.array([np.fromiter(chain.from_iterable(row), bool) for row in rows])

        matched, counted = flags("dtMatched"), ~flags("dtIgnore")
        hits, false_alarms = matched & counted, ~matched & counted
        order = np.lexsort((-ranks, class_ids))
        by_class = np.split(order, np.searchsorted(class_ids[order], range(1, self._classes)))
        return [
            ClassMatches(scores[own], pictures[own], hits[:, own], false_alarms[:, own], count)
            for own, count in zip(by_class, truths, strict=True)
        ]

    def _evaluate(
        self, thresholds: Sequence[float], areas: Sequence[tuple[float, float]]
    ) -> COCOeval:
        evaluation = COCOeval(self._truth, self._found, "bbox")
        evaluation.params.iou_thrs = list(thresholds)
        evaluation.params.area_rng = [list(area) for area in areas]
        evaluation.params.area_rng_lbl = ["all", *SIZES][: len(areas)]
        evaluation.params.max_dets = [self._limit]
        evaluation.evaluate()
        return evaluation


def strongest(found: Detections, limit: int) -> Detections:
    """The best `limit` of each class, best first."""
    if len(found) <= limit:
        return found
    found, rank = found[np.argsort(-found.scores, kind="stable")], np.zeros(len(found), int)
    for class_id in np.unique(found.class_ids):
        own = found.class_ids == class_id
        rank[own] = np.arange(own.sum())
    return found[rank < limit]


def overlaps_with(sample: Sample, box: Floats) -> Floats:
    """COCO's overlap of a detection with each true box: IoU, or its share that a crowd covers."""
    truth, one = sample.xyxy.astype(float, copy=False), box[None].astype(float)
    shared, area = boxes.intersections(one, truth)[0], boxes.areas(one)
    whole = np.where(sample.crowd, area, area + boxes.areas(truth) - shared)
    overlaps: Floats = shared / np.maximum(whole, 1e-9)
    return overlaps


def _parts(sample: Sample, found: Detections) -> Ints:
    """A part's number for each true box, then each detection. No match can span two parts.

    hotcoco compares all pairs in a picture, so a crowded one is given to it in parts.
    """
    truths, count = len(sample.xyxy), len(sample.xyxy) + len(found)
    if truths * len(found) <= _MOST_PAIRS:
        return np.zeros(count, int)
    close = [np.flatnonzero(overlaps_with(sample, box) > MATCH_IOU - 1e-6) for box in found.xyxy]
    links = np.arange(truths, count).repeat(list(map(len, close))), np.concatenate(close)
    graph = csr_array((np.ones(len(links[0]), bool), links), shape=(count, count))
    groups: Ints = connected_components(graph, directed=False)[1]
    return groups // _GROUPS_A_PART


def draw_pictures(pictures: int) -> Ints:
    """How often each picture occurs in each draw: [picture, draw].

    The draws are always the same, which pairs any two models that are scored on them.
    """
    return np.random.default_rng(0).multinomial(pictures, [1 / pictures] * pictures, DRAWS).T


def resampled_map(matches: Sequence[ClassMatches], counts: Ints) -> Floats:
    """COCO's mAP as [IoU threshold, draw], and NaN for a draw that holds no true box.

    Matching is done picture by picture, so a draw needs only weights, not matching anew.
    """
    weights = np.ascontiguousarray(counts, float)
    truths = np.array([each.truths @ weights for each in matches])
    total = sum(
        np.array([_ap(each, row, weights, count) for row in range(len(each.hits))])
        for each, count in zip(matches, truths, strict=True)
    )
    classes = (truths > 0).sum(axis=0)
    mean: Floats = total / np.where(classes, classes, np.nan)
    return mean


def _ap(matches: ClassMatches, threshold: int, weights: Floats, truths: Floats) -> Floats:
    hits = np.flatnonzero(matches.hits[threshold])
    # Precision peaks only at hits, so the false alarms before each hit count as one lump.
    alarms = np.flatnonzero(matches.false_alarms[threshold, : hits.max(initial=0)])
    places = np.searchsorted(hits, alarms), matches.pictures[alarms]
    lumps = csr_array((np.ones(len(alarms)), places), shape=(len(hits), len(weights)))
    right = weights[matches.pictures[hits]].cumsum(axis=0)
    precision = right / np.maximum(right + (lumps @ weights).cumsum(axis=0), 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    recalls_reached = np.searchsorted(RECALLS, right / np.maximum(truths, 1), side="right")
    area: Floats = (envelope * np.diff(recalls_reached, axis=0, prepend=0)).sum(axis=0)
    return area / len(RECALLS)
