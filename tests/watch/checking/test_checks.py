"""Checks, verdicts and added passages in the store, and the choice of stretches."""

import csv
import json
import time
from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from hullsight.cli.passages import passages as print_passages
from hullsight.core.errors import InputError
from hullsight.inference.detector import Detector
from hullsight.watch.checking import sampling
from hullsight.watch.checking.accuracy import measure_accuracy
from hullsight.watch.digests import counting_settings
from hullsight.watch.events.event import Event, EventKind, Record, UptimeSpan, Verdict
from hullsight.watch.report.page import traffic_report
from hullsight.watch.report.period import ReportPeriod
from hullsight.watch.site.settings import CameraSettings
from hullsight.watch.store.checks import Stretch, add_check, find_checks
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import count_passages, find_passages
from hullsight.watch.store.store import Store
from tests.support.graphs import our_model

T = 1_777_622_400.0  # 2026-05-01T08:00Z, where a slot begins.


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "log.db", ZoneInfo("Europe/Oslo"))) as store:
        yield store


def passage(id, second, direction="in", label="tug", **more):
    fields = {"camera": "pier", "place": "mouth", "direction": direction, "label": label}
    return Record(Event(id=id, kind=EventKind.CROSSED, time_s=T + second, **fields, **more))


def counted(id, second, direction="in", label="tug", model="old"):
    box = (0.4, 0.5, 0.5 + second / 10_000, 0.6)
    return passage(
        id, second, direction, label, detected_label=label, model=model, box=box, track=id
    )


def watch(store, start, end, model="old", records=()):
    store.add(records, [UptimeSpan("pier", T + start, T + end, "stopped", model)])


def check(store, start, light="day", model="old"):
    add_check(store, Stretch("pier", T + start, T + start + 100, model), light, [])


def in_counts(store):
    return [it.id for it in find_passages(store, EventQuery(), newest_first=False)]


def figures(store):
    rows = {(it.model, it.light or it.label): it for it in measure_accuracy(store, ["pier"])}
    return {
        key: (it.missed.errors, it.missed.of, it.false.errors, it.false.of)
        for key, it in rows.items()
    }


@pytest.fixture
def checked(store):
    """By day two right, one false and one missed. By night one missed. One lies in no check."""
    records = [
        counted("a", 10),
        counted("b", 20, label="ferry"),
        counted("c", 60),
        counted("z", 350),
    ]
    watch(store, 0, 400, records=records)
    store.correct("c", verdict=Verdict.NOT_A_VESSEL)
    store.add_missed(passage("m", 90, label="kayak"))
    store.add_missed(passage("n", 150, label="kayak"))
    check(store, 0), check(store, 100, "night"), check(store, 200, None)
    return store


def test_both_verdicts_leave_the_counts_and_only_one_is_water(store):
    watch(store, 0, 100, records=[counted(id, 10) for id in "abc"])
    before_s = time.time() - 0.001
    wave = store.correct("a", verdict=Verdict.NOT_A_VESSEL)
    twice = store.correct("b", verdict=Verdict.COUNTED_WRONGLY)
    assert (wave.is_water, twice.is_water, in_counts(store)) == (True, False, ["c"])
    assert store.event("b") == twice and before_s <= twice.corrected_s <= time.time() + 0.001
    assert store.correct("c", label="tug").corrected_s is None
    assert store.correct("b", false_alarm=False).verdict is None


def test_rates_are_by_light_and_type_and_leave_out_what_was_not_checked(checked):
    assert figures(checked) == {
        ("old", None): (2, 4, 1, 3),
        ("old", "day"): (1, 3, 1, 3),
        ("old", "night"): (1, 1, 0, 0),
        ("old", "ferry"): (0, 1, 0, 1),
        ("old", "kayak"): (2, 2, 0, 0),
        ("old", "tug"): (0, 1, 1, 2),
    }
    first, *_, other = measure_accuracy(checked, ["pier", "mole"])
    assert (first.stretches, first.skipped, first.minutes) == (2, 1, 3.3)
    assert (other.camera, other.stretches, other.missed.rate) == ("mole", 0, None)


def test_a_later_correction_reaches_its_check(checked):
    checked.correct("a", verdict=Verdict.COUNTED_WRONGLY)
    checked.correct("n", false_alarm=True)
    assert figures(checked)["old", None] == (1, 2, 2, 3)


def test_a_recount_keeps_checks_and_added_passages_and_never_mixes_models(checked):
    before = figures(checked)
    checked.withdraw("pier", [(T, T + 400)])
    assert in_counts(checked) == ["m", "n"]
    watch(checked, 0, 400, "new", [counted("A", 10, model="new"), counted("M", 93, model="new")])
    assert in_counts(checked) == ["A", "M", "n"]
    check(checked, 0, model="new")
    after = figures(checked)
    assert {key: after[key] for key in before} == before and after["new", None] == (0, 2, 0, 2)
    assert [it.time_s - T for it in find_checks(checked)[0].true_passages] == [10, 20, 90]
    assert count_passages(checked, EventQuery(model="new")).total() == 2

    checked.withdraw("pier", [(T, T + 400)])
    assert in_counts(checked) == ["m", "n"]


def test_a_recounted_neighbour_does_not_replace_an_added_passage(store):
    watch(store, 0, 100, records=[counted("a", 50)])
    store.add_missed(passage("m", 55))
    store.withdraw("pier", [(T, T + 100)])
    watch(store, 0, 100, "new", [counted("A", 51), counted("B", 55, "out")])
    assert in_counts(store) == ["A", "m", "B"]


