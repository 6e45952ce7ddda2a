"""Sums up how a camera counts, so that a change of it is noticed.

Defaults are left out, so that a release with a new key or option changes no digest.
"""

from dataclasses import fields
from hashlib import sha256

from hullsight.inference.detector import Detector
from hullsight.inference.options import DetectorOptions
from hullsight.watch.site.settings import CameraSettings

# These say where the video or the model is, or how fast it runs, and change no count.
_CAMERA_ASIDES = {
    "name", "source", "start", "name_format", "time_from", "real_time", "model",
    "hardware_decoder",
}  # fmt: skip
_DETECTOR_ASIDES = {"model", "backend", "device", "threads", "compile"}
_NOT_FOR_PASSAGES = {"zones", "calibration", "timeout_s", "ca_file", "check_certificate"}


def recount_digest(camera: CameraSettings, options: DetectorOptions) -> str:
    """Of all that shapes the events of a recording, with the model's file."""
    settings = camera.model_dump_json(exclude=_CAMERA_ASIDES, exclude_defaults=True)
    assert options.model
    text = f"{_chosen(options, _DETECTOR_ASIDES)} {settings}"
    return sha256(text.encode() + options.model.read_bytes()).hexdigest()[:16]


def counting_settings(camera: CameraSettings, detector: Detector) -> str:
    """All beside the model that decides which vessels are counted, as "conf 0.25, 3fa85f".

    What the lines are called plays no part.
    """
    asides = {"conf", "lines", *_CAMERA_ASIDES, *_NOT_FOR_PASSAGES}
    settings = camera.model_dump_json(exclude=asides, exclude_defaults=True)
    lines = sorted(sorted(line.points) for line in camera.lines)
    text = f"{_chosen(detector.options, {'conf', *_DETECTOR_ASIDES})} {settings} {lines}"
    return f"conf {detector.conf:.3g}, {sha256(text.encode()).hexdigest()[:6]}"


def _chosen(options: DetectorOptions, asides: set[str]) -> dict[str, object]:
    return {
        field.name: value
        for field in fields(options)
        if field.name not in asides and (value := getattr(options, field.name)) != field.default
    }
