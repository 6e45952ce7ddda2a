"""Rules, on scripted vessels that go through the real tracker."""

from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from hullsight.watch.ais.feed import open_feed
from hullsight.watch.counting.casebook import Casebook
from hullsight.watch.counting.counter import EventCounter
from hullsight.watch.counting.tally import is_one_hull
from hullsight.watch.events.event import AisStatus, EventKind
from hullsight.watch.site.rules import Rule
from hullsight.watch.site.settings import AisSettings
from hullsight.watch.store.cases import load_cases, save_cases
from hullsight.watch.store.store import Store
from tests.support.ais_scenes import KNOT_M_S, SIZE, START_S, Scene, Ship, View
from tests.support.scenes import ScriptedCamera, blank, camera, detections

VIEW = View(height_m=30, tilt_deg=-10)
BASIN = {"name": "basin", "points": [[0.25, 0.3], [0.75, 0.3], [0.75, 0.9], [0.25, 0.9]]}
"""At 200 m from the camera, it reaches 58 m to either side."""
MOUTH = {
    "name": "mouth",
    "points": [[0.5, 0], [0.5, 1]],
    "directions": {"left": "out", "right": "in"},
}
UTC = ZoneInfo("UTC")


def rule(**keys):
    place = {} if "line" in keys else {"zone": "basin"}
    return Rule(**{"name": "rule", "cameras": ["north"]} | place | keys)


def boat(across_m, ahead_m=200, length_m=16, label=0):
    box = Ship(0, complex(ahead_m, across_m), 0, length_m).box(VIEW, 0)
    return box and (*box, 0.9, label)


def steady(knots, start_m=-100, **more):
    return lambda t: [boat(start_m + knots * KNOT_M_S * t, **more)]


def by_legs(*legs):
    """A boat that is at each (time, metres across) in turn."""
    return lambda t: [boat(np.interp(t, *zip(*legs, strict=True)))]


class Watched:
    def __init__(self, *rules, feed=None, casebook=None, name="north", seed=0):
        settings = camera(name=name, lines=[MOUTH], zones=[BASIN], calibration=VIEW.calibration())
        self.casebook, self.camera = casebook or Casebook(rules), ScriptedCamera(settings)
        self.camera.counter = EventCounter(settings, feed, self.casebook)
        self.records, self._rng = [], np.random.default_rng(seed)

    def play(self, script, until_s, since_s=0, fps=2):
        """Returns all alerts so far, each with the second at which it was raised."""
        for time_s in np.arange(since_s, until_s, 1 / fps).tolist():
            found = detections([it for it in script(time_s) if it])
            sides = np.tile(found.xyxy[:, 2:] - found.xyxy[:, :2], 2)
            xyxy = (found.xyxy + self._rng.normal(0, 0.02, sides.shape) * sides).clip(0, SIZE * 2)
            records = self.camera.see(replace(found, xyxy=xyxy), START_S + time_s, blank(*SIZE))
            self.camera.counter.alerts.note_sight(START_S + time_s)
            self.records += [(time_s, record) for record in records]
        return [(at_s, it.event) for at_s, it in self.records if it.event.kind is EventKind.ALERT]

    def revisions(self):
        return [it.event for _, it in self.records if it.event.rule and it.event.revises]


@pytest.mark.parametrize("fps", [1, 2, 10])
def test_a_speeding_boat_alerts_once_while_it_is_still_in_the_zone(fps):
    watched = Watched(rule(speed_above_kn=5))
    [(raised_s, alert)] = watched.play(steady(10), 45, fps=fps)
    assert 8 < raised_s < 18  # It is in the zone from 8 s to 31 s.
    assert alert.identity.speed_kn == pytest.approx(10, abs=1)
    assert (alert.rule, alert.place, alert.detail) == (
        "rule",
        "basin",
        "in basin, faster than 5 kn",
    )
    assert next(it.photo for _, it in watched.records if it.event is alert).startswith(b"\xff\xd8")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("knots", [4, 5, 5.3])
def test_a_boat_that_is_within_the_error_of_the_limit_never_alerts(knots, seed):
    assert Watched(rule(speed_above_kn=5), seed=seed).play(steady(knots), 75) == []


def test_a_burst_counts_though_the_mean_over_30_s_is_lawful():
    # 3 kn, but 12 kn for 6 s, which is 4.8 kn over 30 s.
    [(_, alert)] = Watched(rule(speed_above_kn=6)).play(
        by_legs((0, -70), (30, -24), (36, 13), (76, 75)), 70
    )
    assert alert.identity.speed_kn > 8


def test_the_alert_is_revised_to_the_peak_when_the_boat_has_left():
    watched = Watched(rule(speed_above_kn=5))
    [(_, alert)] = watched.play(by_legs((0, -90), (20, -8), (32, 115)), 45)  # 8 kn, then 20 kn.
    [revision] = watched.revisions()
    assert (revision.revises, alert.identity.speed_kn) == (alert.id, pytest.approx(8, abs=1))
    assert revision.identity.speed_kn == pytest.approx(20, abs=2)


