"""Draw where models look when they find a ship."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hullsight.core.arrays import Floats, Pixels
from hullsight.core.card import ModelCard
from hullsight.core.detections import Detections
from hullsight.core.errors import InputError
from hullsight.core.files import refuse_existing
from hullsight.core.size import parse_size
from hullsight.inference.model_files import find_weights
from hullsight.inference.options import DetectorOptions
from hullsight.media.images import read_image
from hullsight.media.sources import find_sources
from hullsight.models.network import Network
from hullsight.models.weights import load_network
from hullsight.reports.pictures import Box, draw_boxes, picture_grid
from hullsight.reports.style import plot_style, publish
from hullsight.studies.gradcam import explain_picture

_BAR_IN = 0.65


def explain(
    pictures: Sequence[Path | str],
    models: Sequence[DetectorOptions],
    out: Path,
    overwrite: bool = False,
    layer: str | None = None,
    box: str | None = None,
) -> Iterator[Path | InputError]:
    """Write a figure for each picture, as .png and .pdf, and yield the path of the first.

    A file that cannot be read yields its error instead, and the rest go on.
    """
    ship = _parse_box(box) if box else None
    sources = find_sources(pictures, out)
    figures = (source.result(out, suffix) for source in sources for suffix in (".png", ".pdf"))
    refuse_existing(*figures, overwrite=overwrite)
    loaded = list(map(_load, models))
    names = [card.name for _, card in loaded]
    if len(set(names)) < len(names):
        names = [str(options.model) for options in models]
    for source in sources:
        try:
            if source.is_video:
                raise InputError(f"{source} is not a picture. Give stills.")
            pixels = read_image(source.path)
            if ship is not None and (ship[:2] >= pixels.shape[1::-1]).any():
                raise InputError(f"The box {box} lies outside {source}. Give it in its pixels.")
        except InputError as error:
            yield error
            continue
        maps = [explain_picture(network, card, pixels, layer, ship) for network, card in loaded]
        path = source.result(out, ".png")
        publish(gradcam_figure(pixels, dict(zip(names, maps, strict=True))), path)
        yield path


def _parse_box(text: str) -> Floats:
    with suppress(ValueError):
        left, top, right, bottom = corners = np.array(text.split(","), np.float32)
        if 0 <= left < right < np.inf and 0 <= top < bottom < np.inf:
            return corners
    raise InputError(f"'{text}' is not a box. Give X1,Y1,X2,Y2 in pixels, as in 40,120,300,180.")


def _load(options: DetectorOptions) -> tuple[Network, ModelCard]:
    network, card = load_network(find_weights(options.model))
    size = card.size if options.size is None else parse_size(options.size)
    conf = card.conf if options.conf is None else options.conf
    return network, replace(card, size=size, conf=conf)


@plot_style()
def gradcam_figure(pixels: Pixels, maps: Mapping[str, tuple[Floats, Detections]]) -> Figure:
    """Draw the picture, and then each model's map with the detections that it explains."""
    titles = [(name, *_why_blank(*explained)) for name, explained in maps.items()]
    figure = picture_grid(pixels, [("Picture",), *titles], margin_in=_BAR_IN)
    boxes = {}
    for axes, (heat, found) in zip(figure.axes[1:], maps.values(), strict=True):
        shown = axes.imshow(100 * heat, cmap="turbo", vmin=0, vmax=100, alpha=0.5)
        ships = zip(found.xyxy, found.labels, found.scores, strict=True)
        boxes[axes] = [Box(xyxy, "white", f"{label} {score:.2g}") for xyxy, label, score in ships]
    figure.set_figheight(height := max(figure.get_figheight(), 1.6))  # For the bar's label.
    label = "Share of peak (%)"
    figure.colorbar(shown, ax=figure.axes[:], label=label, shrink=0.8, aspect=8 * height, pad=0.02)
    draw_boxes(figure, boxes)
    return figure


def _why_blank(heat: Floats, found: Detections) -> list[str]:
    if not len(found):
        return ["nothing detected"]
    return [] if heat.any() else ["this layer adds nothing"]
