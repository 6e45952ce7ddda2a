from contextlib import closing
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hullsight.tracking.false_alarms import Masks
from hullsight.watch.store.store import Store
from hullsight.watch.teaching import frames
from hullsight.watch.teaching.frames import FrameBox, Labels, Reason, Status, TeachingFrame
from hullsight.watch.teaching.regions import unknown_regions, unmasked_cells


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "passages.db", ZoneInfo("UTC"))) as store:
        yield store


def frame(time_s, reason=Reason.DOUBTFUL, camera="north"):
    return TeachingFrame(
        id=f"{camera}{time_s}", camera=camera, time_s=time_s, reason=reason, width=96, height=54
    )


def times(store):
    return [each.time_s for each in frames.find_frames(store)]


def test_a_full_disk_budget_drops_the_discarded_then_the_crowded_and_never_the_labelled(store):
    def offer(*times_s):
        for time_s in times_s:
            frames.offer(store, frame(time_s), b"j" * 100, max_bytes=400)

    offer(0, 1, 500, 501)
    frames.save_labels(store, "north1", Labels((FrameBox("tug", (1, 1, 9, 9)),)), Status.DRAFT)
    frames.save_labels(store, "north0", Labels(), Status.DISCARDED)
    offer(900)
    assert times(store) == [1, 500, 501, 900]
    offer(2000)
    assert times(store) == [1, 500, 900, 2000]
    assert frames.bytes_used(store) == (400, 100)
    assert frames.frame_jpeg(store, "north501") is None
    frames.prune(store, 0, 0)
    assert times(store) == [1]


def test_one_reason_cannot_crowd_out_another_or_a_quiet_day(store):
    frames.offer(store, frame(5.5, Reason.LIGHT), b"j")
    for time_s in [-86_400, *range(60)]:
        frames.offer(store, frame(time_s), b"j")
    assert len(times(store)) == 41
    assert {-86_400, 5.5} <= set(times(store))


def test_old_frames_go_unless_they_are_labelled(store):
    for time_s in (1, 2):
        frames.offer(store, frame(time_s), b"j")
    frames.save_labels(store, "north2", Labels(), Status.COMPLETE)
    frames.prune(store, 1e9, oldest_s=1e12)
    assert times(store) == [2]


def test_the_first_frames_offered_are_varied():
    kept = [frame(time_s) for time_s in (0, 1, 2, 50, 100)] + [frame(3, Reason.MISS)]
    assert [each.time_s for each in frames.best_first(kept)] == [3, 100, 0, 50, 2, 1]


def painted(xyxy, width=24, height=24):
    layers = np.zeros((height, width), int)
    for left, top, right, bottom in np.reshape(xyxy, (-1, 4)).astype(int):
        layers[top:bottom, left:right] += 1
    return layers


ends = st.lists(st.integers(0, 26), min_size=2, max_size=2).map(sorted)
some_boxes = st.lists(st.tuples(ends, ends), max_size=4).map(
    lambda found: np.reshape([(x[0], y[0], x[1], y[1]) for x, y in found], (-1, 4))
)


@given(known=some_boxes, doubted=some_boxes)
def test_each_unknown_pixel_is_in_one_region(known, doubted):
    wanted = (painted(known) == 0) | (painted(doubted) > 0)
    assert (painted(unknown_regions(known, doubted, 24, 24)) == wanted).all()


def test_no_masked_pixel_is_known():
    water, post = ((0, 1), (1, 1), (1, 0)), ((0.75, 2 / 3), (1, 2 / 3), (1, 1), (0.75, 1))
    known = painted(unmasked_cells(Masks((water,), (post,)), 480, 270), 480, 270) > 0
    y, x = np.mgrid[:270, :480] + 0.5
    shown = (x / 480 + y / 270 > 1) & ~((x > 360) & (y > 180))
    assert not (known & ~shown).any()
    assert known.sum() > 0.9 * shown.sum()
    assert unmasked_cells(Masks(), 480, 270).tolist() == [[0, 0, 480, 270]]
