"""Checking a sample through the API, on a recording and on a live camera."""

import pytest

from hullsight.media.images import read_image
from hullsight.watch.events.periods import iso_time
from hullsight.watch.reloading import edit_camera
from hullsight.watch.store.outages import find_uptime
from tests.support.console import START_S, running_console
from tests.support.rig import LINE, until

NAME = {"camera": "north/1"}


@pytest.fixture
def console(tmp_path):
    with running_console(tmp_path, LINE) as console:
        yield console


def missed(stretch, **changes):
    [(line, directions)] = stretch["lines"].items()
    fields = {"time": iso_time(START_S + 2), "line": line, "direction": directions[0]}
    return NAME | fields | {"label": "Green"} | changes


def test_a_recording_is_checked_and_its_rates_name_the_model(console):
    client = console.client
    assert client.get("/checks/next", params=NAME).status_code == 404  # Not counted yet.
    [passage] = console.play()
    until(lambda: any(it.ended_by for it in find_uptime(console.service.store, "north/1")))
    assert [it["stretches"] for it in client.get("/accuracy").json()] == [0]
    stretch = client.get("/checks/next", params=NAME).json()
    model = console.service.detector.model_id
    assert (stretch["start_s"], stretch["end_s"]) == (START_S, START_S + 9.5)
    assert stretch["model"] == passage.model == model
    assert [it["id"] for it in stretch["passages"]] == [passage.id]
    assert client.get(f"/{stretch['video']}/video").headers["content-type"] == "video/mp4"

    added = client.post("/passages", json=missed(stretch)).json()
    assert (added["label"], added["model"], added["detail"]) == ("green", None, "added by a person")
    # At 2 s, the red boat lies from x = 48 to 88.
    red = read_image(client.get(f"/frames/{added['id']}").content)[50, :, 0] > 200
    assert red[52:84].all() and not red[92:].any()
    wrong = client.patch(f"/passages/{passage.id}", json={"verdict": "counted wrongly"}).json()
    assert wrong["false_alarm"] and wrong["corrected_time"] > wrong["time"]

    done = NAME | {"start_s": START_S, "end_s": START_S + 9.5, "model": model, "light": "night"}
    assert client.post("/checks", json=done | {"model": "other"}).status_code == 409
    assert [client.post("/checks", json=done).status_code for _ in "12"] == [204, 409]
    assert "has been checked" in client.get("/checks/next", params=NAME).json()["detail"]
    all_, day, night, *_ = client.get("/accuracy", params=NAME).json()
    assert (all_["model"], day["stretches"], night["stretches"]) == (model, 0, 1)
    assert all_["missed"] == all_["false"]
    assert all_["missed"] == {
        "errors": 1,
        "of": 1,
        "rate": 1,
        "low": pytest.approx(0.025),
        "high": 1,
    }

    report = client.get("/report?month=2026-05")
    assert (
        "1 of 1: 100%" in report.text and "May 2026.html" in report.headers["content-disposition"]
    )
    assert client.get("/report?month=May").status_code == 422


def test_a_slip_adds_and_changes_nothing(console):
    [passage] = console.play()
    stretch = console.client.get("/checks/next", params=NAME).json()
    for change, cause in [
        ({"camera": "south"}, "no camera"),
        ({"line": "other"}, "no line"),
        ({"direction": "up"}, "Vessels cross"),
        ({"time": "2026-05-02T10:00"}, "Check the date"),
        ({"time": "noon"}, "noon"),
        ({"label": " "}, "label"),
        ({"clip": "none"}, "no clip"),
    ]:
        answer = console.client.post("/passages", json=missed(stretch, **change))
        assert answer.status_code == 422 and cause in answer.json()["detail"]
    for change in {"verdict": "replaced"}, {"verdict": "not a vessel", "false_alarm": False}:
        assert console.client.patch(f"/passages/{passage.id}", json=change).status_code == 422
    assert console.client.get("/passages").json()["passages"] == [
        passage.to_json() | {"box": list(passage.box)}
    ]


def test_recordings_are_not_checked_against_a_line_that_did_not_count_them(console):
    console.play()
    edit_camera(
        console.service, "north/1", {"lines": [{"name": "new", "points": [[0.1, 0], [0.1, 1]]}]}
    )
    answer = console.client.get("/checks/next", params=NAME)
    assert answer.status_code == 409 and "have changed" in answer.json()["detail"]
