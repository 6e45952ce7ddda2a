"""The options of `hullsight count`. All but `line` are keys of the site file that it writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hullsight.media.hardware import Hardware


@dataclass(frozen=True)
class RecordingOptions:
    line: tuple[str, ...] = ()
    """X1,Y1,X2,Y2 from 0 to 1, or NAME=X1,Y1,X2,Y2. May be repeated. By default 0.5,0,0.5,1."""
    start: str | None = None
    """When the first frame was taken, if the files do not say: 2026-05-01T08:00."""
    time_zone: str = "UTC"
    """The zone of times in the files' names and of --start, such as Europe/Oslo."""
    name_format: str | None = None
    """How the names state the time, if that is not found: '%d-%m-%Y %H.%M.%S'."""
    time_from: Literal["names", "metadata", "start"] | None = None
    """Time the files only in this way. By default, the first of the three that works."""
    name: str | None = None
    """The camera's name in the results. By default, that of the folder or the file."""
    detections_per_second: float | None = None
    """How many frames of each second are looked at. By default 2."""
    skim_s: float | None = None
    """The longest time between looks at quiet water. By default 2.5. 0 decodes everything."""
    key_frames_only: bool = False
    """Decode nothing else: many times faster, but only for slow water."""
    hardware_decoder: Hardware | None = None
    """Decode on this kind of device. Its speed has not been measured."""
    fps: float | None = None
    """The frame rate, for raw streams that state none or a wrong one."""
    pixel_aspect: float | None = None
    """A pixel's width over its height, if the files do not state it: 2 for 1080N."""


@dataclass(frozen=True)
class ModelOptions:
    model: Path | None = None
    """An .onnx or .safetensors file, or a run folder. By default, the bundled model."""
    size: str | None = None
    """One pass at this size: the long side (640) or WxH (640x384). By default the model decides."""
    conf: float | None = None
    """The score at which a box may start a track, from 0 to 1. By default the model's own."""
    only: tuple[str, ...] = ()
    """Count only this class. May be repeated."""
    backend: Literal["onnxruntime", "openvino", "tensorrt"] | None = None
    """What runs an .onnx file."""
    device: str | None = None
    """cpu, cuda or cuda:N. By default a GPU where one can be used."""
