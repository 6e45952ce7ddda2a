"""Adds, tests, changes and removes cameras. No answer holds a password."""

import time
import tomllib
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from fastapi import APIRouter, HTTPException, Request
from pydantic import SecretStr

from hullsight.core.errors import InputError
from hullsight.core.size import fitted_shape
from hullsight.inference.model_files import SHIPPED
from hullsight.media.access import Trust
from hullsight.media.images import to_jpeg
from hullsight.media.streams import LiveStream
from hullsight.watch.reloading import Changes, edit_camera, edit_site
from hullsight.watch.service import Service
from hullsight.watch.site.addresses import Source, new_source, shown
from hullsight.watch.site.edit import with_tables
from hullsight.watch.site.passwords import add_passwords, drop_unused_passwords
from hullsight.watch.site.secrets import VARIABLE, fill_in_camera
from hullsight.watch.site.settings import CameraSettings
from hullsight.watch.tables import Name, SettingsTable

_TEST_SIDE, _TEST_S = 1280, 10.0
_LOGIN = {"address", "user", "password"}


class CameraForm(SettingsTable):
    """What is left out stays as it is. Null gives a setting its default again."""

    address: str | None = None
    user: str | None = None
    password: SecretStr | None = None
    check_certificate: bool | None = None
    detections_per_second: float | None = None
    key_frames_only: bool | None = None
    model: str | None = None
    conf: float | None = None
    smallest_px: float | None = None


class NewCamera(CameraForm):
    name: Name


@dataclass(frozen=True)
class ShownCamera:
    name: str
    address: str | None
    """None for recordings, and for whoever may only read."""
    user: str | None
    has_password: bool
    is_live: bool
    check_certificate: bool
    detections_per_second: float
    key_frames_only: bool
    model: str | None
    conf: float | None
    smallest_px: float
    conf_in_use: float


@dataclass(frozen=True)
class CameraList:
    cameras: list[ShownCamera]
    models: list[str]
    """Those that may be chosen."""


@dataclass(frozen=True)
class TestPicture:
    width: int
    height: int
    jpeg_base64: str


def camera_settings_routes(service: Service) -> APIRouter:
    routes, testing = APIRouter(prefix="/site"), Lock()

    def running(name: str) -> CameraSettings:
        if name not in service.cameras:
            raise HTTPException(404, "There is no such camera. Reload the page.")
        return service.cameras[name].settings

    @routes.get("/cameras")
    def list_cameras(request: Request) -> CameraList:
        cameras = [
            _shown(camera.settings, camera.detector.conf, request.state.may_change)
            for camera in service.cameras.values()
        ]
        return CameraList(cameras, list(SHIPPED))

    @routes.post("/cameras", status_code=201)
    def add_camera(form: NewCamera) -> Changes:
        source = _source(form, None)
        keys = {"name": form.name, "source": source.address, **_keys(form)}
        table = {key: value for key, value in keys.items() if value is not None}
        with _saving(service, source):
            return edit_site(
                service, lambda text: with_tables(text, "cameras", [*_tables(text), table])
            )

    @routes.patch("/cameras/{name:path}")
    def change_camera(name: str, form: CameraForm) -> Changes:
        with service.changing:
            camera, keys = running(name), _keys(form)
            if not form.model_fields_set & {*_LOGIN, "check_certificate"}:
                return edit_camera(service, name, keys)
            with _saving(service, source := _source(form, camera)):
                return edit_camera(service, name, keys | {"source": source.address})

    @routes.delete("/cameras/{name:path}")
    def remove_camera(name: str) -> Changes:
        """Its passages stay in the store."""

        def without(text: str) -> str:
            others = [it for it in _tables(text) if str(it.get("name")).strip() != name]
            return with_tables(text, "cameras", others)

        running(name)
        with _saving(service):
            return edit_site(service, without)

    @routes.post("/camera-test")
    def test_camera(form: CameraForm, name: str | None = None) -> TestPicture:
        """One frame, or 422 with the cause. With `name`, that camera fills in what is left out."""
        camera = running(name) if name else None
        if not testing.acquire(timeout=2 * _TEST_S):
            raise HTTPException(503, "Other cameras are being tested. Try again shortly.")
        try:
            return _first_picture(form, camera)
        finally:
            testing.release()

    return routes


def _shown(camera: CameraSettings, conf_in_use: float, may_change: bool) -> ShownCamera:
    is_open = camera.is_live and may_change
    address, user, has_password = shown(camera.sources[0]) if is_open else (None, None, False)
    return ShownCamera(
        camera.name, address, user, has_password, camera.is_live, camera.check_certificate,
        camera.detections_per_second, camera.key_frames_only,
        _model_name(camera.model), camera.conf, camera.smallest_px, conf_in_use,
    )  # fmt: skip


def _model_name(path: Path | None) -> str | None:
    return (path.parent.name if path.stem == "best" else path.stem) if path else None


def _tables(text: str) -> list[dict[str, Any]]:
    try:
        return list(tomllib.loads(text).get("cameras", ()))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The site file is not valid TOML: {error}. Mend it first.") from None


def _keys(form: CameraForm) -> dict[str, Any]:
    if form.model is not None and form.model not in SHIPPED:
        raise InputError("Only the site file can name a model's file. Choose one from the list.")
    return form.model_dump(exclude_unset=True, exclude={"name", *_LOGIN})


def _source(form: CameraForm, camera: CameraSettings | None) -> Source:
    password = form.password.get_secret_value() if form.password is not None else None
    if not camera or not camera.is_live:
        return new_source(form.address or "", form.user or "", password)
    address, user, _ = shown(old := camera.sources[0])
    source = new_source(
        form.address or address, user if form.user is None else form.user, password, old
    )
    keeps_secret = set(VARIABLE.findall(source.address)) - set(source.passwords)
    if keeps_secret and camera.check_certificate and form.check_certificate is False:
        raise InputError("Type the password again, to send it with the certificate unchecked.")
    return source


@contextmanager
def _saving(service: Service, source: Source | None = None) -> Iterator[None]:
    with service.changing:
        add_passwords(service.site_path, source.passwords if source else {})
        try:
            yield
        finally:
            drop_unused_passwords(service.site_path)


def _first_picture(form: CameraForm, camera: CameraSettings | None) -> TestPicture:
    source = _source(form, camera)
    is_checked = form.check_certificate
    if is_checked is None:
        is_checked = not camera or camera.check_certificate
    trust = Trust(is_checked, camera.ca_file if camera else None)
    url, aspect = fill_in_camera(source.address, source.passwords), camera and camera.pixel_aspect
    deadline_s = time.monotonic() + 3 * _TEST_S  # HLS starts with its next segment.
    with closing(LiveStream(url, "test", _TEST_S, False, trust, aspect or None)) as stream:
        while not (frame := (taken := stream.take(0.1)) and taken.decode()):
            if (fault := stream.fault) or time.monotonic() > deadline_s:
                raise InputError(f"No picture came: {(fault or 'it took too long').rstrip('.')}.")
    pixels = frame.pixels(fitted_shape(*frame.shape, min(_TEST_SIDE, max(frame.shape))))
    return TestPicture(*frame.shape, b64encode(to_jpeg(pixels)).decode())
