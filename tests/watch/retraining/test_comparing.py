from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hullsight.datasets.dataset import Sample
from hullsight.inference.detector import Detector
from hullsight.watch.events.event import Event, EventKind
from hullsight.watch.retraining.holdout import hold_out
from hullsight.watch.retraining.record import Errors
from hullsight.watch.retraining.replay import Replay, judge
from hullsight.watch.site.layout import Line
from hullsight.watch.site.settings import CameraSettings
from hullsight.watch.store.checks import Check, CheckedPassage
from tests.support.graphs import typed_model
from tests.support.recordings import record


def frame(time_s, is_complete=True):
    path, none = Path(f"{time_s}{'_complete' * is_complete}.jpg"), np.zeros(0, int)
    return Sample(path, 8, 8, np.zeros((0, 4)), none, none > 0, time_s=time_s)


def times(samples):
    return [sample.time_s for sample in samples]


def test_one_frame_in_six_is_held_out_with_its_neighbours():
    frames = [frame(1000 * n) for n in range(12)]
    frames.insert(4, frame(3030, is_complete=False))
    held = hold_out(frames, [])
    assert (times(held.scored), len(held.trained), held.is_apart) == ([3000, 9000], 10, True)


def test_every_second_stretch_is_spared_and_one_that_is_trained_on_is_left_out():
    spans = [(950, 1050), (1950, 2050), (4950, 5050), (5400, 5500)]
    held = hold_out([frame(1000 * n) for n in range(12)], spans)
    assert times(held.scored) == [1000, 5000]
    assert held.spans == [(950, 1050), (4950, 5050), (5400, 5500)]


def test_frames_of_one_moment_are_said_to_be_close():
    held = hold_out([frame(10 * n) for n in range(6)], [(0, 100)])
    assert (times(held.scored), held.is_apart, held.spans) == ([50], False, [])


@given(
    st.lists(st.integers(0, 3000), min_size=5, max_size=30),
    st.lists(st.integers(0, 3000), max_size=30),
    st.sets(st.integers(0, 30)),
)
def test_nothing_that_is_compared_is_trained_on(complete, partial, slots):
    frames = [*map(frame, complete), *(frame(time_s, False) for time_s in partial)]
    frames.sort(key=lambda it: it.time_s)
    held = hold_out(frames, [(100 * n, 100 * n + 100) for n in sorted(slots)])
    assert held.scored and set(held.scored).isdisjoint(held.trained)
    assert len(held.trained) >= 2 / 3 * len(frames) - 1
    assert not any(a - 60 <= t <= b + 60 for a, b in held.spans for t in times(held.trained))


def test_counts_are_judged_by_line_direction_and_time():
    seen = [(105, "left", "missed"), (150, "left", "right"), (160, "right", "right")]
    seen.append((190, "right", "false"))
    passages = tuple(CheckedPassage(t, "mouth", way, "ship", None, how) for t, way, how in seen)
    check = Check("north", 100, 200, None, light="day", lines=(), checked_s=0, passages=passages)

    def errors(*counted):
        events = [
            Event(kind=EventKind.CROSSED, time_s=t, camera="north", place=place, direction=way)
            for t, place, way in counted
        ]
        return judge(events, check)

    assert errors() == Errors(missed=3)
    right = (98, "mouth", "left"), (140, "mouth", "left"), (165, "mouth", "right")
    assert errors(*right, (230, "mouth", "left")) == Errors()
    assert errors(*right, (145, "mouth", "left"), (190, "mouth", "right")) == Errors(false=2)
    assert errors((150, "bridge", "left"), (105, "mouth", "right")) == Errors(missed=3, false=2)


def test_a_type_that_the_site_leaves_out_is_no_false_passage(tmp_path):
    [video] = record(tmp_path, (0, 10))  # A red boat, which is a cargo ship.
    lines = (Line(name="mouth", points=((0.5, 0), (0.5, 1))),)
    empty = Check("north", 0, 10, None, light="day", lines=lines, checked_s=0, passages=())
    camera, model = CameraSettings(name="north", source="-"), typed_model(tmp_path / "m.onnx")
    for only, false in ("cargo", 1), ("tanker", 0):
        errors = Replay(empty, video, 0).errors(camera, Detector(model, only=[only]))
        assert errors == Errors(false=false)
