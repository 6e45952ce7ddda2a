import os

import av
import pytest
from playwright.sync_api import expect

from tests.support import console as consoles
from tests.support.console import START_S, running_console
from tests.support.rig import LINE, needs, until
from tests.web.test_page import browser, page  # noqa: F401

pytestmark = pytest.mark.slow
CODECS = {
    "h264": {"preset": "ultrafast", "g": "4", "bf": "2"},
    "hevc": {"codec": "libx265", "x265-params": "keyint=4:log-level=none:pools=none"},
}


@pytest.fixture(scope="module", params=CODECS)
def site(request, tmp_path_factory):
    """The console, its one passage, and the camera's codec."""
    write = consoles.write_clip
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(consoles, "write_clip", lambda *it, **_: write(*it, **CODECS[request.param]))
        with running_console(tmp_path_factory.mktemp("site"), camera=LINE) as console:
            [passage] = console.play()
            until(lambda: not console.service.clips.is_pending(passage.id))
            yield console, passage, request.param


def packets(path):
    with av.open(str(path)) as container:
        return container.streams.video[0].name, [bytes(it) for it in container.demux() if it.size]


def saved(response, folder):
    (path := folder / "saved.mp4").write_bytes(response.content)
    return packets(path)


def test_the_download_is_the_cameras_own_packets_and_the_video_is_h264(site, tmp_path):
    (console, passage, codec), path = site, f"/clips/{site[1].id}"
    clip = console.client.get(path).json()
    assert (clip["start_s"], clip["moment_s"], clip["pending"]) == (START_S, passage.time_s, False)
    original = console.client.get(f"{path}/original")
    assert "north_1-2026-05-01T080000Z.mp4" in original.headers["content-disposition"]
    assert saved(original, tmp_path) == packets(console.service.site.cameras[0].sources[0])
    name, frames = saved(video := console.client.get(f"{path}/video"), tmp_path)
    assert (name, len(frames), video.content == original.content) == ("h264", 20, codec == "h264")
    part = console.client.get(f"{path}/video", headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, video.content[10:20])


def test_any_stretch_of_a_recording_is_served_and_what_is_not_there_is_named(site, tmp_path):
    client, camera = site[0].client, "/footage/north%2F1"
    path = f"{camera}/{START_S + 4.5}/{START_S + 7}"
    clip = client.get(path).json()
    assert (clip["start_s"] - START_S, clip["lines"][0]["name"]) == (4, "mouth")
    assert 7 <= len(saved(client.get(f"{path}/video"), tmp_path)[1]) <= 9
    for path, status in [
        (f"{camera}/{START_S + 100}/{START_S + 110}", 404),
        (f"{camera}/{START_S}/{START_S + 601}", 422),
        (f"{camera}/{START_S + 5}/{START_S}/video", 422),
        (f"/footage/south/{START_S}/{START_S + 5}", 404),
        ("/clips/unknown/original", 404),
    ]:
        assert client.get(path).status_code == status, path


def test_copies_are_swept_away_and_made_again(site):
    console, path = site[0], f"/footage/north%2F1/{START_S + 1}/{START_S + 3}/video"
    video, [folder] = console.client.get(path).content, console.service.clips.copies
    for copy in (copies := list(folder.rglob("*.*"))):
        os.utime(copy, (0, 0))
    console.service.clips.configure(console.service.site.clips)  # It then prunes at once.
    assert copies and until(lambda: not any(copy.exists() for copy in copies))
    assert len(console.client.get(path).content) == len(video)


def test_a_stretch_shows_the_lines_as_they_now_are(tmp_path):
    with running_console(tmp_path, camera=LINE) as console:
        console.play()
        client, path = console.client, f"/footage/north%2F1/{START_S + 1}/{START_S + 3}"
        assert client.get(path).json()["lines"][0]["name"] == "mouth"
        setup = client.get("/cameras/north%2F1/setup").json()
        setup["lines"][0]["name"] = "gate"
        client.put("/cameras/north%2F1/setup", json=setup).raise_for_status()
        assert client.get(path).json()["lines"][0]["name"] == "gate"


# The boat's middle in the video's own pixels, and that of the box over it, as shares of the width.
MIDDLES = """() => {
  const video = document.querySelector("video");
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
  canvas.drawImage(video, 0, 0);
  const row = canvas.getImageData(0, 50, video.videoWidth, 1).data;
  const red = [...Array(video.videoWidth).keys()].filter((x) => row[4 * x] > 180);
  const [box, stage] = [".box:has(span)", ".stage"].map((it) =>
    document.querySelector(`.player ${it}`).getBoundingClientRect());
  const drawn = (box.x + box.width / 2 - stage.x) / stage.width;
  return [(red[0] + red.at(-1)) / 2 / video.videoWidth, drawn];
}"""


@needs("chromium")
def test_the_console_plays_a_passage_with_its_line_track_and_time(site, page):  # noqa: F811
    page.goto(f"{site[0].url}/#/passages?span=Choose+dates&from=2026-05-01&to=2026-05-01")
    page.get_by_role("button", name="Open the passage").click()
    video = page.locator("dialog video")
    until(lambda: video.evaluate("it => it.currentTime > 0.2"))
    page.get_by_label("Speed").select_option("16")
    until(lambda: video.evaluate("it => it.ended"))

    page.get_by_label("Time in the clip").fill(str(START_S + 7))
    until(lambda: video.evaluate("it => !it.seeking && it.currentTime == 7"))
    expect(page.locator(".stamp")).to_have_text("1 May 2026, 10:00:07")
    expect(page.locator(".player .tag.line")).to_have_text("mouth")
    expect(page.locator(".player .course")).to_be_attached()
    until(lambda: page.evaluate(MIDDLES) == pytest.approx([168 / 256] * 2, abs=0.015), 10)
    page.get_by_label("Overlay").uncheck()
    expect(page.locator(".stamp")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("link", name="Download").click()
    assert packets(download.value.path())[0] == site[2]


@needs("chromium")
def test_a_passage_without_a_clip_shows_its_still(site, page):  # noqa: F811
    page.route("**/clips/*", lambda route: route.continue_(url=f"{site[0].url}/clips/gone"))
    page.goto(f"{site[0].url}/#/passages?span=Choose+dates&from=2026-05-01&to=2026-05-01")
    page.get_by_role("button", name="Open the passage").click()
    expect(page.get_by_text("There is no clip.")).to_be_visible()
    expect(page.get_by_alt_text("The whole frame")).to_be_visible()
