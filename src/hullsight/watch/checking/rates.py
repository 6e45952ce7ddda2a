"""Estimates an error rate and its interval from a random sample of stretches.

Errors come together: fog hides every vessel of a stretch, and one vessel is missed on every line.
So the interval is Clopper and Pearson's, for the smaller number of independent passages that would
tell as much (Korn and Graubard's method for surveys). A sample with few errors cannot show how
they cluster, and there we lean on the worst case, in which a stretch is all right or all wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from hullsight.core.arrays import Floats

CONFIDENCE = 0.95
_WORST_CASE_WEIGHT = 2
"""The worst case counts as much as this many stretches with errors."""


@dataclass(frozen=True)
class Rate:
    errors: int
    of: int
    rate: float | None
    """None if there was nothing to get wrong."""
    low: float
    high: float


def error_rate(errors: Sequence[int], totals: Sequence[int]) -> Rate:
    """Each stretch has so many `errors` among so many passages.

    >>> rate = error_rate([0] * 10, [1] * 10)
    >>> rate.rate, rate.low, round(rate.high, 3)
    (0.0, 0.0, 0.308)
    """
    wrong, sizes = np.array([errors, totals], float).reshape(2, -1)[:, np.flatnonzero(totals)]
    if not (total := sizes.sum()):
        return Rate(0, 0, None, 0.0, 1.0)
    rate, tail = float(wrong.sum() / total), (1 - CONFIDENCE) / 2
    independent = total / _design_effect(wrong, sizes, rate)
    failed, passed = independent * rate, independent * (1 - rate)
    low = betaincinv(failed, passed + 1, tail) if failed else 0
    high = betaincinv(failed + 1, passed, 1 - tail) if passed else 1
    return Rate(int(wrong.sum()), int(total), rate, float(low), float(high))


def _design_effect(wrong: Floats, sizes: Floats, rate: float) -> float:
    """By what factor clustering widens the rate's variance."""
    stretches, total = len(sizes), sizes.sum()
    worst = float(sizes @ sizes / total)
    evidence = min(int(np.sum(wrong > 0)), int(np.sum(wrong < sizes)), stretches - 1)
    if not evidence:
        return worst
    scatter = np.square(wrong - rate * sizes).sum() * stretches / (stretches - 1)
    seen = max(scatter / (total * rate * (1 - rate)), 1)
    return float(np.average([seen, worst], weights=[evidence, _WORST_CASE_WEIGHT]))
