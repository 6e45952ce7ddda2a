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
def test_glances_are_never_further_apart_than_the_setting(fps, group):
    glances_s = [it.utc_s for it in moments(fps, group) if it.is_glance]
    assert max(b - a for a, b in pairwise(glances_s)) <= 2.501


@pytest.mark.parametrize(("group", "step_s"), [(15, 2), (30, 2), (60, 2), (150, 2.5)])
def test_glances_fall_on_key_frames_and_evenly_between_them(group, step_s):
    glances_s = [it.utc_s for it in moments(15, group) if it.is_glance and it.utc_s >= 10]
    assert [b - a for a, b in pairwise(glances_s)][:3] == pytest.approx([step_s] * 3, abs=0.1)


def test_the_due_frames_are_the_same_with_and_without_skimming():
    for settings in ({}, {"skim_s": 0}):
        due_s = [it.utc_s for it in moments(10, 33, **settings) if it.is_due]
        assert due_s == [n / 2 for n in range(60)]
