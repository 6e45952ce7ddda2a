import numpy as np
import pytest
from scipy.stats import binomtest

from hullsight.watch.checking.rates import Rate, error_rate


@pytest.mark.parametrize("errors", [0, 1, 20, 40])
def test_lone_passages_give_about_the_exact_binomial_interval(errors):
    rate = error_rate([1] * errors + [0] * (40 - errors), [1] * 40)
    exact = binomtest(errors, 40).proportion_ci()
    assert (rate.errors, rate.of, rate.rate) == (errors, 40, errors / 40)
    assert (rate.low, rate.high) == pytest.approx((exact.low, exact.high), abs=0.003)


def test_no_error_in_few_stretches_proves_no_more_than_their_number():
    assert error_rate([0] * 5, [20] * 5).high == pytest.approx(1 - 0.025 ** (1 / 5))


def test_errors_that_come_together_widen_the_interval():
    together, spread = (error_rate(it, [10] * 20) for it in ([10, 10] + [0] * 18, [1] * 20))
    assert together.rate == spread.rate == 0.1
    assert together.high - together.low > 2 * (spread.high - spread.low)


def test_quiet_stretches_say_nothing():
    assert error_rate([], []) == error_rate([0, 0], [0, 0]) == Rate(0, 0, None, 0, 1)
    assert error_rate([1, 0, 0], [3, 0, 2]) == error_rate([1, 0], [3, 2])


@pytest.mark.parametrize("stretches", [5, 30, 120])
@pytest.mark.parametrize(("fog", "usual"), [(0, 0.01), (0.05, 0), (0.1, 0.05), (0.3, 0.2)])
def test_the_interval_holds_the_truth_as_often_as_it_claims(stretches, fog, usual):
    """In a share `fog` of the stretches nine in ten vessels are missed."""
    rng, truth, held = np.random.default_rng(stretches), fog * 0.9 + (1 - fog) * usual, []
    for _ in range(500):
        totals = rng.poisson(rng.gamma(2, 2, stretches))
        rate = error_rate(
            rng.binomial(totals, np.where(rng.random(stretches) < fog, 0.9, usual)), totals
        )
        held.append(rate.low <= truth <= rate.high)
    assert np.mean(held) >= 0.93  # Two standard errors of 500 trials below 95%.
