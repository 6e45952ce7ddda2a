"""How to train. Needs no PyTorch."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from hullsight.core.errors import InputError, describe_faults
from hullsight.core.size import parse_size

DEFAULT_EPOCHS = 100
DEFAULT_RATES = {"offsets": 0.1, "classify.classify.weight": 1 / 8}
"""The second is the wide classifier. Adam moves each weight alike, so with eight times the usual
inputs its logits would run eight times as far."""
USUAL_CLASS_GAIN = 0.5
_LENGTHS = ("epochs", "steps", "minutes")
_FROM_SCRATCH = {"backbone_rate": 1.0, "freeze": 0, "class_gain": USUAL_CLASS_GAIN, "mosaic": 1.0}
_FROM_TRAINED = {"backbone_rate": 0.1, "freeze": 4, "class_gain": 2.0, "mosaic": 0.0}
FEW_PICTURES, MANY_PICTURES = 100, 500
_KEEPING = {"batch": 8, "nominal_batch": 8, "weight_decay": 0, "paste": 3, "weather": 0.4}
_KEEPING |= {"learning_rate": 0.003, "backbone_rate": 0.2}


class Recipe(BaseModel):
    """The defaults suit a few hundred pictures."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True
    )

    size: str | None = None
    """The long side, or WxH. By default it follows the size of the pictures and their boxes."""
    epochs: int | None = Field(default=None, gt=0)
    """Passes over the data: 100, unless steps or minutes is given."""
    steps: int | None = Field(default=None, gt=0)
    """Train on this many batches, instead of a number of epochs."""
    minutes: float | None = Field(default=None, gt=0)
    """Fit the whole schedule into this time, instead of a number of epochs."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Fixes the starting weights, the order of the pictures and their augmentation."""
    batch: int = Field(default=16, gt=0)
    """Pictures in a batch, over all devices together."""
    nominal_batch: int = Field(default=16, gt=0)
    """Gradients add up over about this many pictures before each update."""
    optimiser: Literal["muon", "adamw", "sgd"] = "muon"
    """Muon learns the most from a short run."""
    learning_rate: float | None = Field(default=None, gt=0)
    """The peak rate: 0.01 for SGD, 0.005 for Muon if it starts trained, otherwise 0.003."""
    backbone_rate: float | None = Field(default=None, gt=0)
    """The backbone's share of that rate: 0.1 if it starts trained, otherwise 1."""
    rates: dict[str, Annotated[float, Field(gt=0)]] | None = None
    """Shares of that rate, by a part of the weights' names, as in --rates.neck 0.5."""
    freeze: Literal[0, 2, 4, 8, 16, 32] | None = None
    """Keep the backbone fixed down to this stride: 4 if it starts trained, otherwise 0."""
    keep: float | None = Field(default=None, ge=0, le=1)
    """How firmly to keep what the starting model knew: 1 up to 100 pictures, and 0 from 500."""
    class_gain: float | None = Field(default=None, gt=0)
    """The weight of the class loss, beside 7.5 for the boxes: 2 if it starts trained, or 0.5."""
    momentum: float = Field(default=0.9, ge=0, lt=1)
    """Of the gradient."""
    weight_decay: float = Field(default=0.05, ge=0)
    """On kernels and matrices only."""
    decay: Literal["linear", "cosine"] = "linear"
    """How the rate falls to a hundredth of its peak."""
    warmup_epochs: float = Field(default=1, ge=0)
    """At least 100 batches, and at most a fifth of the run."""
    patience: int = Field(default=100, gt=0)
    """Stop after this many epochs, and three validations, without a better mAP50-95."""
    validate_every: int | None = Field(default=None, gt=0)
    """Epochs between validations. By default there are five in a run."""
    save_every: int | None = Field(default=None, gt=0)
    """Epochs between checkpoints, by default one. A validated epoch is always saved."""
    adaptive_canvas: bool = True
    """Save work: start large ships small, and cut bands or windows around the others."""
    bfloat16: bool | None = None
    """Compute in bfloat16 on a CPU. It is quicker only where the CPU has instructions for it."""
    small_first_boxes: bool = True
    """Untrained boxes are a few cells wide, not 15, so each level takes ships of its own size."""
    mosaic: float | None = Field(default=None, ge=0, le=1)
    """The chance that a sample is made of four pictures: 0 if it starts trained, otherwise 1."""
    mixup: float = Field(default=0, ge=0, le=1)
    """The chance that a sample is blended with another."""
    plain_share: float = Field(default=0.25, ge=0, le=1)
    """The last part of the run, which has no mosaic or mixup."""
    zoom: float = Field(default=0.5, ge=0, lt=1)
    """Pictures are scaled by 1 plus or minus this."""
    shift: float = Field(default=0.1, ge=0, le=1)
    """And moved by up to this share of the canvas."""
    rotation: float = Field(default=0, ge=0, le=180)
    """And turned by up to this many degrees."""
    flip: float = Field(default=0.5, ge=0, le=1)
    """The chance of a mirror image."""
    hue: float = Field(default=0.015, ge=0, le=0.5)
    """The largest change of hue, in turns."""
    saturation: float = Field(default=0.7, ge=0, le=1)
    """Saturation is scaled by 1 plus or minus this."""
    brightness: float = Field(default=0.4, ge=0, le=1)
    """Brightness is scaled by 1 plus or minus this."""
    weather: float = Field(default=0, ge=0, le=1)
    """The chance of simulated fog, low light or overexposure."""
    paste: float | None = Field(default=None, ge=0, le=8)
    """The mean number of tries to paste a ship from another picture onto a picture's water."""

    balance: float | None = Field(default=None, ge=0, le=1)
    """Draw pictures of rare classes more often: 1 evens the classes out, and 0.5 goes half way."""

    @field_validator("size", mode="before")
    @classmethod
    def _spell_size(cls, size: int | str | tuple[int, int] | None) -> str | None:
        if size is None:
            return None
        parsed = parse_size(size)
        return str(parsed) if isinstance(parsed, int) else "x".join(map(str, parsed))

    @field_validator("freeze", mode="before")
    @classmethod
    def _read_stride(cls, stride: object) -> object:
        """The command line gives text, which pydantic does not match with a literal number."""
        return int(stride) if isinstance(stride, str) and stride.isdecimal() else stride

    @field_validator("rates", mode="before")
    @classmethod
    def _join_names(cls, rates: object) -> object:
        """Undo the nesting that TOML and the command line make of a name with dots."""
        return dict(_flat(rates)) if isinstance(rates, Mapping) else rates

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        given = [name for name in _LENGTHS if getattr(self, name)]
        if len(given) > 1:
            raise ValueError(f"Give {given[0]} or {given[1]}, not both")
        return self

    def changed(self, changes: Mapping[str, object]) -> "Recipe":
        values = self.model_dump(exclude_unset=True)
        if any(map(changes.get, _LENGTHS)):
            values |= dict.fromkeys(_LENGTHS)
        try:
            return Recipe.model_validate({**values, **changes})
        except ValidationError as error:
            raise InputError(f"{describe_faults(error, Recipe)}.") from None

    def settled(self, starts_trained: bool) -> "Recipe":
        """Make the choices that were left to depend on how the network starts."""
        choices = _FROM_TRAINED if starts_trained else _FROM_SCRATCH
        if starts_trained and self.optimiser == "muon":
            choices = choices | {"learning_rate": 0.005}
        open_choices = {k: v for k, v in choices.items() if getattr(self, k) is None}
        rates = {"offsets": DEFAULT_RATES["offsets"]} if self.optimiser == "sgd" else DEFAULT_RATES
        return self.changed({**open_choices, "rates": rates | (self.rates or {})})

    def keeping(self, keep: float) -> "Recipe":
        """With `keep`, and with the settings that go with it wherever none was given."""
        given = self.model_dump(exclude_unset=True, exclude_none=True)
        choices = _KEEPING | ({} if self.optimiser == "muon" else {"learning_rate": None})
        return self.changed((choices if keep else {}) | given | {"keep": keep})


