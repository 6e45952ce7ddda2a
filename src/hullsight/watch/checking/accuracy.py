"""Sums the checked stretches up as each camera's missed and false rates."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import get_args

from hullsight.watch.checking.rates import Rate, error_rate
from hullsight.watch.checking.sampling import counted_times
from hullsight.watch.store.checks import Check, Light, find_checks, find_seen
from hullsight.watch.store.database import Database


@dataclass(frozen=True)
class Accuracy:
    """How one model counted on one camera with the same settings, before anyone corrected it."""

    camera: str
    model: str | None
    """None where nothing was checked, or the count is older than the naming of models."""
    settings: str | None
    """As `counting_settings` gives them."""
    light: Light | None
    label: str | None
    """With `light`, what this row is limited to, if anything."""
    stretches: int
    minutes: float
    skipped: int | None
    """Stretches that could not be judged. Only the row for all has it."""
    missed: Rate
    """Of the true passages."""
    false: Rate
    """Of the passages that the model counted."""


def measure_accuracy(
    store: Database, cameras: Iterable[str], since_s: float = -math.inf, until_s: float = math.inf
) -> Iterator[Accuracy]:
    """For each camera, model and settings: a row for all, then by light, then by type.

    A camera that was not checked has one row, of no stretches.
    """
    for camera in cameras:
        groups = defaultdict[tuple[str, str], list[Check]](list)
        for check in find_checks(store, camera, since_s, until_s):
            groups[check.counted_with].append(check)
        skipped = Counter(
            stretch.counted_with
            for stretch, is_skipped in find_seen(store, camera).items()
            if is_skipped and since_s <= stretch.start_s < until_s
        )
        if not groups:
            yield _row(camera, None, None, [], skipped=skipped.total())
        for counted_with, checks in groups.items():
            row = partial(_row, camera, checks[0].model, checks[0].settings)
            yield row(checks, skipped=skipped[counted_with])
            for light in get_args(Light):
                yield row([it for it in checks if it.light == light], light)
            for label in sorted({it.label for check in checks for it in check.passages}):
                yield row(checks, label=label)


def accuracy_of_counts(
    store: Database, cameras: Iterable[str], since_s: float, until_s: float
) -> Iterator[Accuracy]:
    """As `measure_accuracy`, without the rates of counts that a recount has since replaced."""
    for camera in cameras:
        standing = {
            (it.model, it.settings)
            for it in counted_times(store, camera)
            if it.start_s < until_s and it.end_s > since_s
        }
        measured = list(measure_accuracy(store, [camera], since_s, until_s))
        rows = [it for it in measured if (it.model, it.settings) in standing]
        yield from rows or [_row(camera, None, None, [], skipped=measured[0].skipped)]


def _row(
    camera: str,
    model: str | None,
    settings: str | None,
    checks: Sequence[Check],
    light: Light | None = None,
    label: str | None = None,
    skipped: int | None = None,
) -> Accuracy:
    tallies = [
        Counter(it.outcome for it in check.passages if label in (None, it.label))
        for check in checks
    ]
    missed, false = (
        error_rate([it[error] for it in tallies], [it[error] + it["right"] for it in tallies])
        for error in ("missed", "false")
    )
    minutes = round(sum(check.end_s - check.start_s for check in checks) / 60, 1)
    return Accuracy(
        camera, model, settings, light, label, len(checks), minutes, skipped, missed, false
    )
