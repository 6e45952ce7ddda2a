"""Grad-CAM++ maps of several models, side by side."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from hullsight.core.arrays import Floats, Pixels
from hullsight.core.boxes import to_ltwh
from hullsight.core.detections import Detections
from hullsight.reports.charts import picture_grid, short
from hullsight.reports.style import plot_style

_MAX_CAPTIONS = 8


@plot_style()
def gradcam_figure(pixels: Pixels, maps: Mapping[str, tuple[Floats, Detections]]) -> Figure:
    """The picture, and then each model's map with the detections that it explains."""
    titles = [
        short(name) + ("" if len(found) else ": nothing detected")
        for name, (_, found) in maps.items()
    ]
    figure = picture_grid([(title, pixels) for title in ("Picture", *titles)])
    for axes, (heat, found) in zip(figure.axes[1:], maps.values(), strict=True):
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
