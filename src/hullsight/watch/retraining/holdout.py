"""Divides a camera's frames and checked stretches between training and comparing."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from hullsight.datasets.dataset import Sample
from hullsight.watch.teaching.export import is_complete

Span = tuple[float, float]
APART_S = 60
"""Frames that are closer in time are taken to show the same vessels."""
HELD_SHARE, MOST_WITHHELD = 1 / 6, 1 / 3


@dataclass(frozen=True)
class Holdout:
    trained: list[Sample]
    scored: list[Sample]
    """Complete frames that are not trained on."""
    spans: list[Span]
    """The stretches in and near which nothing is trained on."""
    is_apart: bool


def hold_out(samples: Sequence[Sample], spans: Sequence[Span]) -> Holdout:
    """`samples` and `spans` are oldest first. Some of the samples must be complete.

    Every second stretch is spared from the start. Otherwise those in which the old model erred
    would all be trained on, and only its successes be left to compare by.
    """
    complete = list(filter(is_complete, samples))
    withheld, for_scoring = set[Sample](), set[Sample]()

    def withhold(group: Sequence[Sample]) -> None:
        more = set(group) - withheld
        whole = set(filter(is_complete, more))
        has_room = len(withheld) + len(more) <= MOST_WITHHELD * len(samples)
        if has_room and len(for_scoring) + len(whole) <= MOST_WITHHELD * len(complete):
            withheld.update(more)
            for_scoring.update(whole)

    for span in spans[::2]:
        withhold(_near(samples, span))
    runs = [run for run in _runs(samples) if any(map(is_complete, run))]
    step = round(1 / HELD_SHARE)
    # First one in six, spread over the whole time, and then their neighbours.
    for index in sorted(range(len(runs)), key=lambda index: (index - step // 2) % step):
        if len(for_scoring) < HELD_SHARE * len(complete):
            withhold(runs[index])
    if not for_scoring:
        withheld.update(complete[-max(round(HELD_SHARE * len(complete)), 1) :])

    trained = [sample for sample in samples if sample not in withheld]
    scored = [sample for sample in complete if sample in withheld]

    def is_unseen(span: Span) -> bool:
        return not _near(trained, span)

    is_apart = all(is_unseen((_time_s(sample),) * 2) for sample in scored)
    return Holdout(trained, scored, list(filter(is_unseen, spans)), is_apart)


def _runs(samples: Sequence[Sample]) -> list[list[Sample]]:
    runs: list[list[Sample]] = []
    for sample in samples:
        if not runs or _time_s(sample) - _time_s(runs[-1][-1]) > APART_S:
            runs.append([])
        runs[-1].append(sample)
    return runs


def _near(samples: Sequence[Sample], span: Span) -> Sequence[Sample]:
    first = bisect_left(samples, span[0] - APART_S, key=_time_s)
    return samples[first : bisect_right(samples, span[1] + APART_S, key=_time_s)]


def _time_s(sample: Sample) -> float:
    return sample.time_s or 0
