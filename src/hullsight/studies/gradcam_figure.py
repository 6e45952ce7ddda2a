"""Grad-CAM++ maps of several models, side by side."""

import math
from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hullsight.core.arrays import Floats, Pixels
from hullsight.core.boxes import to_ltwh
from hullsight.core.detections import Detections
from hullsight.reports.charts import short
from hullsight.reports.style import new_figure, plot_style

_COLUMNS = 3
_PANEL_INCHES = 3.6
_MAX_CAPTIONS = 8


@plot_style()
def gradcam_figure(pixels: Pixels, maps: Mapping[str, tuple[Floats, Detections]]) -> Figure:
    """The picture, and then each model's map with the detections that it explains."""
    panels, aspect = len(maps) + 1, pixels.shape[0] / pixels.shape[1]
    columns = 2 if panels == 4 else min(panels, _COLUMNS)
    rows = math.ceil(panels / columns)
    figure = new_figure(columns * _PANEL_INCHES, rows * (_PANEL_INCHES * min(aspect, 2) + 0.3))
    grid = [figure.add_subplot(rows, columns, place + 1) for place in range(panels)]
    for axes in grid:
        axes.imshow(pixels)
        axes.set_axis_off()
    grid[0].set_title("Picture")
    for axes, (name, (heat, found)) in zip(grid[1:], maps.items(), strict=True):
        axes.set_title(short(name) if len(found) else f"{short(name)}: nothing detected")
        axes.imshow(heat, cmap="turbo", vmin=0, vmax=1, alpha=0.5)
        for ltwh, label, score in zip(to_ltwh(found.xyxy), found.labels, found.scores, strict=True):
            left, top, width, height = ltwh
            axes.add_patch(Rectangle((left, top), width, height, fill=False, color="white", lw=0.8))
            if len(found) <= _MAX_CAPTIONS:
                patch = {"facecolor": "white", "linewidth": 0, "pad": 1}
                side = "bottom" if top > 0.08 * len(pixels) else "top"
                text = f"{short(label)} {score:.2f}"
                axes.text(left, top, text, size=7, va=side, bbox=patch, clip_on=True)
    return figure
