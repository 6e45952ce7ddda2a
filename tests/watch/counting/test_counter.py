import math

import pytest

from hullsight.media.images import read_image
from hullsight.synthetic.clip import DEMO_VESSELS, harbour_clip
from hullsight.watch.site.layout import CameraLayout
from tests.support.scenes import (
    START_S,
    ScriptedCamera,
    blank,
    camera,
    detections,
    frame_of,
    play,
    ship,
    story,
)

BASIN = {"name": "basin", "points": [[0.4, 0.4], [0.7, 0.4], [0.7, 0.9], [0.4, 0.9]]}


@pytest.mark.parametrize("fps", [0.5, 2, 15])
def test_a_passage_has_the_time_at_which_the_waterline_was_on_the_line(fps):
    [record] = play(lambda t: [ship(305 + 20 * t)], 20, fps)
    assert (record.event.place, record.event.direction) == ("mouth", "right")
    assert record.event.time_s - START_S == pytest.approx(9.75, abs=0.3)


@pytest.mark.parametrize(("centre", "sway"), [(500, 10), (490, 40), (520, 35)])
def test_a_moored_boat_that_sways_on_the_line_never_counts(centre, sway):
    records = play(lambda t: [ship(centre + sway * math.sin(t / 3))], 200, fps=1)
    assert story(records) == ["moored"]


def test_two_ships_that_cross_on_the_line_count_once_each():
    records = play(lambda t: [ship(300 + 10 * t), ship(700 - 10 * t, 305, label=1)], 40)
    assert sorted((it.event.label, it.event.direction) for it in records) == [
        ("cargo", "right"),
        ("tug", "left"),
    ]


def test_a_ship_that_is_hidden_while_on_the_line_counts_once():
    [record] = play(lambda t: [] if 20 < t < 40 else [ship(200 + 10 * t)], 60)
    assert record.event.time_s - START_S == pytest.approx(30, abs=1)


@pytest.mark.parametrize(
    ("second", "count"),
    [
        (lambda t: ship(280 + 20 * t, 298, 110, 45), 1),
        (lambda t: ship(300 + 20 * t, 320, 110, 45), 2),
        (lambda t: ship(100 + 40 * t, 298, 110, 45), 2),
    ],
    ids=["a second box on the hull", "a tug alongside", "a boat that overtakes on the line"],
)
def test_one_hull_counts_once(second, count):
    records = play(lambda t: [ship(300 + 20 * t, 300, 200, 60), second(t)], 20)
    assert story(records) == ["crossed right"] * count


def test_the_waterline_decides_and_the_mast_does_not():
    assert story(play(lambda t: [ship(300 + 20 * t, 210, 60, 200)], 20)) == ["crossed right"]
    short = [{"name": "far", "points": [[0.5, 0.1], [0.5, 0.5]]}]
    assert play(lambda t: [ship(300 + 20 * t, 300, 60, 200)], 20, lines=short) == []


def test_a_ship_that_turns_back_counts_both_ways_only_if_it_got_clear():
    def turning_at(x):
        return story(play(lambda t: [ship(x - 10 * abs(t - 25))], 50))

    assert turning_at(520) == []
    assert turning_at(620) == ["crossed right", "crossed left"]


def test_a_ship_longer_than_the_picture_counts():
    records = play(lambda t: [ship(-550 + 30 * t, length=1200, height=150)], 70, jitter=0.002)
    assert story(records) == ["crossed right"]


def test_a_ship_just_over_the_line_is_counted_by_this_run_and_not_by_the_next():
    assert story(play(lambda t: [ship(300 + 10 * t)], 23.5)) == ["crossed right"]
    assert story(play(lambda t: [ship(535 + 10 * t)], 30)) == []