def test_speed_outside_the_zone_is_no_offence():
    script = by_legs((0, -110), (7, -60), (85, 60), (92, 110))
    assert Watched(rule(speed_above_kn=5)).play(script, 95) == []


def test_a_box_that_jumps_along_a_moored_ship_is_no_speed():
    script = lambda t: [boat(0 if t % 20 < 10 else 9, length_m=30)]  # noqa: E731
    assert Watched(rule(speed_above_kn=3)).play(script, 90) == []


def test_each_of_two_speeders_in_file_has_its_own_alert():
    alerts = Watched(rule(speed_above_kn=5)).play(lambda t: steady(10)(t) + steady(10, -150)(t), 55)
    assert len({alert.track for _, alert in alerts}) == len(alerts) == 2


@pytest.mark.parametrize(
    ("knots", "direction", "count"), [(10, "in", 1), (10, "out", 0), (4, "in", 0)]
)
def test_a_line_takes_direction_and_speed(knots, direction, count):
    watched = Watched(rule(line="mouth", direction=direction, speed_above_kn=5))
    alerts = watched.play(steady(knots, -60), 50)
    assert [it.time_s - START_S for _, it in alerts] == [pytest.approx(11.7, abs=0.5)] * count


def test_a_lingering_boat_alerts_once_and_one_that_passes_does_not():
    script = lambda t: [boat(-20), *steady(8, ahead_m=150)(t)]  # noqa: E731
    [(raised_s, alert)] = Watched(rule(in_zone_s=60, cool_down_s=5)).play(script, 200, fps=1)
    assert 60 <= raised_s <= 63
    assert alert.detail == "in basin, for more than 1 min"


def test_each_boat_of_a_marina_alerts_and_is_compared_only_with_its_neighbours(monkeypatch):
    compare = Mock(wraps=is_one_hull)
    monkeypatch.setattr("hullsight.watch.counting.alerts.is_one_hull", compare)
    moored = [boat(across_m, length_m=5) for across_m in range(-50, 50, 10)]
    assert len(Watched(rule(in_zone_s=5)).play(lambda _: moored, 10)) == 10
    assert compare.call_count == 9


@pytest.mark.parametrize(("cool_down_s", "count"), [(600, 1), (10, 2)])
def test_a_vessel_that_returns_alerts_again_only_after_the_cool_down(cool_down_s, count):
    script = by_legs((0, -90), (20, -30), (40, -90), (60, -90), (80, -30))
    assert len(Watched(rule(cool_down_s=cool_down_s)).play(script, 80)) == count


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ({"types": ["Tug"]}, 1),
        ({"types": "cargo"}, 0),
        ({"length_above_m": 20}, 1),
        ({"length_above_m": 29}, 0),
        ({"length_below_m": 50}, 1),
        ({"length_below_m": 31}, 0),
        ({"hours": "15:00-16:00"}, 1),  # The scene begins at 15:06:40.
        ({"hours": ["22:00-06:00", "14:00-15:06"]}, 0),
        ({"hours": "22:00-15:08"}, 1),
        ({"cameras": ["south"]}, 0),
    ],
    ids=str,
)
def test_each_condition_narrows_the_rule(keys, count):
    assert len(Watched(rule(**keys)).play(steady(8, length_m=30, label=1), 45)) == count


def test_hours_are_those_of_the_sites_zone():
    casebook = Casebook([rule(hours="17:00-18:00")], ZoneInfo("Europe/Oslo"))
    assert len(Watched(casebook=casebook).play(steady(8), 20)) == 1


SENDING = Ship(211_000_001, 200 - 90j, 2j, 24)
SILENT = Ship(211_000_002, 140 + 70j, -1.5j, 12, report_s=None)


def with_ais(tmp_path, *rules, log_until_s=150, silence_s=60, names=("north",), seconds=110):
    log = Scene([SENDING, SILENT], log_until_s, VIEW).write_log(tmp_path / "ais.nmea")
    script = lambda t: [(*box, 0.9, 0) for it in (SENDING, SILENT) if (box := it.box(VIEW, t))]  # noqa: E731
    casebook = Casebook(rules)
    with open_feed(AisSettings(source=str(log), silence_s=silence_s)) as feed:
        cameras = [Watched(feed=feed, casebook=casebook, name=name) for name in names]
        return [alert for each in cameras for alert in each.play(script, seconds, fps=1)]


@pytest.mark.parametrize("place", [{"zone": "basin"}, {"line": "mouth"}], ids=str)
def test_no_ais_waits_and_fires_for_the_silent_boat_alone(tmp_path, place):
    [(raised_s, alert)] = with_ais(tmp_path, rule(no_ais=True, **place))
    assert raised_s >= 30
    assert (alert.identity.status, alert.box[3] > 0.5) == (AisStatus.NO_MATCH, True)


