"""What release 0.1.0 left after a generated clip must open whole. Never rewrite these files."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from hullsight.core.errors import InputError
from hullsight.media.images import read_image
from hullsight.watch.events.event import Event, EventKind, Record
from hullsight.watch.site.load import load_site
from hullsight.watch.store import database
from hullsight.watch.store.outages import find_outages
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import count_passages, traffic
from hullsight.watch.store.store import Store

START_S = 1_777_622_400  # 2026-05-01T08:00Z
LATER_FIELDS = ("model", "verdict", "corrected_time", "label_source", "model_label")


@pytest.fixture
def site(tmp_path):
    shutil.copytree(Path(__file__).with_name("released"), tmp_path, dirs_exist_ok=True)
    return load_site(tmp_path / "site.toml")


@pytest.fixture
def store(site):
    with closing(Store(site.store, site.time_zone)) as store:
        yield store


def test_the_site_file_keeps_its_meaning(site, tmp_path):
    recorded, live = site.cameras
    assert (site.time_zone.key, site.model) == ("Europe/Oslo", tmp_path / "colours.onnx")
    assert (site.size, site.conf, site.only, site.keep_days) == (128, 0.5, ("red", "green"), 36500)
    assert (recorded.name, recorded.source) == ("Tromsø", str(tmp_path / "clip.mkv"))
    assert recorded.start == datetime.fromisoformat("2026-05-01T10:00")
    assert (recorded.lines[0].direction(-1), recorded.zones[0].name) == ("inbound", "berth")
    assert (len(recorded.water), len(recorded.ignore), recorded.moored_after_s) == (1, 1, 60)
    assert (len(recorded.calibration.points), live.calibration.bearing_deg) == (4, 200)
    assert (live.is_live, live.key_frames_only, live.timeout_s) == (True, True, 5)
    assert (site.console.token_env, site.console.names) == ("HULLSIGHT_TOKEN", ("harbour.example",))
    assert (site.jsonl[0].path, site.ais.silence_s) == (tmp_path / "events.jsonl", 300)
    assert (site.mqtt[0].topic, site.webhooks[0].secret_env) == ("port/one", "WEBHOOK_SECRET")


def test_every_event_is_as_the_sink_was_told(store, tmp_path):
    told = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    expected = {event["id"]: event for event in told}
    for revision in (event for event in told if event["revises"]):
        passage = {"id": revision["revises"], "kind": "crossed", "revises": None}
        expected[passage["id"]] = revision | passage
    stored = {key: json.loads(json.dumps(store.event(key).to_json())) for key in expected}
    later = {key: [it.pop(name) for name in LATER_FIELDS] for key, it in stored.items()}
    assert stored == expected and len(stored) == 7
    assert {(model, verdict) for model, verdict, *_ in later.values()} == {(None, None)}
    corrected = {event["revises"] for event in told if event["revises"]}
    assert {key for key, (_, _, when, *_) in later.items() if when} == corrected
    assert list(stored[told[0]["id"]]) == list(told[0])


def test_pictures_counts_and_outages_are_kept_and_more_can_be_added(store):
    tug = "9927ebd46ae340f28f65310ff6c80854"
    assert read_image(store.photo(tug))[..., 0].max() > 200
    frame = store.whole_frame(tug)
    assert (read_image(frame.jpeg).shape, frame.boxes[0].label) == ((160, 256, 3), "red")
    hours = traffic(store, EventQuery("2026-05-01T08:00Z", "2026-05-01T10:00Z"), "hour", ["pier"])
    assert [(it.by_label, it.blind_s) for it in hours] == [({"tug": 1}, 300), ({"red": 1}, 0)]
    assert find_outages(store, "pier")[0].cause == "no answer for 10 s"
    assert count_passages(store, EventQuery(corrected=True)).total() == 2

    fields = {"camera": "pier", "place": "fairway", "direction": "up", "label": "red"}
    store.add([Record(Event(kind=EventKind.CROSSED, time_s=START_S + 4000, **fields))])
    assert count_passages(store, EventQuery(label="red")).total() == 2


def schema(path):
    with closing(sqlite3.connect(path)) as connection:
        [version] = connection.execute("PRAGMA user_version").fetchone()
        return version, dict(connection.execute("SELECT name, sql FROM sqlite_schema"))


def test_a_migrated_store_is_like_a_new_one(site, store, tmp_path):
    Store(tmp_path / "new.db", site.time_zone).close()
    assert schema(site.store) == schema(tmp_path / "new.db")


def test_migrations_run_once_in_order_and_a_failed_one_leaves_no_trace(site, tmp_path, monkeypatch):
    known = len(database.MIGRATIONS)
    first, second = tmp_path / "first.sql", tmp_path / "second.sql"
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, first, second])
    first.write_text("CREATE TABLE notes (text);")
    second.write_text("DELETE FROM events; INSERT INTO missing VALUES (1);")
    with pytest.raises(InputError, match="no such table: missing"):
        Store(site.store, site.time_zone)
    assert schema(site.store)[0] == known + 1

    second.write_text("INSERT INTO notes SELECT count(*) FROM events;")
    for _ in range(2):
        with closing(Store(site.store, site.time_zone)) as store:
            assert [tuple(row) for row in store.rows("SELECT * FROM notes")] == [(7,)]
