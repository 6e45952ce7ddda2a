"""From labelling, through training and switching, to a better count, in headless Chromium."""

import json
import re
import subprocess
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from hullsight.watch.retraining import trainings
from hullsight.watch.teaching.frames import find_frame
from tests.support.console import START_S
from tests.support.rig import needs
from tests.support.teaching_site import (
    CROSSINGS_S,
    check_last_raft,
    counted,
    label_rafts,
    running_site,
    write_raft_site,
)
from tests.web.test_page import browser, page, press  # noqa: F401

# ruff: noqa: F811
pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800), needs("chromium")]
RELEASE = "61420f0"
LINES = 0.35, 0.5, 0.65, 0.8


@pytest.fixture(autouse=True)
def at_full_priority(monkeypatch):
    """Or the other tests would starve the training."""
    monkeypatch.setattr(trainings, "NICENESS", 0)


def train(page, steps):
    page.get_by_label("Length").evaluate(
        "(it, steps) => it.selectedOptions[0].value = steps", steps
    )
    press(page, "Train")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_be_hidden(timeout=1_800_000)
    expect(page.locator(".trainings")).to_contain_text("The new model makes fewer errors")


def switch(page):
    press(page, "Use this model")
    expect(page.locator(".trainings .badge")).to_have_text("In use", timeout=120_000)


def test_a_generated_camera_is_taught_and_can_go_back(page, tmp_path):
    with running_site(write_raft_site(tmp_path)) as (service, client):
        assert not counted(service)
        page.goto(f"{client.base_url}/#/teach")
        expect(page.locator(".train")).to_contain_text("Label 5 more")
        label_rafts(service)
        check_last_raft(service)
        train(page, 60)
        missed = page.get_by_role("row", name="Missed, of 1 passage").get_by_role("cell")
        expect(missed).to_have_text(["1", "0"])
        assert not counted(service)

        switch(page)
        times_s = [passage.time_s - START_S for passage in counted(service)]
        assert times_s == pytest.approx(CROSSINGS_S, abs=2)
        press(page, "Go back to the site's model")
        expect(page.get_by_role("button", name="Use this model")).to_be_visible(timeout=120_000)
        assert not counted(service)


def write_town_site(folder, clips):
    """With the first release's weights, since today's have learned from this camera."""
    for name in "fast.onnx", "fast.safetensors":
        command = ["git", "show", f"{RELEASE}:src/hullsight/weights/{name}"]
        shown = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True)
        if shown.returncode:
            pytest.skip(f"this copy lacks the history, with the weights of {RELEASE}")
        (folder / name).write_bytes(shown.stdout)
    (folder / "town").mkdir()
    for clip in clips:
        (folder / "town" / f"2017{clip.name.removeprefix('town-')}").symlink_to(clip)
    lines = [f'[[cameras.lines]]\nname = "{x}"\npoints = [[{x}, 0], [{x}, 1]]\n' for x in LINES]
    camera = '[[cameras]]\nname = "town"\nsource = "town"\nname_format = "%Y%m%d-%H%M%S"\n'
    (path := folder / "site.toml").write_text(
        f'model = "fast.onnx"\nconsole.port = 0\n{camera}{"".join(lines)}'
    )
    return path


def start_of(clip):
    return (
        datetime.strptime(f"2017{clip.stem}", "%Ytown-%m%d-%H%M%S").replace(tzinfo=UTC).timestamp()
    )


def true_boxes(clip, time_s):
    tracks = json.loads(clip.with_suffix(".json").read_text())["tracks"]
    rows = (row for track in tracks for row in track["boxes"])
    return [box for at_s, *box in rows if abs(start_of(clip) + at_s - time_s) < 0.5]


def draw_only(page, boxes):
    """Replace the model's boxes with these, which are in shares of the picture."""
    while (delete := page.get_by_role("button", name="Delete box 1", exact=True)).count():
        delete.click()
    page.locator(".board").scroll_into_view_if_needed()
    x, y, width, height = map(
        page.locator(".sheet").bounding_box().get, ["x", "y", "width", "height"]
    )
    for box in boxes:
        start, end = np.clip(box, 0.001, 0.999).reshape(2, 2) * (width, height) + (x, y)
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=2)
        page.mouse.up()
    expect(page.locator(".board .box")).to_have_count(len(boxes))


def test_a_real_camera_counts_better_once_it_is_taught(page, tmp_path, real_data):
    """The count includes the clips that are labelled, so this tests the loop and not accuracy."""
    names = "0103-143359", "0104-090813", "0104-161812", "0104-152507"
    *taught, _ = clips = [real_data / f"clips/town-{name}.mp4" for name in names]

    def crossings():
        return [(float(passage.place), passage.direction) for passage in counted(service)]

    with running_site(write_town_site(tmp_path, clips)) as (service, client):
        before = crossings()
        page.goto(f"{client.base_url}/#/teach")
        expect(page.locator(".board")).to_be_visible()
        while page.locator(".board").count():
            frame = find_frame(service.store, page.evaluate("location.hash").split("frame=")[1])
            if boxes := [box for clip in taught for box in true_boxes(clip, frame.time_s)]:
                draw_only(page, boxes)
            press(page, "Mark complete" if boxes else "Discard")
            expect(page).not_to_have_url(re.compile(frame.id))
        train(page, 150)
        switch(page)
        after = crossings()

    true = Counter({(x, "left"): ships for x, ships in zip(LINES, (2, 4, 4, 4), strict=True)})
    assert not Counter(after) - true
    assert len(after) > len(before)