@pytest.mark.parametrize(
    "feed",
    [{"log_until_s": -70}, {"log_until_s": 1, "silence_s": 115}, {"silence_s": 300}],
    ids=["down", "dead but not yet known to be", "not up for long enough to have heard everyone"],
)
def test_no_ais_never_fires_unless_the_feed_was_surely_listening(tmp_path, feed):
    assert with_ais(tmp_path, rule(no_ais=True), **feed) == []


def test_a_vessel_that_was_matched_is_not_taken_for_a_silent_one_if_it_loses_its_match(tmp_path):
    log = Scene([SENDING], 150, VIEW).write_log(tmp_path / "ais.nmea")
    # It stops, and its reports sail on without it.
    script = lambda t: [(*SENDING.box(VIEW, min(t, 25)), 0.9, 0)]  # noqa: E731
    with open_feed(AisSettings(source=str(log), silence_s=60)) as feed:
        rules = rule(no_ais=True, ais_wait_s=5), rule(name="spared", except_mmsis=SENDING.mmsi)
        watched = Watched(*rules, feed=feed)
        assert watched.play(script, 100, fps=1) == []
    assert watched.camera.counter.identify(1).status is AisStatus.NO_MATCH


def test_lists_of_mmsis_pick_and_spare_a_vessel(tmp_path):
    listed, spared = rule(name="listed", mmsis=SENDING.mmsi), rule(except_mmsis=SENDING.mmsi)
    alerts = with_ais(tmp_path, listed, spared, rule(name="absent", mmsis=211_000_009))
    assert {it.rule: it.identity.mmsi for _, it in alerts} == {"listed": SENDING.mmsi, "rule": None}
    assert len(alerts) == 2


def test_a_known_vessel_alerts_once_on_two_cameras(tmp_path):
    both = rule(cameras=["north", "south"], mmsis=SENDING.mmsi)
    assert len(with_ais(tmp_path, both, names=both.cameras, seconds=60)) == 1


def restarted(watched, path, is_saved=True, is_logged=True):
    """What the next run makes of what the store had when this one was killed."""
    with closing(Store(path / "passages.db", UTC)) as store:
        if is_saved:
            save_cases(store, watched.casebook.current())
        if is_logged:
            store.add(record for _, record in watched.records)
        return Watched(casebook=Casebook(watched.casebook.rules, UTC, load_cases(store)))


@pytest.mark.parametrize("is_saved", [True, False])
@pytest.mark.parametrize("down_s", [5, 5000])
def test_a_lingering_boat_does_not_alert_again_after_a_restart(tmp_path, down_s, is_saved):
    watched = Watched(rule(in_zone_s=20))
    assert len(watched.play(lambda t: [boat(0)], 30)) == 1
    again = restarted(watched, tmp_path, is_saved)
    [(_, alert)] = again.play(lambda t: [boat(0), boat(20)], 70 + down_s, 30 + down_s)
    assert alert.box[0] > 0.53  # Its new neighbour.


def test_an_alert_that_never_reached_the_store_is_raised_again(tmp_path):
    watched = Watched(rule(in_zone_s=20))
    [(_, lost)] = watched.play(lambda t: [boat(0)], 30)
    [(_, alert)] = restarted(watched, tmp_path, is_logged=False).play(lambda t: [boat(0)], 45, 35)
    assert alert.id == lost.id


def test_a_stay_goes_on_across_a_restart(tmp_path):
    watched, drifting = Watched(rule(in_zone_s=60)), steady(1, -30)
    assert watched.play(drifting, 40) == []
    [(raised_s, _)] = restarted(watched, tmp_path).play(drifting, 100, 50)
    assert 60 <= raised_s <= 63


def test_a_speeder_is_known_after_a_restart_and_its_follower_is_not_taken_for_it(tmp_path):
    watched, script = Watched(rule(speed_above_kn=5)), lambda t: steady(9)(t) + steady(9, -150)(t)
    assert len(watched.play(script, 17)) == 1
    [(_, alert)] = restarted(watched, tmp_path).play(script, 50, 22)
    assert alert.box[0] < 0.4


def test_the_next_boat_in_a_berth_has_its_own_alert():
    watched = Watched(rule(in_zone_s=20))
    watched.play(lambda t: [boat(0)] if t < 30 else [], 60)
    assert len(watched.play(by_legs((60, -100), (90, 0)), 120, 60)) == 2


def test_a_changed_rule_applies_at_once_and_repeats_no_alert():
    watched = Watched(rule(in_zone_s=600))
    assert watched.play(lambda t: [boat(0)], 30) == []
    for limit_s, since_s in ((20, 30), (10, 32)):
        watched.casebook.rules = (rule(in_zone_s=limit_s),)
        assert len(watched.play(lambda t: [boat(0)], since_s + 2, since_s)) == 1


def test_cases_are_forgotten_in_watched_time_and_with_their_rule():
    watched = Watched(rule(), rule(name="other", cool_down_s=3600))
    watched.play(steady(10), 45)
    watched.play(lambda t: [], 700, 45, fps=0.2)
    assert [case.rule for case in watched.casebook.current()] == ["other"]
    watched.casebook.rules = ()
    assert watched.casebook.current() == []
