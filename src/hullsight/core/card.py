"""The description that travels inside every model file."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hullsight.core.architecture import Architecture
from hullsight.core.errors import InputError, require_known_format
from hullsight.core.size import Size, parse_size

FORMAT_VERSION = 1
METADATA_KEY = "hullsight"


@dataclass(frozen=True)
class ModelCard:
    """With the weights, all that is needed to run a model or train it further."""

    name: str
    classes: tuple[str, ...]
    size: Size = 640
    architecture: Architecture | None = None
    """None for a model that was made elsewhere, or with a switch that this code lacks."""
    conf: float = 0.25
    """The default score threshold: that of the best F1 in validation."""
    iou: float = 0.7
    """The overlap above which the weaker of two boxes is dropped."""
    tile_stills: bool = False
    """Whether it is made for tiles, having learned ships at every scale. Stills then get them,
    passes average their scores, and the sharp pass of a video searches the whole frame."""
    training_data: tuple[str, ...] = ()
    """A line a data set, with its credit and terms where known."""
    scores: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """Limits, and the origin of the starting weights."""
    general_class: str | None = None
    """Class 0, if its score is that of being any vessel. Each other score is then the probability
    of a type given a vessel, and means nothing where there is none."""
    type_conf: float = 0.5
    """The probability from which a box is named by its likeliest type, not by `general_class`."""
    one_pass: bool = False
    """Whether stills get one pass by default even with `tile_stills`, as `export --size` asks."""

    def __post_init__(self) -> None:
        if self.general_class not in (None, *self.classes[:1]):
            raise InputError(
                f"The general class '{self.general_class}' of {self.name} is not its first class. "
                "Put it first, or leave it out."
            )

    def to_metadata(self) -> dict[str, str]:
        switches = self.architecture and self.architecture.switches()
        stored = {"format_version": FORMAT_VERSION, **asdict(self), "architecture": switches}
        return {METADATA_KEY: json.dumps(stored)}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: Path) -> "ModelCard":
        """Read the card from the metadata of the safetensors or ONNX file `source`."""
        if METADATA_KEY not in metadata:
            raise InputError(f"{source} holds no model card. Give a model made by Hullsight.")
        stored = json.loads(metadata[METADATA_KEY])
        require_known_format(source, stored.pop("format_version"), FORMAT_VERSION)
        # A later release may add keys that an earlier one can do without.
        stored = {key: _frozen(stored[key]) for key in stored.keys() & cls.__dataclass_fields__}
        switches, stored["architecture"] = stored["architecture"], None
        if switches is not None and switches.keys() <= vars(Architecture()).keys():
            stored["architecture"] = Architecture(**{k: _frozen(v) for k, v in switches.items()})
        return cls(**{**stored, "size": parse_size(stored["size"])})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