@pytest.mark.parametrize("points", [[[0.1, 0.6], [0.9, 0.6]], [[0.9, 0.6], [0.1, 0.6]]])
def test_directions_do_not_depend_on_the_order_of_the_points(points):
    lines = [{"name": "bar", "points": points, "directions": {"down": "in"}}]
    records = play(lambda t: [ship(500, 400 - 5 * abs(t - 40))], 80, lines=lines)
    assert story(records) == ["crossed in", "crossed up"]


def test_a_visit_to_a_berth():
    def visit(t):
        return [ship(200 + 10 * min(t, 40) + 10 * max(t - 120, 0) + 4 * math.sin(t))]

    records = play(visit, 145, fps=1, zones=[BASIN], moored_after_s=40)
    assert story(records) == ["entered", "crossed right", "moored", "departed", "left"]
    assert len({it.event.track for it in records}) == 1
    assert all(read_image(it.photo).shape[1] > 100 for it in records)


def test_a_slow_ship_is_not_moored():
    assert play(lambda t: [ship(100 + 0.4 * t)], 300, fps=0.5) == []


def test_a_zone_is_left_when_the_service_stops():
    records = play(lambda t: [ship(600)], 5, zones=[BASIN], cause="stopped")
    assert [(it.event.kind, it.event.detail) for it in records] == [
        ("entered", None),
        ("left", "stopped"),
    ]


def test_masks_drop_what_is_off_the_water_or_ignored():
    def three(t):
        return [ship(300 + 20 * t, waterline) for waterline in (220, 330, 450)]

    water = [[[0, 0.5], [1, 0.5], [1, 1], [0, 1]]]
    ignore = [[[0, 0.8], [1, 0.8], [1, 1], [0, 1]]]
    [record] = play(three, 20, water=water, ignore=ignore)
    assert record.event.box[3] == pytest.approx(0.66, abs=0.01)


def test_the_photo_shows_the_crossing_and_the_whole_frame_has_every_vessel():
    def script(t):
        return [ship(300 + 20 * t, score=0.95 if t == 4 else 0.5), ship(850, 450, label=1)]

    [record] = play(script, 20, jitter=0)
    boxes = {box.track == record.event.track: box for box in record.frame.boxes}
    assert boxes[True].xyxy == pytest.approx((450, 270, 550, 300), abs=3)
    assert (boxes[False].label, boxes[False].xyxy) == ("tug", pytest.approx((800, 420, 900, 450)))
    assert read_image(record.frame.jpeg).shape == (500, 1000, 3)


def test_a_later_class_vote_revises_the_passage():
    crossed, revised = (it.event for it in play(lambda t: [ship(400 + 10 * t, label=t > 17)], 50))
    assert (crossed.label, revised.label, revised.revises) == ("cargo", "tug", crossed.id)


def test_a_change_of_resolution_on_the_line_keeps_the_track():
    watched, records = ScriptedCamera(camera()), []
    for t in range(40):
        scale = 1 if t < 20 else 2
        found = detections([ship((300 + 10 * t) * scale, 300 * scale, 100 * scale, 30 * scale)])
        records += watched.see(found, START_S + t, blank(1000 * scale, 500 * scale))
    assert story(records) == ["crossed right"]


def test_a_line_that_is_moved_over_a_vessel_counts_nothing():
    watched = ScriptedCamera(camera())
    for t in range(20):
        x = 0.2 if t < 10 else 0.8
        watched.counter.layout = CameraLayout(lines=[{"name": "mouth", "points": [[x, 0], [x, 1]]}])
        assert not watched.see(detections([ship(500)]), t)


def test_the_demos_clip_gives_its_scripted_passages():
    watched, records = ScriptedCamera(camera()), []
    for index, (pixels, xyxy) in enumerate(harbour_clip(fps=2, width=480, height=270)):
        found = detections([(*box, 0.9, 0) for box in xyxy])
        records += watched.see(found, index / 2, frame_of(pixels))
    assert sorted((round(it.event.time_s), it.event.direction) for it in records) == sorted(
        (it.midway_s, "right" if it.speed > 0 else "left") for it in DEMO_VESSELS
    )
