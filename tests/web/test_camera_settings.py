import base64
import logging
import re
import subprocess
from contextlib import closing, contextmanager
from zipfile import ZipFile

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hullsight.core.errors import InputError
from hullsight.inference import model_files
from hullsight.media.images import read_image
from hullsight.watch.backup import back_up, restore
from hullsight.watch.site.addresses import new_source, shown
from hullsight.watch.site.first_start import write_first_site
from hullsight.watch.site.load import load_site
from hullsight.watch.site.secrets import fill_in_camera
from tests.support.console import running_console
from tests.support.fed_site import polled_camera
from tests.support.rig import PASSWORD, USER, Watch, free_port, until

LOGIN = {"user": USER, "password": PASSWORD}


@pytest.fixture(scope="module")
def camera():
    with polled_camera() as served:
        yield served


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with running_console(tmp_path_factory.mktemp("site")) as console:
        console.play()
        yield console


@contextmanager
def added(console, address):
    console.client.post("/site/cameras", json={"name": "a/b", "address": address, **LOGIN})
    try:
        yield "/site/cameras/a%2Fb"
    finally:
        console.client.delete("/site/cameras/a%2Fb").raise_for_status()


def test_a_test_gives_a_frame_or_the_cause_and_saves_nothing(console, camera):
    def tried(**form):
        return console.client.post("/site/camera-test", json={"address": camera[0]} | form).json()

    text = console.service.site_path.read_text()
    assert read_image(base64.b64decode(tried(**LOGIN)["jpeg_base64"])).shape == (360, 640, 3)
    assert "refused the user name or the password" in tried(user=USER, password="x")["detail"]
    assert "Connection refused" in tried(address=f"rtsp://127.0.0.1:{free_port()}/")["detail"]
    assert console.service.site_path.read_text() == text


def test_a_cameras_password_is_only_in_its_private_file(console, camera, caplog, tmp_path):
    caplog.set_level(logging.DEBUG, "hullsight")
    client, path = console.client, console.service.site_path
    text, north = path.read_text(), console.service.cameras["north/1"]
    passwords = path.with_name("site.passwords.json")
    with added(console, camera[0]) as url:
        until(lambda: console.service.cameras["a/b"].snapshot)
        assert client.patch(url, json={"conf": 0.5}).json()["applied"] == ["camera a/b"]
        moved = client.patch(url, json={"address": f"{camera[0]}?size=2"})
        assert moved.json()["applied"] == ["camera a/b (started again)"]
        until(lambda: console.service.cameras["a/b"].snapshot)
        listed = client.get("/site/cameras")
        recorded, live = listed.json()["cameras"]
        assert (live["user"], live["has_password"], live["conf"]) == (USER, True, 0.5)
        assert (recorded["address"], live["address"]) == (None, f"{camera[0]}?size=2")
        back_up(path, tmp_path / "port.zip")
        with ZipFile(tmp_path / "port.zip") as archive:
            backed_up = str([archive.read(name) for name in archive.namelist()])
        for public in (listed.text, path.read_text(), caplog.text, backed_up):
            assert "s3cret" not in public
        assert PASSWORD in passwords.read_text() and passwords.stat().st_mode & 0o777 == 0o600
    assert path.read_text() == text and PASSWORD not in passwords.read_text()
    assert console.service.cameras == {"north/1": north}


@pytest.mark.parametrize(
    "form",
    [
        {"address": "clip.mkv"},
        {"address": "file://{folder}/clip.mkv"},
        {"address": "concat:{folder}/clip.mkv|{camera}"},
        {"address": "{camera}?a=${{SERVER_SECRET}}"},
        {"address": "{camera}?a=$\t{{SERVER_SECRET}}"},
        {"address": "{camera}?password=${{SERVER_SECRET}}"},
        {"address": "{camera}", "source": "clip.mkv"},
        {"address": "{camera}", "ca_file": "site.toml"},
    ],
)
def test_a_source_can_name_no_file_or_variable(console, camera, monkeypatch, form):
    monkeypatch.setenv("SERVER_SECRET", "hunter2")
    path, asked = console.service.site_path, len(camera[1])
    form = {key: it.format(folder=path.parent, camera=camera[0]) for key, it in form.items()}
    text = path.read_text()
    for method, url, more in [
        ("POST", "/site/camera-test", {}),
        ("POST", "/site/cameras", {"name": "new"}),
        ("PATCH", "/site/cameras/north%2F1", {"model": "colours.onnx"}),
    ]:
        assert console.client.request(method, url, json=form | more).status_code == 422
    assert path.read_text() == text and len(camera[1]) == asked


