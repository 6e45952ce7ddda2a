"""Applies a changed site file to the running service, and leaves alone what did not change.

All that can be refused is tried first, so a fault changes neither the file nor the service.
"""

import logging
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from hullsight.core.errors import InputError
from hullsight.inference.detector import Detector
from hullsight.inference.options import DetectorOptions
from hullsight.watch.pipeline import CameraPipeline
from hullsight.watch.recorded_camera import find_recordings
from hullsight.watch.renamings import follow_renamings
from hullsight.watch.rule_types import check_types
from hullsight.watch.service import Service, check_surroundings
from hullsight.watch.site.edit import with_camera_changes
from hullsight.watch.site.layout import CameraLayout
from hullsight.watch.site.load import load_site, parse_site, read_site_text, write_site_text
from hullsight.watch.site.passwords import load_passwords
from hullsight.watch.site.settings import CameraSettings, Site
from hullsight.watch.tables import SettingsTable

log = logging.getLogger(__name__)

SINK_KEYS = {"jsonl", "mqtt", "webhooks", "notifications"}
_DETECTOR_KEYS = {field.name for field in fields(DetectorOptions)}
_BETWEEN_FRAMES = {"model", "conf", "smallest_px", "calibration", *CameraLayout.model_fields}
"""The keys that a camera takes up with no new connection, while its tracks carry on."""
REMOVED, CHANGED = "the camera was removed", "its settings were changed"


@dataclass(frozen=True)
class Changes:
    applied: list[str]
    need_restart: list[str]
    """Keys of the file whose new values are not in use."""


def reload_site(service: Service) -> Changes:
    """Take up the file as it now is."""
    with service.changing:
        load_passwords(service.site_path)
        return _apply(service, load_site(service.site_path))


def edit_site(service: Service, edit: Callable[[str], str]) -> Changes:
    """Rewrite the file's text with `edit`, and take up the result."""
    with service.changing:
        path = service.site_path
        text = edit(before := read_site_text(path))

        def save() -> None:
            if text != before:
                write_site_text(path, text)

        return _apply(service, parse_site(text, path), save)


def edit_camera(service: Service, name: str, values: Mapping[str, Any]) -> Changes:
    """Set keys of a camera to plain values, as they would be typed. None removes a key."""

    def edit(text: str) -> str:
        return with_camera_changes(text, service.site_path, service.site.camera(name), values)

    return edit_site(service, edit)


def typed_camera(service: Service, name: str) -> dict[str, Any]:
    """A camera's table as it stands in the file, where paths may be relative."""
    text = read_site_text(service.site_path)
    site = parse_site(text, service.site_path)
    table: dict[str, Any] = tomllib.loads(text)["cameras"][site.cameras.index(site.camera(name))]
    return table


def _apply(service: Service, wanted: Site, save: Callable[[], None] = lambda: None) -> Changes:
    if service.stopping.is_set():
        raise InputError("The service is stopping. Make the change once it has started again.")
    old = service.site
    live = {"cameras", *SINK_KEYS, *_DETECTOR_KEYS, *service.followers}
    changed = _changed_keys(old, wanted)
    site = wanted.model_copy(update={key: getattr(old, key) for key in changed - live})
    try:
        check_surroundings(site)
        detector = service.detectors.of_site(site)
        detectors = {it.name: service.detectors.of_camera(site, it) for it in site.cameras}
        # A type that has lost its examples is no fault of this change.
        idle = [name for _, name in service.idle_types()]
        check_types(site.rules, detectors, service.store, also=idle)
        starting = [it for it in site.cameras if _must_start(service, it, detectors[it.name])]
        files = {it.name: find_recordings(it, site.time_zone) for it in starting if not it.is_live}
        save()
        if changed & SINK_KEYS:
            service.replace_sinks(site)
        if detector is not service.detector:
            changed.add("model")
        service.site, service.detector = site, detector

        applied, cameras = sorted(changed & live - {"cameras"}), dict(service.cameras)
        for name in [name for name in cameras if name not in detectors]:
            _end(service, cameras.pop(name), REMOVED)
            applied.append(f"camera {name} (removed)")
        follow_renamings(site, files, service.store)
        for camera in site.cameras:
            name, running = camera.name, cameras.get(camera.name)
            if camera in starting:
                if running:
                    _end(service, running, CHANGED)
                cameras[name] = service.open_camera(camera, detectors[name], files.get(name))
                service.cameras = {**service.cameras, name: cameras[name]}
                cameras[name].thread.start()
                applied.append(f"camera {name} ({'started again' if running else 'added'})")
            elif running and (running.settings, running.detector) != (camera, detectors[name]):
                running.change(camera, detectors[name])
                applied.append(f"camera {name}")
        service.cameras = {name: cameras[name] for name in detectors}
    finally:
        used = (camera.detector for camera in service.cameras.values())
        service.detectors.keep_only([service.detector, *used])
    for key in changed & live:
        for follower in service.followers.get(key, ()):
            follower(site)
    return _logged(Changes(applied, sorted(changed - live)))


def _changed_keys(old: SettingsTable, new: SettingsTable) -> set[str]:
    return {key for key, value in new if value != getattr(old, key)}


def _must_start(service: Service, camera: CameraSettings, detector: Detector) -> bool:
    if not (running := service.cameras.get(camera.name)):
        return True
    changed = _changed_keys(running.settings, camera)
    # Recordings that have ended have no next frame to take a change up, and are counted again.
    sees_otherwise = detector is not running.detector or "smallest_px" in changed
    return bool(changed - _BETWEEN_FRAMES) or (sees_otherwise and not running.thread.is_alive())


def _end(service: Service, camera: CameraPipeline, cause: str) -> None:
    camera.stop(cause)
    camera.thread.join()
    service.event_writer.flush()  # Its successor reads in the store how far it came.


def _logged(changes: Changes) -> Changes:
    log.info("Changed in the site: %s.", ", ".join(changes.applied) or "nothing")
    if changes.need_restart:
        log.warning("These take effect only after a restart: %s.", ", ".join(changes.need_restart))
    return changes
