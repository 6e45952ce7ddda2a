"""How to run a model: the options of `Detector`, and of every command that detects."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hullsight.core.errors import InputError


@dataclass(frozen=True)
class DetectorOptions:
    model: Path | None = None
    """A model's file, a run folder, msc-yolo or ak-dsam-yolov13. By default, the bundled model."""
    size: str | None = None
    """One pass at this size: the long side (640) or WxH (640x384). By default the model decides."""
    conf: float | None = None
    """The lowest score to report, from 0 to 1. By default the model's own."""
    iou: float | None = None
    """The overlap above which the weaker of two boxes is dropped. By default the model's own."""
    only: tuple[str, ...] = ()
    """Report only this class. May be repeated. With the bundled model, `vessel` is every type."""
    max_detections: int = 300
    """The most boxes for one picture."""
    tiles: bool | None = None
    """Tile the whole picture, for distant boats. By default stills get tiles where useful."""
    band: tuple[float, float] | None = None
    """Add tiles only between this top and bottom, as fractions of the height: 0.4 0.6."""
    backend: Literal["onnxruntime", "openvino", "tensorrt"] = "onnxruntime"
    """What runs an .onnx file."""
    device: str = "auto"
    """cpu, cuda or cuda:N. By default a GPU where one can be used."""
    threads: int | None = None
    """CPU threads. By default, one for each core."""
    compile: bool = False
    """Fuse a .safetensors model's kernels: faster on a GPU, after a minute or two of compiling."""

    def __post_init__(self) -> None:
        device = self.device.strip().lower()
        object.__setattr__(self, "device", f"cuda:{device}" if device.isdecimal() else device)
        for name, fraction in (("conf", self.conf), ("iou", self.iou)):
            if fraction is not None and not 0 <= fraction <= 1:
                raise InputError(f"{name} is {fraction}. Give a fraction from 0 to 1, such as 0.4.")
        for name, count in (("max-detections", self.max_detections), ("threads", self.threads)):
            if count is not None and count < 1:
                raise InputError(f"{name} is {count}. Give 1 or more.")
        if self.band and not 0 <= self.band[0] < self.band[1] <= 1:
            raise InputError(
                f"The band is {self.band[0]} to {self.band[1]}. Give its top and then its bottom "
                "as fractions of the height, such as 0.4 0.6."
            )
        if self.band and self.tiles is False:
            raise InputError(
                "A band says where tiles go, but tiles are off. Leave out one of them."
            )
        if self.backend not in ("onnxruntime", "openvino", "tensorrt"):
            raise InputError(
                f"There is no back end '{self.backend}'. Choose onnxruntime, openvino or tensorrt."
            )

    @property
    def asks_for_tiles(self) -> bool:
        return bool(self.tiles or self.band)

    @property
    def needs_gpu(self) -> bool:
        return self.device.startswith("cuda") or self.backend == "tensorrt"
