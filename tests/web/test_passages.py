import csv
import time
from base64 import b64decode
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hullsight.core.errors import InputError
from hullsight.media.images import read_image
from hullsight.watch.events.event import (
    AisStatus,
    Event,
    EventKind,
    Identity,
    Record,
    UptimeSpan,
)
from hullsight.watch.events.periods import iso_time
from tests.support.console import CAMERA, START_S, running_console
from tests.support.rig import LINE, stored, until

DAY_BEFORE_S = START_S - 86_400
SUM = Identity(AisStatus.MATCHED, 257_000_001, "=SUM(A1)", speed_kn=11.400000000000002)


def passage(name, minutes, label="red", **more):
    return Event(
        id=name, kind=EventKind.CROSSED, time_s=DAY_BEFORE_S + 60 * minutes, camera="north/1",
        place="mouth", direction="in", label=label, detected_label=label, track=name, **more,
    )  # fmt: skip


@pytest.fixture
def console(tmp_path):
    with running_console(tmp_path, LINE) as console:
        yield console


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """On 30 April the camera saw from 10:00 to 12:15 Oslo time, and no vessel after 11:00."""
    with running_console(tmp_path_factory.mktemp("site"), LINE) as console:
        passages = [passage("a", 1), passage("b", 2, "green"), passage("c", 3, identity=SUM)]
        seen = UptimeSpan("north/1", DAY_BEFORE_S, DAY_BEFORE_S + 8100, "lost")
        console.service.store.add(
            map(Record, [*passages, passage("d", 4, false_alarm=True)]), [seen]
        )
        yield console.client


@pytest.mark.parametrize(
    ("query", "ids"),
    [("", "cba"), ("label=green", "b"), ("mmsi=257000001", "c"), ("name=%3Dsum(a1)", "c"),
     ("ais=matched", "c"), ("false_alarms=true", "d"), ("corrected=true", "d"), ("line=other", ""),
     ("name=sum", ""), ("name_part=sum", "c"), ("name_part=%25", ""),
     ("since=&camera=&label=", "cba"), ("until=2026-04-30T10:02&after=c", "a"),
     ("since=2026-04-30T10:02&until=2026-04-30T08:03Z", "b")],
)  # fmt: skip
def test_filters(client, query, ids):
    page = client.get(f"/passages?{query}").json()
    assert ("".join(it["id"] for it in page["passages"]), page["total"]) == (ids, len(ids))


def test_pages_end(client):
    first = client.get("/passages?limit=2").json()
    last = client.get(f"/passages?limit=1&after={first['next']}").json()
    assert ([it["id"] for it in last["passages"]], last["total"], last["next"]) == (["a"], 3, None)


@pytest.mark.parametrize(
    ("path", "named"),
    [("/passages?lable=red", "lable"), ("/passages?since=May", "May"),
     ("/passages?limit=0", "limit"), (f"/passages?mmsi={10**30}", "mmsi"),
     ("/passages.csv?since=2026-05-02&until=2026-05-01", "later"),
     ("/traffic?since=1999-01-01", "shorter"), ("/events?lable=red", "lable")],
)  # fmt: skip
def test_a_wrong_question_is_refused_by_name(client, path, named):
    response = client.get(path)
    assert response.status_code == 422 and named in response.json()["detail"]


def test_the_csv_keeps_a_name_as_text(client):
    rows = list(csv.DictReader(client.get("/passages.csv?label=red").text.splitlines()))
    assert [(row["id"], row["name"]) for row in rows] == [("a", ""), ("c", "'=SUM(A1)")]
    assert client.get("/passages.csv?excel=true").content.startswith(b"\xef\xbb\xbftime,")


def test_the_csv_has_both_times_and_plain_speeds(client):
    [row] = csv.DictReader(client.get("/passages.csv?name_part=sum").text.splitlines())
    assert (row["time"], row["local_time"]) == ("2026-04-30T08:03:00.000Z", "2026-04-30 10:03:00")
    assert row["speed_kn"] == "11.4"


def test_a_blind_camera_without_passages_is_offered_and_has_its_own_blind_time(console):
    spans = [UptimeSpan(name, DAY_BEFORE_S, DAY_BEFORE_S + seen_s, "lost")
             for name, seen_s in [("north/1", 3600), ("south", 600)]]  # fmt: skip
    back = UptimeSpan("south", DAY_BEFORE_S + 7200, DAY_BEFORE_S + 7300)
    console.service.store.add([Record(passage("a", 1))], [*spans, back])
    choices = console.client.get("/choices").json()
    assert choices["camera"] == ["north/1", "south"]
    assert choices["first_day"] == "2026-04-29T22:00:00.000Z"
    [bar] = console.client.get("/traffic?since=2026-04-30T10:00&until=2026-04-30T11:00").json()
    assert bar["blind_by_camera"] == {"north/1": 0, "south": 3000}


def test_a_type_that_a_person_named_can_be_spelt_anew_and_keeps_one_spelling(console):
    def labels_after(name, label):
        console.client.patch(f"/passages/{name}", json={"label": label})
        return [console.service.store.event(it).label for it in "abc"]

    console.service.store.add(
        map(Record, [passage("a", 1), passage("b", 2), passage("c", 3, "ex")])
    )
    assert labels_after("a", "Red") == labels_after("c", "Ex") == ["red", "red", "ex"]
    labels_after("a", "pilot")
    assert labels_after("b", "PILOT") == ["pilot", "pilot", "ex"]
    assert labels_after("b", "Pilot") == ["Pilot", "Pilot", "ex"]


