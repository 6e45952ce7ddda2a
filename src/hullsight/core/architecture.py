"""Which network to build: a base, and the papers' modules as switches on it."""

from dataclasses import dataclass, fields, replace
from typing import Literal

from hullsight.core.errors import InputError

Base = Literal["fast", "yolo11", "yolov13"]
Upsampler = Literal["nearest", "bilinear", "bicubic", "carafe", "dysample", "dysample-static"]
BoxLoss = Literal["ciou", "diou", "giou", "eiou", "wiou", "wiou-v1", "aiou"]
StartShape = Literal["rows", "centred", "line", "ring"]
STRIDES: tuple[int, ...] = (8, 16, 32)


@dataclass(frozen=True)
class Architecture:
    """A base and its switches. Each works on every base, so an ablation's row is one of these."""

    base: Base = "fast"
    scale: Literal["n", "s"] = "n"
    """`s` doubles the channels."""
    backbone: str | None = None
    """A timm model, which replaces the base's own backbone."""
    msam: bool = False
    sda_head: bool = False
    sda_weights: bool = False
    """Weigh SDA-Head's branches at each place by its scale branch, instead of equally."""
    cpg: bool = False
    wide_classifier: bool = False
    """Classify by way of CPG's 512-channel feature, even without CPG."""
    akconv: Literal["off", "plain", "nested"] = "off"
    """The form of AKC3k2 that replaces the early backbone blocks and the neck's."""
    akconv_deep: bool = False
    """Also replace the blocks of the last two backbone stages, with nested AKC3k2."""
    akconv_points: int = 5
    akconv_shape: StartShape | tuple[tuple[float, float], ...] = "rows"
    """Where the points start: a named shape, or a (row, column) for each."""
    akconv_offset_gradient: float = 1.0
    upsampler: Upsampler = "nearest"
    dsam: bool = False
    dsam_mix: bool = False
    """Mix DSAM's output back to the width of its input, ahead of the head."""
    box_loss: BoxLoss = "ciou"
    aiou_exponent: float = 2.0
    stride4: bool = False
    """Add a level at stride 4, for small ships."""
    plugins: tuple[str, ...] = ()
    """Parts from the user's own code, each as `kind:name`."""

    def __post_init__(self) -> None:
        if self.akconv_points < 1 or not self.akconv_shape:
            raise InputError("AKConv needs at least one point.")
        for kind in ("upsampler", "backbone", "box_loss"):
            if sum(name.startswith(f"{kind}:") for name in self.plugins) > 1:
                raise InputError(f"A model takes one {kind} plug-in. Leave the others out.")
        if self.sda_weights and not self.sda_head:
            raise InputError("sda_weights weighs the branches of SDA-Head. Switch on sda_head too.")
        if self.aiou_exponent < 1:
            raise InputError(
                "aiou_exponent must be 1 or more: below that, its gradient at equal sizes is NaN."
            )

    @property
    def strides(self) -> tuple[int, ...]:
        """Those of the head's levels. An added one comes last, so the others keep their names."""
        return (*STRIDES, 4) if self.stride4 else STRIDES

    def switches(self) -> dict[str, object]:
        """The fields that are not at their defaults. Stored models rely on the defaults staying."""
        values = ((field.name, getattr(self, field.name), field.default) for field in fields(self))
        return {name: value for name, value, default in values if value != default}

    @property
    def name(self) -> str:
        """The nearest preset, and how it differs: `yolo11n+msam+upsampler=carafe`."""

        def from_preset(name: str) -> str:
            changed = [(k, v) for k, v in vars(self).items() if v != getattr(PRESETS[name], k)]
            words = [k if v is True else f"{k}={v}" for k, v in changed if k != "plugins"]
            return "+".join([name, *words, *(each.partition(":")[2] for each in self.plugins)])

        names = [from_preset(name) for name, each in PRESETS.items() if each.base == self.base]
        return min(names, key=lambda name: (name.count("+"), name.count("=")))


FAST_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"

_MSC = Architecture("yolo11", msam=True, sda_head=True, cpg=True)
_AK_DSAM = Architecture("yolov13", akconv="plain", upsampler="dysample", dsam=True, box_loss="aiou")

PRESETS = {
    "fast": Architecture("fast", backbone=FAST_BACKBONE),
    "msc-yolo": _MSC,
    "ak-dsam-yolov13": _AK_DSAM,
    "yolo11n": Architecture("yolo11"),
    "yolov13n": Architecture("yolov13"),
    "msc-yolo-s": replace(_MSC, scale="s"),
    "ak-dsam-yolov13-s": replace(_AK_DSAM, scale="s"),
    "yolo11s": Architecture("yolo11", scale="s"),
    "yolov13s": Architecture("yolov13", scale="s"),
}


def preset(name: str) -> Architecture:
    if name.lower() not in PRESETS:
        raise InputError(f"There is no model '{name}'. Choose one of: {', '.join(PRESETS)}.")
    return PRESETS[name.lower()]