def test_a_saved_password_is_sent_to_no_other_camera(console, camera):
    with added(console, camera[0]) as url, polled_camera() as (other, requests):
        for form in ({"address": other}, {"check_certificate": False}, {"user": "admin"}):
            tested = console.client.post("/site/camera-test?name=a/b", json=form)
            for answer in (tested, console.client.patch(url, json=form)):
                assert "password again" in answer.json()["detail"]
        assert console.client.post("/site/camera-test?name=a/b", json={}).status_code == 200
        twin = console.client.post("/site/cameras", json={"name": "a/b", "address": other})
        assert "2 cameras are named" in twin.json()["detail"]
    assert not requests


@given(user=st.sampled_from(["viewer", "a@b", "${HOME}"]), password=st.text(min_size=1))
def test_any_login_reaches_the_camera_as_typed(user, password):
    source = new_source("rtsp://127.0.0.1/one", user, password)
    url = httpx.URL(fill_in_camera(source.address, source.passwords))
    assert (url.username, url.password, url.host) == (user, password, "127.0.0.1")


@pytest.mark.parametrize(
    ("pasted", "address"),
    [
        ("rtsp://admin:s3/c@r#t@127.0.0.1/one", "rtsp://127.0.0.1/one"),
        ("http://127.0.0.1/a?user=b&password=s3cret", "http://127.0.0.1/a?user=b&password=•••"),
        (
            "rtsp://127.0.0.1/user=a_password=s3cret_channel=1",
            "rtsp://127.0.0.1/user=a_password=•••_channel=1",
        ),
    ],
)
def test_a_password_that_is_pasted_with_the_address_is_taken_out_and_kept(pasted, address):
    source = new_source(pasted)
    assert "s3" not in source.address and [it[:2] for it in source.passwords.values()] == ["s3"]
    assert shown(source.address)[0] == address
    assert new_source(*shown(source.address)[:2], old=source.address).address == source.address
    if "•" in address:
        with pytest.raises(InputError, match="as the camera takes it"):
            new_source(address.replace("127.0.0.1", "127.0.0.1:81"), old=source.address)


@pytest.mark.parametrize("neighbour", ["port.toml", "passages.db"])
def test_a_mistyped_name_beside_a_site_starts_no_empty_one(tmp_path, neighbour):
    (tmp_path / neighbour).write_text("[[cameras]]")
    write_first_site(tmp_path / "prot.toml")
    assert not (tmp_path / "prot.toml").exists()


@pytest.mark.slow
def test_a_first_site_gets_a_camera_that_outlasts_a_kill(tmp_path, camera):
    write_first_site(path := tmp_path / "site.toml")
    assert load_site(path).cameras == ()
    path.write_text(path.read_text() + "console.port = 0\n")

    def ask(method, route, **more):
        url = re.findall(r"console is at (\S+)", watch.log)[-1]
        return httpx.request(method, url + route, trust_env=False, timeout=60, **more)

    with closing(Watch(path)) as watch:
        assert "no camera yet" in ask("GET", "/healthz").json()["problems"][0]
        ask("POST", "/site/cameras", json={"name": "a", "address": camera[0], **LOGIN})
        watch.close(9)
        watch.start()
        until(lambda: ask("GET", "/cameras/a/view").is_success)
        ask("DELETE", "/site/cameras/a").raise_for_status()
        until(lambda: "camera a (removed)" in watch.log)
        with pytest.raises(subprocess.TimeoutExpired):
            watch.process.wait(1)
    assert watch.process.returncode == 0 and "s3cret" not in watch.log


@pytest.mark.parametrize("name", model_files.SHIPPED)
def test_a_shipped_model_is_chosen_from_the_menu_and_backed_up_by_its_name(tmp_path, name):
    shipped = model_files.BUNDLED.with_stem(name)
    with running_console(tmp_path) as console:
        console.play()
        menu = console.client.get("/site/cameras").json()["models"]
        assert menu == ["msc-yolo", "ak-dsam-yolov13"]
        console.client.patch("/site/cameras/north%2F1", json={"model": name}).raise_for_status()
        assert console.client.get("/site/cameras").json()["cameras"][0]["model"] == name
        assert console.service.cameras["north/1"].detector.options.model == shipped
    site = console.service.site_path
    assert not any(name in file for file in back_up(site, tmp_path / "port.zip"))
    restore(tmp_path / "port.zip", tmp_path / "new")
    assert load_site(tmp_path / "new/site.toml").cameras[0].model == shipped
