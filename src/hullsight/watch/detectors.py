"""Loads the models of a site's cameras, each once however many cameras use it."""

import math
from dataclasses import replace

from hullsight.core.threads import usable_cores
from hullsight.inference.detector import Detector
from hullsight.inference.model_files import find_model
from hullsight.inference.options import DetectorOptions
from hullsight.watch.reading_ahead import MAX_THREADS
from hullsight.watch.site.settings import CameraSettings, Site

_Version = tuple[DetectorOptions, int]
"""The options, with the time at which the model's file was written."""


def camera_threads(site: Site, camera: CameraSettings) -> int:
    """How many of its frames are worked on at once. Only a recording has frames to come."""
    if camera.is_live or camera.real_time:
        return 1
    return min(math.ceil((site.threads or usable_cores()) / len(site.cameras)), MAX_THREADS)


def load_detector(site: Site, options: DetectorOptions) -> Detector:
    callers = sum(camera_threads(site, camera) for camera in site.cameras)
    callers = min(callers or 1, site.threads or usable_cores())
    return Detector(callers=callers, **vars(options))


class Detectors:
    """Gives the same object again for as long as a camera's options and model's file stay."""

    def __init__(self, first: Detector) -> None:
        self._loaded = {_version(first.options): first}
        self._with_conf: dict[tuple[Detector, float], Detector] = {}

    def of_site(self, site: Site) -> Detector:
        return self._load(site, site.detector_options())

    def of_camera(self, site: Site, camera: CameraSettings) -> Detector:
        options = site.detector_options()
        if camera.model:  # The site's threshold was chosen for another model's scores.
            options = replace(options, model=camera.model, conf=None)
        detector = self._load(site, options)
        if not camera.conf:
            return detector
        return self._with_conf.setdefault((detector, camera.conf), detector.with_conf(camera.conf))

    def keep_only(self, used: list[Detector]) -> None:
        """Free the other models."""
        self._with_conf = {key: it for key, it in self._with_conf.items() if it in used}
        used = [*used, *(detector for detector, _ in self._with_conf)]
        self._loaded = {key: it for key, it in self._loaded.items() if it in used}

    def _load(self, site: Site, options: DetectorOptions) -> Detector:
        if (version := _version(options)) not in self._loaded:
            self._loaded[version] = load_detector(site, options)
        return self._loaded[version]


def _version(options: DetectorOptions) -> _Version:
    path = find_model(options.model)
    return replace(options, model=path), path.stat().st_mtime_ns
