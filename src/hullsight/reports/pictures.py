"""Pictures side by side, with boxes on them. Call these inside `plot_style`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox

from hullsight.core.arrays import Floats, Pixels
from hullsight.reports.labels import LINE_IN, short, tallest, text_width, wrapped
from hullsight.reports.style import PAGE_IN, SMALL_PT, TALLEST_IN, new_figure

_MAX_CAPTIONS = 12
_TALLEST_PICTURE_IN = 3.4
_LEGEND_IN = 0.3


@dataclass(frozen=True)
class Box:
    xyxy: Floats
    colour: str
    caption: str


def picture_grid(pixels: Pixels, titles: Sequence[Sequence[str]], margin_in: float = 0) -> Figure:
    """The picture under each title of one or more lines, on the figure's `axes` in order."""
    aspect = pixels.shape[0] / pixels.shape[1]
    most = 4 if aspect > 1 or len(titles) > 12 else 2 if len(titles) == 4 else 3
    rows = math.ceil(len(titles) / most)
    columns = math.ceil(len(titles) / rows)
    panel_in = (PAGE_IN - margin_in) / columns - 0.08
    texts = ["\n".join(wrapped(line, panel_in) for line in title) for title in titles]
    row_in = min(panel_in * aspect, _TALLEST_PICTURE_IN) + tallest(texts) + 0.13
    figure = new_figure(PAGE_IN, min(rows * row_in, TALLEST_IN - _LEGEND_IN))
    for place, text in enumerate(texts, start=1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(pixels)
        axes.set_title(text, size=SMALL_PT)
        axes.set_axis_off()
    return figure


def draw_boxes(figure: Figure, boxes: Mapping[Axes, Sequence[Box]]) -> None:
    """Draw boxes on a figure that is otherwise finished, with the captions that find room."""
    if layout := figure.get_layout_engine():
        layout.execute(figure)
    for axes, own in boxes.items():
        axes.apply_aspect()
        axes.set_autoscale_on(False)
        for box in own:
            corner, sides = box.xyxy[:2], box.xyxy[2:] - box.xyxy[:2]
            axes.add_patch(Rectangle(tuple(corner), *sides, fill=False, color=box.colour, lw=0.8))
        if len(own) <= _MAX_CAPTIONS:
            _draw_captions(axes, own, axes.bbox.width / figure.dpi)


def _draw_captions(axes: Axes, boxes: Sequence[Box], panel_in: float) -> None:
    """Put each caption on or under its box, inside the picture and clear of those before it."""
    width, height = axes.viewLim.width, abs(axes.viewLim.height)
    pixels_per_inch = width / panel_in
    tall = LINE_IN * pixels_per_inch
    taken: list[Bbox] = []
    for box in boxes:
        text = short(box.caption, panel_in - 0.05)
        wide = (text_width(text) + 0.03) * pixels_per_inch
        left, top, right, bottom = box.xyxy
        spots = (
            Bbox.from_bounds(max(min(x, width - wide), 0), y, wide, tall)
            for x, y in product((left, right - wide), (top - tall, bottom))
            if 0 <= y <= height - tall
        )
        free = (spot for spot in spots if not spot.count_overlaps(taken))
        inside = Bbox.from_bounds(max(min(left, width - wide), 0), top, wide, tall)
        has_room_inside = bottom - top > 3 * tall and not inside.count_overlaps(taken)
        if spot := next(free, inside if has_room_inside else None):
            taken.append(spot)
            axes.add_patch(Rectangle(tuple(spot.p0), wide, tall, color=box.colour, lw=0, zorder=2))
            x, y = spot.x0 + wide / 2, spot.y0 + tall / 2
            axes.text(x, y, text, size=SMALL_PT, ha="center", va="center", in_layout=False)
