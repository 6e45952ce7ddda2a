"""The options of `export` and `hullsight export`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hullsight.core.errors import InputError

OnnxLayout = Literal["hullsight", "yolo"]


@dataclass(frozen=True)
class ExportOptions:
    size: str | None = None
    """The size to run at by default: the long side (640) or WxH (640x384)."""
    layout: OnnxLayout = "hullsight"
    """yolo writes the one fixed output that Frigate expects, with its settings and label map."""
    fixed: bool = False
    """Take one picture of exactly that size, as some accelerators need."""
    int8: bool = False
    """Quantise to 8 bits, and report the mAP before and after."""
    data: Path | None = None
    """The data set that INT8 is calibrated on (training split) and scored on (validation split)."""
    overwrite: bool = False
    """Replace the file."""

    def __post_init__(self) -> None:
        if self.int8 != (self.data is not None):
            raise InputError("--int8 and --data go together: INT8 is calibrated on your pictures.")
        if self.int8 and self.layout == "yolo":
            raise InputError("INT8 is not offered in YOLO's layout. Leave out --int8 or --layout.")
