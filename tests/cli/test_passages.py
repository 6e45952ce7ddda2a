import csv
import json
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from hullsight.watch.events.event import AisStatus, Event, EventKind, Identity, Record, UptimeSpan
from hullsight.watch.store.store import Store

MAY_S = datetime.fromisoformat("2026-05-01T00:00+02:00").timestamp()


@pytest.fixture
def log(tmp_path):
    """Three days in Oslo, of which the second was blind."""

    def passage(hour, label, direction, name=None):
        identity = (
            Identity(AisStatus.MATCHED, 257_000_001, name, longitude=-3.5) if name else Identity()
        )
        fields = {"camera": "north", "place": "mouth", "direction": direction, "label": label}
        event = Event(
            kind=EventKind.CROSSED, time_s=MAY_S + hour * 3600, identity=identity, **fields
        )
        return Record(event, b"jpeg")

    records = [
        passage(1, "tug", "in", "=1+1 [red]"),
        passage(9, "ferry", "in"),
        passage(50, "tug", "out"),
    ]
    lost = Event(
        kind=EventKind.CAMERA_LOST, time_s=MAY_S + 86_400, camera="north", detail="no answer"
    )
    seen = [
        UptimeSpan("north", MAY_S, MAY_S + 86_400, "no answer"),
        UptimeSpan("north", MAY_S + 172_800, MAY_S + 200_000, "stopped"),
    ]
    with closing(Store(tmp_path / "passages.db", ZoneInfo("Europe/Oslo"))) as store:
        store.add([*records, Record(lost)], seen)
    return tmp_path / "passages.db"


def rows(outcome):
    return [json.loads(line) for line in outcome.out.splitlines()]


def test_the_table_shows_utc_and_names_as_text(cli, log):
    first = cli("passages", log).out.splitlines()[1]
    assert first.startswith("2026-04-30T23:00:00.000Z") and "=1+1 [red]" in first


def test_the_table_ends_with_the_sites_own_time(cli, log):
    header, first, *_ = cli("passages", log).out.splitlines()
    assert header.split()[-1] == "local_time" and first.endswith("2026-05-01 01:00:00")


def test_an_empty_file_is_announced_as_such(cli, log, tmp_path):
    assert (
        "Nothing" in cli("passages", log, "--since", "2026-06-01", "--out", tmp_path / "a.csv").err
    )
    assert "Nothing" not in cli("passages", log, "--out", tmp_path / "b.csv").err
    assert len((tmp_path / "b.csv").read_text().splitlines()) == 4


def test_filters_take_times_in_the_sites_zone(cli, log):
    day = ["--since", "2026-05-01", "--until", "2026-05-02"]
    assert [row["label"] for row in rows(cli("passages", log, *day, "--json"))] == ["tug", "ferry"]
    [row] = rows(cli("passages", log, "--label", "tug", "--last", 1, "--json"))
    assert row["direction"] == "out"
    assert "ferry, tug" in cli("passages", log, "--label", "Tug").err


def test_counts_tell_a_blind_day_from_a_quiet_one(cli, log):
    assert cli("passages", log, "--by", "day", "direction", "--csv").out.splitlines() == [
        "day,direction,passages,blind_s",
        "2026-05-01,in,2,0.0",
        "2026-05-02,,0,86400.0",
        "2026-05-03,out,1,0.0",
    ]
    by_class = rows(cli("passages", log, "--by", "class", "--json"))
    assert by_class == [{"class": "ferry", "passages": 1}, {"class": "tug", "passages": 2}]


def test_outages_and_events(cli, log):
    outages = rows(cli("passages", log, "--outages", "--json"))
    assert [(it["seconds"], it["cause"]) for it in outages] == [
        (86_400, "no answer"),
        (None, "stopped"),
    ]
    assert "camera lost" in cli("passages", log, "--events").out


def test_csv_holds_no_formula_and_replaces_no_file(cli, log, tmp_path):
    out = tmp_path / "may.csv"
    assert cli("passages", log, "--out", out, "--photos", tmp_path / "photos").status == 0
    first = next(csv.DictReader(out.read_text("utf-8-sig").splitlines()))
    assert (first["name"], first["longitude"], first["mmsi"]) == (
        "'=1+1 [red]",
        "-3.5",
        "257000001",
    )
    assert (tmp_path / "photos" / f"2026-04-30T230000Z-{first['id']}.jpg").read_bytes() == b"jpeg"
    assert "--overwrite" in cli("passages", log, "--out", out).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--since", "01/05/2026"], "is not a time"),
        (["--since", "2026-05-01", "--until", "2026-05-01"], "give the next day"),
        (["--camera", "south"], "it has north"),
        (["--events", "--outages"], "Give one"),
    ],
)
def test_bad_options_are_explained(cli, log, arguments, message):
    outcome = cli("passages", log, *arguments)
    assert outcome.status == 1 and message in outcome.err


def test_a_camera_that_was_replaced_is_not_missed_for_ever(cli, log):
    with closing(Store(log)) as store:
        store.add([], [UptimeSpan("south", MAY_S + 200_600, MAY_S + 345_599, "stopped")])
    site = log.with_name("site.toml")
    site.write_text('[[cameras]]\nname = "south"\nsource = "rtsp://127.0.0.1/"')
    days = rows(cli("passages", site, "--by", "day", "--json"))
    assert [day["blind_s"] for day in days] == [0, 86_400, 600, 0]


def test_months_begin_in_the_sites_zone_and_blind_ones_are_listed(cli, log):
    july_s = MAY_S + 61 * 86_400
    fields = {"camera": "north", "place": "mouth", "direction": "in", "label": "tug"}
    with closing(Store(log, ZoneInfo("Europe/Oslo"))) as store:
        passage = Event(kind=EventKind.CROSSED, time_s=july_s + 1, **fields)
        store.add([Record(passage)], [UptimeSpan("north", july_s, july_s + 60, "stopped")])
    may_blind_s = 30 * 86_400 - 27_200
    assert rows(cli("passages", log, "--by", "month", "direction", "--json")) == [
        {"month": "2026-05", "direction": "in", "passages": 2, "blind_s": may_blind_s},
        {"month": "2026-05", "direction": "out", "passages": 1, "blind_s": may_blind_s},
        {"month": "2026-06", "direction": None, "passages": 0, "blind_s": 30 * 86_400},
        {"month": "2026-07", "direction": "in", "passages": 1, "blind_s": 0},
    ]
    assert "not both" in cli("passages", log, "--by", "month", "day").err