def suitable_keep(pictures: int) -> float:
    """The more pictures there are, the less a run needs of its start.

    >>> [suitable_keep(count) for count in (30, 100, 224, 500, 900)]
    [1, 1.0, 0.5, 0.0, 0]
    """
    keep = math.log(MANY_PICTURES / pictures) / math.log(MANY_PICTURES / FEW_PICTURES)
    return round(min(max(keep, 0), 1), 2)


def _flat(nested: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


_PUBLISHED = Recipe(
    size="640",
    batch=32,
    nominal_batch=64,
    optimiser="sgd",
    backbone_rate=1,
    freeze=0,
    keep=0,
    class_gain=0.5,
    mosaic=1,
    momentum=0.937,
    weight_decay=0.0005,
    warmup_epochs=3,
    validate_every=1,
    adaptive_canvas=False,
    small_first_boxes=False,
)
RECIPES = {
    "default": Recipe(),
    "msc-yolo": _PUBLISHED.changed({"epochs": 300, "rotation": 5, "plain_share": 10 / 300}),
    "ak-dsam-yolov13": _PUBLISHED.changed(
        {"epochs": 200, "decay": "cosine", "mixup": 0.1, "plain_share": 0}
    ),
}


def named_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"There is no recipe '{name}'. Choose one of: {', '.join(RECIPES)}.")
    return RECIPES[name]
