from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hullsight.watch.dozing import Schedule
from tests.support.scenes import camera


def moments(fps, group, **settings):
    schedule = Schedule(camera(**settings))
    frames = (SimpleNamespace(utc_s=n / fps, is_key=n % group == 0) for n in range(30 * fps))
    return list(filter(None, map(schedule.moment, frames)))


@given(st.integers(1, 30), st.integers(1, 300))
def test_of_any_four_moments_one_is_a_glance_and_glances_are_two_seconds_apart(fps, group):
    picked = moments(fps, group)
    assert "----" not in "".join("g" if it.is_glance else "-" for it in picked)
    glances_s = [it.utc_s for it in picked if it.is_glance]
    assert max(b - a for a, b in pairwise(glances_s)) <= 2.25


@pytest.mark.parametrize(
    ("group", "expected_s"),
    [
        (10, [10, 12, 14, 16, 18]),
        (20, [10, 12, 14, 16, 18]),
        (40, [10, 12, 14, 16, 18]),
        (50, [10, 11, 13, 15, 16, 18]),
        (100, [10, 12, 14, 16, 18]),
    ],
)
def test_glances_fall_on_key_frames_and_as_soon_after_them_as_will_do(group, expected_s):
    glances_s = [it.utc_s for it in moments(10, group) if it.is_glance and 10 <= it.utc_s < 20]
    assert glances_s == expected_s


def test_periods_start_at_key_frames_with_and_without_skimming():
    for settings in ({}, {"skim_s": 0}):
        due_s = [it.utc_s for it in moments(10, 13, **settings)]
        assert due_s[:7] == [0, 0.5, 1, 1.3, 1.8, 2.3, 2.6]


def test_a_video_of_key_frames_alone_keeps_to_the_rate():
    assert [it.utc_s for it in moments(10, 1)] == [n / 2 for n in range(60)]
