"""The look of every plot, and how it becomes a file or part of a page."""

import base64
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager, rcsetup
from matplotlib.figure import Figure

from hullsight.media.drawing import cjk_font

log = logging.getLogger(__name__)

# Okabe and Ito's colours, then Paul Tol's: both stay apart for colour-blind readers.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933",
    "#882255", "#44aa99", "#661100", "#777777", "#117733", "#aa4499",
)  # fmt: skip
INK = "#1c2530"
HEAT = "Blues"
DOTS_PER_INCH = 300

# A figure goes into a two-column paper unscaled, so these are its sizes in print.
COLUMN_IN, PAGE_IN = 3.5, 7.2
TALLEST_IN = 9.0
SMALL_PT = 7


def _font_families() -> list[str]:
    """The plots' font, and a Chinese one if there is one, since class names may need it."""
    if not (path := cjk_font()):
        return ["DejaVu Sans"]
    font_manager.fontManager.addfont(path)  # Its own list is cached, and misses later installs.
    return ["DejaVu Sans", font_manager.FontProperties(fname=path).get_name()]


_TICKS = {"size": 2.5, "width": 0.6, "pad": 2}
_STYLE: dict[Any, Any] = {
    "font.family": _font_families(),
    "font.size": 8,
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
    "text.color": INK,
    "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
    "axes.titlesize": 8,
    "axes.titlepad": 3,
    "axes.labelpad": 3,
    "axes.linewidth": 0.6,
    **{f"{axis}tick.labelsize": SMALL_PT for axis in "xy"},
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in _TICKS.items()},
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e4e8ec",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": SMALL_PT,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0.1,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.04,
    "figure.constrained_layout.w_pad": 0.04,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}


def percent(fraction: float) -> str:
    """A score as reports give it, in tables and plots alike."""
    return f"{100 * fraction:.1f}"


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


@contextmanager
def plot_style() -> Iterator[None]:
    """Make and save figures inside this. It also serves as a decorator: `@plot_style()`."""
    with (
        matplotlib.rc_context(_STYLE),
        warnings.catch_warnings(record=True, action="always") as raised,
    ):
        yield
    if any("missing from font" in str(each.message) for each in raised):
        _ask_for_a_font()


@cache
def _ask_for_a_font() -> None:
    log.warning(
        "No font here has every letter of the names, so plots show boxes for some. For Chinese, "
        "Japanese or Korean, install Noto Sans CJK."
    )


def new_figure(width_in: float = COLUMN_IN, height_in: float = 2.4) -> Figure:
    """A figure that needs no pyplot, and so no window and no closing."""
    return Figure(figsize=(width_in, height_in), dpi=DOTS_PER_INCH)


@plot_style()
def publish(figure: Figure, path: Path | None = None) -> str:
    """The figure as a PNG data URI. With `path`, it is also written there as .png and .pdf."""
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".png").write_bytes(png.getvalue())
        figure.set_layout_engine("none")  # Laying out is half the time, and is done.
        figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})
    return data_uri(png.getvalue(), "image/png")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