def test_events_are_filtered_and_paged_and_a_correction_is_listed_when_it_was_made(console):
    def listed(query):
        return console.client.get(f"/events?{query}").json()

    moorings = [replace(passage(name, 5), kind=EventKind.MOORED) for name in "xyz"]
    console.service.store.add(map(Record, [passage("a", 1), *moorings]))
    before = iso_time(time.time())
    for is_false in (True, False):
        console.client.patch("/passages/a", json={"false_alarm": is_false})
    undone, marked, last = listed("limit=3")
    assert (undone["false_alarm"], marked["false_alarm"], last["id"]) == (False, True, "z")
    assert undone["time"] == "2026-04-30T08:01:00.000Z" and undone["listed_time"] >= before
    assert [it["id"] for it in listed(f"after={marked['id']}&limit=2")] == ["z", "y"]
    assert [it["id"] for it in listed("kind=moored&after=z")] == ["y", "x"]
    assert listed(f"since={before}") == listed("kind=revised") == [undone, marked]


def test_traffic_tells_blind_from_quiet(client):
    bars = client.get("/traffic?since=2026-04-30T10:00&until=2026-04-30T14:00").json()
    assert [(it["count"], it["blind_s"]) for it in bars] == [(3, 0), (0, 0), (0, 2700), (0, 3600)]
    assert (bars[0]["start"], bars[0]["by_label"]) == (
        "2026-04-30T08:00:00.000Z",
        {"red": 2, "green": 1},
    )


def test_the_view_and_the_metrics_follow_the_camera(console):
    console.play()
    view = console.client.get(f"{CAMERA}/view?side=160").json()
    assert read_image(b64decode(view["jpeg_base64"])).shape == (100, 160, 3)
    boxes = {track["label"]: track["xyxy"] for track in view["tracks"]}
    assert boxes["red"] == pytest.approx([198, 40, 238, 60], abs=3)
    [camera] = console.client.get("/cameras").json()["cameras"]
    assert (camera["state"], camera["frame_time"]) == ("finished", "2026-05-01T08:00:09.500Z")
    families = text_string_to_metric_families(console.client.get("/metrics").text)
    values = {(it.name, *it.labels.values()): it.value for each in families for it in each.samples}
    assert values["hullsight_events_total", "north/1", "crossed"] == 1
    assert values["hullsight_camera_frames_detected_total", "north/1"] == 20
    assert console.client.get("/cameras/south/view").status_code == 404


def test_corrections(console):
    def correct(name, **change):
        return console.client.patch(f"/passages/{name}", json=change)

    console.service.store.add([Record(passage("a", 1)), Record(passage("b", 2))])
    assert correct("a", label=" GREEN ").json()["label"] == "green"
    assert correct("b", false_alarm=True).json()["false_alarm"]
    assert [it["id"] for it in console.client.get("/passages").json()["passages"]] == ["a"]
    assert [it["revises"] for it in console.client.get("/events").json()] == ["b", "a"]
    assert [it["revises"] for it in console.client.get("/events?label=green").json()] == ["a"]
    refused = [
        correct("a"),
        correct("a", label=" "),
        correct("a", label="x\ny"),
        correct("z", label="x"),
    ]
    assert [it.status_code for it in refused] == [422, 422, 422, 404]


def test_a_full_disk_is_named_by_the_api(console):
    store = console.service.store
    store.add(Record(passage(str(number), 1)) for number in range(40))
    with store.writing() as connection:
        connection.execute("PRAGMA max_page_count = 1")
    answers = (console.client.patch(f"/passages/{n}", json={"label": "x" * 80}) for n in range(40))
    refused = next(answer for answer in answers if answer.status_code != 200)
    assert refused.status_code == 503 and "Make room" in refused.json()["detail"]
    with store.writing() as connection:
        connection.execute("PRAGMA max_page_count = 100000")


def test_a_damaged_page_is_named_by_the_api_and_in_the_health(console):
    store = console.service.store
    console.play()
    [(page,)] = store.rows("SELECT rootpage FROM sqlite_schema WHERE name = 'tallies'")
    with store.path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\x55" * 4096)
    for path in ("/passages", "/passages.csv", "/healthz"):
        answer = console.client.get(path)
        assert answer.status_code == 503 and "Restore a backup" in answer.text


def test_a_store_deleted_while_running_takes_later_passages_and_fails_the_run(tmp_path):
    sink = '[[jsonl]]\npath = "events.jsonl"\n'
    with (
        pytest.raises(InputError, match="deleted or replaced"),
        running_console(tmp_path, LINE + sink) as console,
    ):
        console.service.store.add(Record(passage(name, 1)) for name in "ab")
        until(lambda: console.service.sink_workers[0].status.delivered == 2)
        (tmp_path / "passages.db").unlink()
        [later] = console.play()
        health = console.client.get("/healthz")
    assert health.status_code == 503 and "deleted or replaced" in health.text
    assert stored(tmp_path)[0] == [later] and later.id in (tmp_path / "events.jsonl").read_text()
