"""The cameras view and the read-only token, in headless Chromium."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from hullsight.watch.site.first_start import write_first_site
from hullsight.watch.site.load import load_site
from tests.support.console import TOKEN, running_console
from tests.support.fed_site import polled_camera
from tests.support.rig import LINE, PASSWORD, USER, Watch, needs
from tests.web.test_page import browser, draw, page, press  # noqa: F401
from tests.web.test_read_token import READ_TOKEN, TOKENS
from tests.web.test_teach_page import offer_frames

pytestmark = [pytest.mark.slow, needs("chromium")]


def test_a_first_camera_is_tested_added_drawn_on_changed_and_removed(page, tmp_path):  # noqa: F811
    write_first_site(path := tmp_path / "site.toml")
    path.write_text(path.read_text() + "console.port = 0\n")
    with polled_camera() as (address, _), closing(Watch(path)) as watch:
        page.goto(re.search(r"console is at (\S+)", watch.log)[1])
        page.get_by_label("Name", exact=True).fill("north <mole>")
        page.get_by_label("Address").fill(address)
        page.get_by_label("User name").fill(USER)
        page.get_by_label("Password").fill("wrong")
        press(page, "Test")
        expect(page.get_by_role("alert")).to_contain_text("refused the user name or the password")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Test")
        expect(page.get_by_text("The camera answers, at 640")).to_be_visible()
        press(page, "Add and draw a line")
        draw(page, "Line", (0.5, 0.2), (0.5, 0.9))
        press(page, "Save")
        expect(page.get_by_role("link", name="Draw")).to_be_visible()

        page.get_by_role("link", name="cameras").click()
        press(page, "Change north <mole>")
        expect(page.get_by_label("Password")).to_have_value("")
        page.get_by_label("Smallest vessel").fill("24")
        press(page, "Save")
        expect(page.get_by_text("vessels from 24 px")).to_be_visible()
        [camera] = load_site(path).cameras
        assert (camera.name, camera.smallest_px, len(camera.lines)) == ("north <mole>", 24, 1)

        page.on("dialog", lambda question: question.accept())
        press(page, "Change north <mole>")
        press(page, "Remove")
        expect(page.get_by_role("heading", name="Add your first camera")).to_be_visible()
        for view in page.locator("nav a").all_text_contents():
            page.get_by_role("link", name=view, exact=True).click()
            page.reload()
            expect(page.locator("main > :not(noscript)").first).to_be_visible()
            expect(page.get_by_text("This cannot be shown"), view).to_have_count(0)
    assert load_site(path).cameras == ()


def test_a_reader_is_offered_nothing_that_changes_the_site(page, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("CONSOLE_TOKEN", TOKEN)
    monkeypatch.setenv("READ_TOKEN", READ_TOKEN)
    with running_console(tmp_path, LINE, TOKENS) as console:
        console.play()
        page.goto(console.url)
        page.get_by_label("Token").fill(READ_TOKEN)
        press(page, "Sign in")
        expect(page.get_by_text("Read only")).to_be_visible()
        expect(page.get_by_role("heading", name="north/1")).to_be_visible()
        expect(page.get_by_role("link", name="Draw")).to_have_count(0)
        page.locator("button.passage").click()
        expect(page.get_by_role("dialog")).to_be_visible()
        expect(page.get_by_role("button", name="Save type")).to_have_count(0)
        press(page, "Close")
        page.get_by_role("link", name="cameras").click()
        expect(page.get_by_text("Recordings")).to_be_visible()
        expect(page.locator("main").get_by_role("button")).to_have_count(0)
        page.goto(f"{console.url}/#/live/north%2F1")
        expect(page.get_by_role("heading", name="Latest passages")).to_be_visible()

        offer_frames(console)
        page.goto(f"{console.url}/#/teach?camera=south")
        expect(page.locator(".box-list li")).to_have_text("red · Model's", use_inner_text=True)
        expect(page.locator(".labeller").get_by_role("button")).to_have_text(
            ["Look closer", "\N{MINUS SIGN}", "+", "Fit", "Previous", "Next"]
        )
        expect(page.locator(".labeller :is(input, select):visible")).to_have_count(0)
        expect(page.locator("#teach-panels").get_by_role("button")).to_have_count(0)
