"""The Teach view, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from hullsight.media.images import to_jpeg
from hullsight.watch.teaching import frames
from hullsight.watch.teaching.frames import BoxKind, FrameBox, Labels, Reason, Status, TeachingFrame
from tests.support.console import START_S, running_console
from tests.support.graphs import picture
from tests.support.rig import LINE, needs
from tests.web.test_page import MARKUP, browser, page, press  # noqa: F401

# ruff: noqa: F811
pytestmark = [pytest.mark.slow, needs("chromium")]
RED = (100, 100, 200, 150)
START = Labels((FrameBox("red", RED, BoxKind.SUGGESTED),))


def offer_frames(console):
    """Two frames of 800 x 400 from the camera `south`, of which `a` comes first."""
    for name, reason in (("a", Reason.BROKEN_TRACK), ("b", Reason.MOTION)):
        frame = TeachingFrame(
            id=name, camera="south", time_s=START_S, reason=reason, width=800, height=400,
            focus=(600, 300, 620, 310), labels=START,
        )  # fmt: skip
        frames.offer(console.service.store, frame, to_jpeg(picture(800, 400, red=RED)))


@pytest.fixture
def console(tmp_path):
    with running_console(tmp_path, LINE) as console:
        offer_frames(console)
        yield console


def visit(page, console):
    page.goto(f"{console.url}/#/teach?camera=south")
    expect(page.locator(".why")).to_contain_text("Broken track. A vessel was lost")


def at(page, x, y):
    """Where a pixel of the frame shows just now."""
    sheet = page.locator(".sheet").bounding_box()
    return sheet["x"] + x / 800 * sheet["width"], sheet["y"] + y / 400 * sheet["height"]


def drag(page, start, end, button="left"):
    first, last = at(page, *start), at(page, *end)
    page.mouse.move(*first)
    page.mouse.down(button=button)
    page.mouse.move(*last, steps=2)
    page.mouse.up(button=button)


def saved(page, console, name="a"):
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    boxes = frames.find_frame(console.service.store, name).labels.boxes
    return [(box.label, box.kind, box.xyxy) for box in boxes]


def near(*xyxy, by=3):
    return pytest.approx(xyxy, abs=by)


def test_labelling_by_mouse(console, page):
    visit(page, console)
    page.mouse.click(*at(page, 150, 125))
    drag(page, (150, 125), (170, 135))
    assert saved(page, console) == [("red", "vessel", near(120, 110, 220, 160))]
    corner = page.locator(".grip.se").bounding_box()
    page.mouse.move(corner["x"] + 7, corner["y"] + 7)
    page.mouse.down()
    page.mouse.move(corner["x"] + 7 + at(page, 30, 0)[0] - at(page, 0, 0)[0], corner["y"] + 7)
    page.mouse.up()
    assert saved(page, console) == [("red", "vessel", near(120, 110, 250, 160))]

    press(page, "Look closer")
    drag(page, (610, 305), (600, 300), "right")
    drag(page, (620, 310), (600, 300))
    page.get_by_label("Type of box 2").fill(MARKUP)
    press(page, "Delete box 1")  # What was typed is handed in on the way.
    assert saved(page, console) == [(MARKUP, "vessel", near(600, 300, 620, 310, by=0.5))]
    press(page, "Undo")
    assert [label for label, *_ in saved(page, console)] == ["red", MARKUP]
    press(page, "Redo")
    page.get_by_role("button", name="Mark complete").dblclick(delay=200)
    expect(page.locator(".why")).to_contain_text("Motion with no box")
    page.get_by_label("Show").select_option("complete")
    expect(page.locator(".why")).to_contain_text("Broken track")
    page.reload()
    expect(page.locator(".board .box")).to_have_text([MARKUP])
    kept = frames.find_frames(console.service.store, "south")
    assert [frame.status for frame in kept] == ["complete", "offered"]


def test_labelling_by_keys(console, page):
    visit(page, console)
    page.locator(".board").focus()
    for key in ["]", "ArrowRight", "Shift+ArrowDown", "2", "b", "u", "b", "Delete"]:
        page.keyboard.press(key)
    assert saved(page, console) == [
        ("green", "vessel", (102, 100, 202, 152)),
        ("green", "unsure", near(336, 176, 464, 224, by=0.1)),
    ]
    for key in ["Control+z", "[", "t"]:
        page.keyboard.press(key)
    page.keyboard.type("tug c\n")
    assert saved(page, console)[2][0] == "tug c"
    page.keyboard.press("c")
    expect(page.locator(".why")).to_contain_text("Motion with no box")
    expect(page.locator(".board")).to_be_focused()
    page.keyboard.press("x")
    expect(page.get_by_text("No frame is waiting")).to_be_visible()
    kept = frames.find_frames(console.service.store, "south")
    assert [frame.status for frame in kept] == ["complete", "discarded"]


def test_labelling_by_touch(browser, console):
    with browser.new_context(viewport={"width": 390, "height": 800}, has_touch=True) as phone:
        visit(page := phone.new_page(), console)
        screen = phone.new_cdp_session(page)

        def swipe(*fingers):
            """Each finger goes from one pixel of the frame to another."""
            starts, ends = ([at(page, *finger[end]) for finger in fingers] for end in (0, 1))
            for kind, places in (("Start", starts), ("Move", ends), ("End", [])):
                points = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(places)]
                screen.send(
                    "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
                )

        width = page.locator(".sheet").bounding_box()["width"]
        swipe(((350, 200), (250, 200)), ((450, 200), (550, 200)))
        assert page.locator(".sheet").bounding_box()["width"] == pytest.approx(3 * width, rel=0.05)
        swipe(((360, 180), (440, 220)))
        swipe(((400, 200), (430, 200)))
        assert saved(page, console)[1:] == [("red", "vessel", near(390, 180, 470, 220))]
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_save_that_fails_is_told_and_tried_again(console, page):
    visit(page, console)
    page.route("**/teach/frames/a", lambda route: route.abort())
    drag(page, (300, 300), (400, 350))
    expect(page.get_by_role("alert")).to_contain_text("Your changes are not saved")
    for leave in (page.get_by_role("button", name="Next"), page.get_by_role("link", name="events")):
        page.once("dialog", lambda dialog: dialog.dismiss())
        with page.expect_event("dialog"):
            leave.click()
        expect(page.locator(".board .box")).to_have_count(2)
    page.unroute_all()
    assert len(saved(page, console)) == 2


def test_a_name_that_is_half_typed_outlasts_going_back(console, page):
    page.goto(f"{console.url}/#/events")
    visit(page, console)
    page.get_by_label("Type of box 1").fill("barge")
    with page.expect_response("**/teach/frames/a"):
        page.go_back()
    assert frames.find_frame(console.service.store, "a").labels.boxes[0].label == "barge"


@pytest.mark.parametrize(("choice", "count"), [("Keep mine", 2), ("Show theirs", 0)])
def test_two_windows_do_not_overwrite_each_other_unasked(console, page, choice, count):
    visit(page, console)
    frames.save_labels(console.service.store, "a", Labels(), Status.DRAFT)
    drag(page, (300, 300), (400, 350))
    press(page, choice)
    assert len(saved(page, console)) == count
    expect(page.locator(".board .box")).to_have_count(count)


def test_focus_returns_to_a_row_that_was_drawn_again_behind_a_dialog(console, page):
    console.play()
    page.clock.install()
    page.goto(f"{console.url}/#/passages")
    opener = page.get_by_role("button", name="Open the passage of")
    first = opener.element_handle()
    opener.press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.clock.fast_forward(61_000)  # The log is drawn again each minute.
    first.wait_for_element_state("hidden")
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()
