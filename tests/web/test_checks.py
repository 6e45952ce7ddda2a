"""Checking a sample through the API and the page, on a recording and on a live camera."""

from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from hullsight.media.images import read_image
from hullsight.watch.checking import sampler, sampling
from hullsight.watch.events.periods import iso_time
from hullsight.watch.reloading import edit_camera, edit_site
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.outages import find_uptime
from hullsight.web.app import console_app
from hullsight.web.server import open_port
from tests.support import rig
from tests.support.console import START_S, running_console
from tests.support.rig import LINE, needs, until
from tests.web.test_page import browser, download, page, press  # noqa: F401

NAME = {"camera": "north/1"}


@pytest.fixture
def console(tmp_path):
    with running_console(tmp_path, LINE) as console:
        yield console


def missed(stretch, **changes):
    [(line, directions)] = stretch["lines"].items()
    fields = {"time": iso_time(START_S + 2), "line": line, "direction": min(directions)}
    return NAME | fields | {"label": "Green"} | changes


def check(client, stretch):
    keys = "camera", "start_s", "end_s", "model", "settings", "light"
    client.post("/checks", json={key: stretch[key] for key in keys}).raise_for_status()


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
    done["settings"] = stretch["settings"]
    for key in "model", "settings":
        assert client.post("/checks", json=done | {key: "other"}).status_code == 409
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


def test_checks_from_before_and_after_a_new_threshold_are_rated_apart(console):
    client, service = console.client, console.service
    console.play()
    for conf in None, 0.8:
        edit_camera(service, "north/1", {"conf": conf})
        service.wait()
        service.event_writer.flush()
        check(client, client.get("/checks/next", params=NAME).json())
        client.post("/passages", json=missed(client.get("/checks/cameras").json()["north/1"]))
    overall = [it for it in client.get("/accuracy").json() if not (it["light"] or it["label"])]
    assert [(it["settings"].split(",")[0], it["missed"]["errors"]) for it in overall] == [
        ("conf 0.85", 1),
        ("conf 0.8", 2),
    ]


@needs("mediamtx", "ffmpeg")
def test_a_live_camera_keeps_stretches_whatever_passes_and_within_its_budget(tmp_path, monkeypatch):
    monkeypatch.setenv("CAMERA_PASSWORD", rig.PASSWORD)
    for module, name, seconds in (
        (sampling, "STRETCH_S", 4),
        (sampling, "MARGIN_S", 1),
        (sampler, "SETTLED_S", 0),
    ):
        monkeypatch.setattr(module, name, seconds)
    with closing(rig.mediamtx(tmp_path)) as server, closing(rig.BoatCamera(server, "north")):
        text = (
            f"console.port = 0\nchecks.minutes_per_day = 1440\n{rig.camera_table(server, 'north')}"
        )
        site = load_site(path := rig.write_site(tmp_path, text))
        with (
            running_service(site, path, open_detector(site)) as service,
            open_port(site.console) as port,
            port.serving(console_app(service)) as url,
            httpx.Client(base_url=url, trust_env=False, timeout=30) as client,
        ):
            stretch = until(
                lambda: (it := client.get("/checks/next?camera=north")).is_success and it.json()
            )
            clip = client.get(f"/{stretch['video']}").json()
            assert stretch["video"].startswith("clips/") and not stretch["passages"]
            assert clip["start_s"] <= stretch["start_s"] < stretch["end_s"] <= clip["end_s"]

            middle = iso_time((stretch["start_s"] + stretch["end_s"]) / 2)
            seen = missed(stretch, camera="north", time=middle, clip=stretch["video"][6:])
            added = client.post("/passages", json=seen).json()
            assert read_image(client.get(f"/frames/{added['id']}").content).shape == (160, 256, 3)
            check(client, stretch)
            overall = client.get("/accuracy").json()[0]
            assert (overall["model"], overall["missed"]["errors"]) == (service.detector.model_id, 1)

            edit_site(
                service, lambda text: text.replace("checks.", "checks.max_gb = 1e-9\nchecks.")
            )
            until(lambda: client.get(f"/{stretch['video']}").status_code == 404)


@pytest.mark.slow
@needs("chromium")
def test_a_stretch_is_watched_judged_and_reported_in_the_page(page, console):  # noqa: F811
    [passage] = console.play()
    until(lambda: any(it.ended_by for it in find_uptime(console.service.store, "north/1")))
    page.add_init_script("HTMLMediaElement.prototype.play = async () => {}")  # The test seeks.
    page.goto(f"{console.url}/#/check")
    expect(page.get_by_text("Not checked")).to_be_visible()
    page.wait_for_function("() => document.querySelector('video')?.readyState")
    bar = page.get_by_label("Time in the clip")

    def go_to(second):
        bar.evaluate("(it, at) => (it.value = at) && it.oninput()", START_S + second)

    press(page, "Save and next")
    expect(page.get_by_text("Watch it to the end first")).to_be_visible()
    go_to(5)
    expect(page.locator(".flash")).to_have_text(f"Counted: red, {passage.direction}")
    go_to(1)
    page.locator("form.inline").get_by_label("Type").fill("kayak")
    press(page, "Add missed passage")
    expect(page.locator(".judged li").first).to_contain_text("10:00:01")
    go_to(9.4)
    press(page, "Save and next")
    expect(page.get_by_text("Judge each passage first")).to_be_visible()
    press(page, "Right")
    expect(page.get_by_role("button", name="Right", pressed=True)).to_be_visible()
    page.get_by_label("Light").select_option("Night")
    press(page, "Save and next")
    expect(page.get_by_role("row", name="Night")).to_contain_text("50% (")
    expect(page.get_by_role("row", name="kayak")).to_contain_text("1 of 1")

    page.goto(f"{console.url}/#/passages?span=All+time")
    press(page, "Add a missed passage")
    page.get_by_label("Time (Europe/Oslo)").fill("2026-05-01T10:00:08")
    expect(page.locator("dialog .stamp")).to_contain_text("10:00:08")
    press(page, "Add missed passage")
    expect(page.locator("tbody tr").first).to_contain_text("10:00:08 1 May 2026vessel Added")
    press(page, "Report")
    page.get_by_label("Period").select_option("May 2026")
    assert "2 of 3: 67%" in download(page, "Download report").read_text()