@pytest.mark.parametrize(("direction", "expected"), [("in", []), ("out", ["A"])])
def test_counted_wrongly_is_inherited_only_by_the_same_crossing(store, direction, expected):
    watch(store, 0, 100, records=[counted("a", 50)])
    store.correct("a", verdict=Verdict.COUNTED_WRONGLY)
    store.withdraw("pier", [(T, T + 100)])
    watch(store, 0, 100, "new", [counted("A", 50, direction)])
    assert in_counts(store) == expected and not store.event("A").is_water


def test_stretches_are_the_counted_time_cut_at_slots_and_at_a_change_of_model(store):
    watch(store, 30, 120), watch(store, 30, 160), watch(store, 30, 210, "new")
    watch(store, 450, 480, None)
    found = sampling.unchecked_stretches(store, "pier")
    assert sorted((it.start_s - T, it.end_s - T, it.model) for it in found) == [
        (30, 100, "old"), (100, 160, "old"), (160, 200, "new"), (200, 210, "new"), (450, 480, None),
    ]  # fmt: skip
    add_check(store, found[0], None, [])
    assert sampling.unchecked_stretches(store, "pier") == found[1:]


def test_a_live_cameras_stretch_is_cut_where_its_settings_changed(store):
    for end, settings in (40, "before"), (100, "after"):
        store.add([], [UptimeSpan("pier", T, T + end, None, "old", settings)])
    for stretch in sampling.unchecked_stretches(store, "pier"):
        add_check(store, stretch, "day", [])
    overall = [it for it in measure_accuracy(store, ["pier"]) if not it.light]
    assert [(it.settings, it.minutes) for it in overall] == [("before", 0.7), ("after", 1)]


def test_only_what_changes_the_counts_changes_the_settings(tmp_path):
    detector = Detector(our_model(tmp_path / "colours.onnx"))
    line, area = {"name": "mouth", "points": [[0.5, 0], [0.5, 1]]}, [[0, 0], [1, 0], [1, 1]]

    def settings(detector=detector, **keys):
        table = {"name": "pier", "source": "nvr", "lines": [line]} | keys
        return counting_settings(CameraSettings(**table), detector)

    renamed = line | {"name": "gate", "directions": {"left": "out"}}
    assert settings(name="mole", lines=[renamed], zones=[line | {"points": area}]) == settings()
    others = {
        settings(detector.with_conf(0.61)),
        settings(lines=[line | {"points": [[0.6, 0], [0.5, 1]]}]),
        settings(ignore=[area]),
        settings(smallest_px=20),
    }
    assert len(others - {settings()}) == 4


def test_the_order_is_spread_over_the_time_and_blind_to_detections(store):
    watch(store, 0, 100_000)
    order = sampling.unchecked_stretches(store, "pier")
    store.add([counted(str(second), second) for second in range(0, 9000, 300)])
    assert sampling.unchecked_stretches(store, "pier") == order
    quarters = [(it.start_s - T) // 25_000 for it in order[:200]]
    assert all(30 <= quarters.count(quarter) <= 70 for quarter in range(4))


def test_a_live_camera_keeps_its_minutes_each_day_at_all_hours():
    kept = [slot for slot in range(864 * 200) if sampling.is_kept("pier", slot, 6)]
    assert [slot // 864 for slot in kept] == sorted(3 * list(range(200)))
    assert len({slot % 864 // 36 for slot in kept}) == 24
    assert not any(sampling.is_kept("pier", slot, 0) for slot in range(864))


def test_the_command_prints_the_rates_and_the_local_time(checked, capsys):
    print_passages(checked.path, accuracy=True, json=True)
    first = json.loads(capsys.readouterr().out.splitlines()[0])
    assert (first["model"], first["missed"], first["true"], first["missed_rate"]) == (
        "old",
        2,
        4,
        0.5,
    )
    assert first["missed_low"] < 0.1 and first["missed_high"] > 0.9
    print_passages(checked.path, accuracy=True, query=EventQuery(since="2026-05-02"))
    assert "not checked" in capsys.readouterr().out
    with pytest.raises(InputError, match="Leave out --direction"):
        print_passages(checked.path, accuracy=True, query=EventQuery(direction="in"))

    print_passages(checked.path, csv=True, query=EventQuery(added=True))
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [it["local_time"] for it in rows] == ["2026-05-01 10:01:30", "2026-05-01 10:02:30"]


def test_the_report_has_the_accuracy_of_its_own_period(checked):
    may, june = (
        traffic_report(checked, ReportPeriod.of_month(month, checked.zone), ["pier"])
        for month in ("2026-05", "2026-06")
    )
    assert "2 of 4: 50% (" in may and "1 of 3: 33% (" in may and "Accuracy: not checked" not in may
    assert "include 2 passages that people added" in may
    assert "Accuracy: not checked" in june and "Measured accuracy" not in june


def test_the_report_leaves_out_the_accuracy_of_a_count_that_was_replaced(store):
    def report():
        return traffic_report(store, ReportPeriod.of_month("2026-05", store.zone), ["pier"])

    watch(store, 0, 100), check(store, 0)
    assert "Measured accuracy" in report()
    store.withdraw("pier", [(T, T + 100)])
    watch(store, 0, 100, "new")
    assert "Accuracy: not checked" in (page := report()) and "Measured accuracy" not in page
