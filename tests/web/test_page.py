"""The page, in headless Chromium."""

import csv
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from hullsight.datasets.read.load import load_dataset
from hullsight.inference.options import DetectorOptions
from hullsight.watch.events.event import AisStatus, Event, EventKind, Identity, Record
from hullsight.watch.site.load import load_site
from hullsight.watch.tables import ListenSettings
from hullsight.web.app import detector_app
from hullsight.web.server import open_port
from tests.support.console import LANDMARKS, START_S, TOKEN, chromium, running_console
from tests.support.graphs import our_model, picture
from tests.support.rig import LINE, needs

pytestmark = [pytest.mark.slow, needs("chromium")]
expect.set_options(timeout=20_000)
MARKUP = '<img src=x onerror="alert(1)">'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """The test fails if a script fails, or breaks the page's policy."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
        yield page
    assert not faults


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def on_picture(page, x, y):
    expect(page.locator(".stage:not(.waiting)")).to_be_visible()
    place = page.locator(".stage").bounding_box()
    return place["x"] + x * place["width"], place["y"] + y * place["height"]


def draw(page, tool, *points):
    press(page, tool)
    for point in points:
        page.mouse.click(*on_picture(page, *point))


def drag(page, start, end):
    page.mouse.move(*on_picture(page, *start))
    page.mouse.down()
    page.mouse.move(*on_picture(page, *end))
    page.mouse.up()


def download(page, name):
    with page.expect_download() as started:
        page.get_by_text(name).click()
    return started.value.path()


def test_draw_a_line_see_a_vessel_counted_correct_its_type_and_export_it(page, tmp_path):
    with running_console(tmp_path) as console:
        page.goto(console.url)
        expect(page.get_by_text("No passages yet")).to_be_visible()
        page.get_by_role("link", name="Draw").click()
        draw(page, "Line", (0.5, 0.1), (0.5, 0.9))
        page.get_by_label("Name").fill("entrance")
        page.get_by_label("Going right").fill("inbound")
        press(page, "Save")
        expect(page.locator(".cameras .tag")).to_have_text("entrance")

        console.play()
        expect(page.locator(".latest")).to_contain_text("red · inbound")
        expect(page.locator(".box")).to_have_count(2)
        page.get_by_role("link", name="See all").click()
        expect(page.get_by_role("heading", name="1 passage")).to_be_visible()
        expect(page.locator(".column .bar")).to_have_count(1)
        page.get_by_role("button", name="Open the passage of 10:00:0").click()
        page.get_by_role("dialog").get_by_label("Type").fill("tug")
        press(page, "Save type")
        expect(page.locator("tbody tr")).to_contain_text("tug Corrected")
        [row] = csv.DictReader(download(page, "Download CSV").read_text("utf-8-sig").splitlines())
        ZipFile(download(page, "Export corrections")).extractall(tmp_path)

        page.locator("tbody tr").click()
        press(page, "Not a vessel")
        expect(page.get_by_role("heading", name="0 passages")).to_be_visible()
        page.get_by_label("Show").select_option("False alarms")
        expect(page.locator("tbody tr")).to_contain_text("False alarm")
    expect(page.locator("#health")).to_have_text("No contact")

    assert (row["label"], row["detected_label"], row["direction"]) == ("tug", "red", "inbound")
    dataset = load_dataset(tmp_path / "corrections")
    [sample] = dataset.samples()
    boxes = dict(zip((dataset.classes[it] for it in sample.class_ids), sample.xyxy, strict=True))
    assert "green" not in boxes and sample.ignores(np.array([[20.0, 100, 60, 120]]))  # Unconfirmed.
    assert boxes["tug"][[1, 3]] == pytest.approx([40, 60], abs=3)
    text = (tmp_path / "site.toml").read_text()
    assert "# On the mole." in text and text.endswith('"inbound"}\n\n# The end.\n')


def crossing(time_s, label="red"):
    return Record(Event(
        kind=EventKind.CROSSED, time_s=time_s, camera="north/1", place="mouth", direction="in",
        label=label, detected_label=label,
    ))  # fmt: skip


def test_the_log_keeps_its_filters_and_pages_and_charts_all_of_its_time(page, tmp_path):
    repeated_s = 1_761_440_400  # 2025-10-26T01:00Z, when Oslo's clocks go back.
    with running_console(tmp_path) as console:
        old = [crossing(at, "green") for at in (START_S - 500 * 86_400, repeated_s - 1, repeated_s)]
        console.service.store.add([*old, *(crossing(START_S - n) for n in range(1, 52))])
        page.goto(f"{console.url}/#/passages")
        press(page, "Older")
        expect(page.locator("tbody tr")).to_have_count(1)
        page.locator("tbody button").click()
        press(page, "Not a vessel")
        expect(page.locator("tbody tr")).to_have_count(50)
        expect(page.locator("tbody button").first).to_be_focused()

        page.get_by_label("Time").select_option("All time")
        page.get_by_label("Type").select_option("green")
        assert len(download(page, "Download CSV").read_text().splitlines()) == 1 + 3
        page.get_by_role("link", name="events").click()
        expect(page.locator("tbody tr")).to_have_count(1)  # The passages stay until it has loaded.
        expect(page.locator("tbody tr")).to_contain_text("passed 1 May 2026, 09:59:09")
        page.get_by_label("Event").first.select_option("moored")
        expect(page.get_by_text("No events match")).to_be_visible()
        page.go_back()
        page.reload()
        expect(page.locator("tbody tr")).to_contain_text(["02:00:00 CET", "02:59:59 CEST", "2024"])
        expect(page.locator(".legend")).to_contain_text("in3")

        page.goto(f"{console.url}/#/passages?span=Choose+dates&from=2998-01-01&to=2998-01-01")
        expect(page.locator(".column.future")).to_have_count(24)
        page.locator(".columns").press("Home")
        expect(page.locator(".readout")).to_have_text("1 Jan, 00:00\N{EN DASH}01:00: still to come")


def test_zones_masks_and_calibration_points(page, tmp_path):
    typed = ["59.900898, 10.699464", "59°54'03.2\"N 10°42'01.93\"E", "N 59 54,2154 E 010 41,8928"]
    with running_console(tmp_path) as console:
        page.goto(f"{console.url}/#/live/north%2F1")
        draw(page, "Zone", (0.1, 0.7), (0.3, 0.7), (0.3, 0.9), (0.1, 0.7))
        drag(page, (0.3, 0.9), (0.4, 0.8))
        draw(page, "Ignore", (0.8, 0.1), (0.9, 0.1), (0.9, 0.2))
        press(page, "Finish")
        expect(page.locator(".tag.ignore")).to_have_text("Ignore 1")
        press(page, "Calibration point")
        for mark, text in zip(LANDMARKS, [*typed, "59,9 10,7"], strict=True):
            page.mouse.click(*on_picture(page, mark["x"], mark["y"]))
            page.get_by_label("Latitude, longitude").last.fill(text)
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("point 4")
        page.get_by_label("Latitude, longitude").last.fill("59.90359 10.701787")
        press(page, "Save")
        expect(page.locator("#toast")).to_contain_text("Saved")
    [camera] = load_site(tmp_path / "site.toml").cameras
    assert sum(camera.zones[0].points, ()) == pytest.approx(
        (0.1, 0.7, 0.3, 0.7, 0.4, 0.8), abs=0.005
    )
    assert len(camera.ignore[0]) == 3
    for saved, mark in zip(camera.calibration.points, LANDMARKS, strict=True):
        assert (saved.x, saved.y) == pytest.approx((mark["x"], mark["y"]), abs=0.005)
        place = mark["latitude"], mark["longitude"]
        assert (saved.latitude, saved.longitude) == pytest.approx(place, abs=2e-5)


def test_a_line_that_is_dragged_level_keeps_its_sides_and_no_shape_is_lost_unsaid(page, tmp_path):
    with running_console(tmp_path) as console:
        page.goto(f"{console.url}/#/live/north%2F1")
        draw(page, "Line", (0.5, 0.5), (0.5, 0.9))
        page.get_by_label("Going right").fill("in")
        expect(page.locator(".way")).to_have_text(["← left", "→ in"])
        drag(page, (0.5, 0.9), (0.9, 0.5))  # Its right side is turned upwards.
        expect(page.locator(".way")).to_have_text(["↑ in", "↓ down"])
        draw(page, "Zone", (0.1, 0.7), (0.3, 0.7))
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("unfinished Zone")
        press(page, "Water")
        expect(page.locator("#toast")).to_contain_text("was dropped")
        expect(page.get_by_role("button", name="Water")).to_be_focused()
        press(page, "Save")
        expect(page.locator(".tracks")).to_be_visible()

        blind = console.client.get("/cameras").json()
        blind["cameras"][0]["state"] = "blind"
        console.play()
        expect(page.locator(".tracks")).to_contain_text("red")
        page.route("**/cameras", lambda route: route.fulfill(json=blind))
        expect(page.locator(".tracks")).to_have_text("Vessels may pass unseen")
    [line] = load_site(tmp_path / "site.toml").cameras[0].lines
    assert line.directions.model_dump(exclude_none=True) == {"up": "in"}


def test_signing_in_names_as_text_and_a_photo(page, tmp_path, monkeypatch):
    monkeypatch.setenv("CONSOLE_TOKEN", TOKEN)
    Image.fromarray(picture(red=(64, 40, 128, 80))).save(tmp_path / "boat.tiff")
    with running_console(tmp_path, console=', token_env = "CONSOLE_TOKEN"') as console:
        named = Identity(AisStatus.MATCHED, 2_570_001, MARKUP)
        passage = Event(
            kind=EventKind.CROSSED, time_s=START_S, camera="north/1", place="mouth", direction="in",
            label=MARKUP, detected_label=MARKUP, identity=named,
        )  # fmt: skip
        console.service.store.add([Record(passage)])
        page.goto(f"{console.url}/#/passages")
        for wrong in ("a wrong one", "токен"):
            page.reload()
            page.get_by_label("Token").fill(wrong)
            press(page, "Sign in")
            expect(page.get_by_role("alert")).to_contain_text("not this console's token")
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Sign in")
        expect(page.locator("tbody b")).to_have_text([MARKUP, MARKUP])
        expect(page.locator("tbody")).to_contain_text("MMSI 002570001")

        page.get_by_role("link", name="detect").click()
        page.locator("input[type=file]").set_input_files(tmp_path / "boat.tiff")
        expect(page.locator(".box")).to_have_text("red 100%")
        box = page.locator(".box").bounding_box()
        assert (box["x"], box["y"]) == pytest.approx(on_picture(page, 0.25, 0.25), abs=2)
        expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 256)
        press(page, "Sign out")
        expect(page.get_by_label("Token")).to_be_visible()


def test_serve_names_a_dropped_folder_and_asks_again_for_a_lost_token(page, tmp_path, monkeypatch):
    monkeypatch.setenv("CONSOLE_TOKEN", TOKEN)
    app = detector_app(DetectorOptions(model=our_model(tmp_path / "colours.onnx")))
    Image.fromarray(picture()).save(tmp_path / "water.png")
    settings = ListenSettings(port=0, token_env="CONSOLE_TOKEN")
    with open_port(settings) as port, port.serving(app) as url:
        page.goto(url)
        page.get_by_label("Token").fill(TOKEN)
        press(page, "Sign in")
        expect(page.get_by_text("Drop a photo here")).to_be_visible()
        devtools = page.context.new_cdp_session(page)
        folder = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            event = {"type": step, "x": 300, "y": 300, "data": folder}
            devtools.send("Input.dispatchDragEvent", event)
        expect(page.get_by_role("alert")).to_contain_text("is a folder")
        page.context.clear_cookies()
        page.locator("input[type=file]").set_input_files(tmp_path / "water.png")
        expect(page.get_by_label("Token")).to_be_visible()


def test_another_site_in_the_browser_can_neither_read_nor_change(page, tmp_path):
    attempts = """async ([url, id]) => [
        await fetch(`${url}/passages`).then(() => "read", () => "refused"),
        await fetch(`${url}/passages/${id}`, { method: "PATCH", body: '{"false_alarm": true}',
            headers: { "Content-Type": "application/json" } })
            .then(() => "changed", () => "refused"),
        await Object.assign(new Image(), { src: `${url}/photos/${id}` }).decode()
            .then(() => "shown", () => "refused"),
    ]"""
    (tmp_path / "other").mkdir()
    with running_console(tmp_path, LINE) as console, other_site(tmp_path / "other") as other:
        [passage] = console.play()
        page.goto(other)
        assert page.evaluate(attempts, [console.url, passage.id]) == ["refused"] * 3
        assert not console.service.store.event(passage.id).false_alarm
        page.goto(console.url)
        assert page.evaluate(attempts, [console.url, passage.id]) == ["read", "changed", "shown"]


@contextmanager
def other_site(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_moved_view_is_shown_until_its_shapes_are_saved(page, tmp_path):
    with running_console(tmp_path, LINE) as console:
        page.goto(console.url)
        console.service.cameras["north/1"].counter.moved_s = START_S
        expect(page.locator(".warning")).to_contain_text("The view moved on 1 May 2026, 10:00:00")
        page.get_by_role("link", name="Draw").click()
        press(page, "Save")
        expect(page.locator(".cameras .tag")).to_have_text("mouth")
        expect(page.locator(".warning")).to_have_text("")
