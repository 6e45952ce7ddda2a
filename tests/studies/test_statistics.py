import numpy as np
import pytest
from scipy import stats

from hullsight.studies.statistics import Measure, differences, interval_of


def over_seeds(*values):
    return Measure(np.array(values), lambda: pytest.fail("no bootstrap is needed"), 100)


def over_pictures(value, draws, pictures=100):
    return Measure(np.array([value]), lambda: draws, pictures)


def test_three_seeds_get_students_interval():
    interval = interval_of(over_seeds(0.50, 0.52, 0.54))
    margin = 4.3027 * 0.02 / 3**0.5
    assert (interval.low, interval.high) == pytest.approx((0.52 - margin, 0.52 + margin), abs=1e-5)


def test_seeds_are_paired():
    baseline, better = (0.4, 0.5, 0.6), (0.42, 0.521, 0.618)
    gain, same = differences(over_seeds(*baseline), [over_seeds(*better), over_seeds(*baseline)])
    assert gain.p == pytest.approx(stats.ttest_rel(better, baseline).pvalue)
    assert (gain.p_holm, gain.verdict) == (2 * gain.p, "gain")
    assert (same.p, same.verdict) == (1, "within noise")


def test_one_seed_gets_a_paired_bootstrap():
    draws = np.linspace(0.3, 0.7, 1001)
    baseline = over_pictures(0.5, draws)
    assert (interval_of(baseline).low, interval_of(baseline).high) == pytest.approx((0.31, 0.69))
    others = [over_pictures(0.49, draws - 0.01), over_pictures(0.51, draws[::-1] + 0.01)]
    assert [gap.verdict for gap in differences(baseline, others)] == ["loss", "within noise"]


def test_a_few_pictures_prove_nothing():
    poor, good = (over_pictures(value, np.full(1000, value), pictures=3) for value in (0.0, 1.0))
    assert differences(poor, [good])[0].p == 0.25
