from contextlib import closing

import pytest

from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import find_passages
from hullsight.watch.store.store import Store
from tests.support.clips import write_clip
from tests.support.graphs import picture
from tests.watch.test_recounting import START_S, correct, watch

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("x", [0.3, 0.7], ids=["sooner", "later"])
def test_a_false_alarm_stays_one_when_the_line_is_moved_seconds_along_its_course(tmp_path, x):
    (tmp_path / "nvr").mkdir()
    frames = [picture(red=(8 + left, 40, 38 + left, 60)) for left in range(0, 210, 3)]
    write_clip(tmp_path / "nvr/20260501_080000.mkv", frames, range(0, 35_000, 500))
    assert len(watch(tmp_path)) == 1
    correct(tmp_path, {"false_alarm": True})
    assert watch(tmp_path, x) == []
    with closing(Store(tmp_path / "passages.db")) as store:
        [heir] = find_passages(store, EventQuery(false_alarms=True))
    assert heir.time_s - START_S == pytest.approx((256 * x - 23) / 6, abs=0.2)
