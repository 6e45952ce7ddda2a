"""Parts of charts that several reports draw. Call them inside `plot_style`."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from hullsight.reports.labels import LINE_IN, short, widest
from hullsight.reports.style import COLUMN_IN, SMALL_PT, colour, new_figure

_KEY_IN = 0.34
"""What an entry of a legend takes beside its text."""


def legend_below(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put the legend below the axes, where it can hide no curve, and add the height for it."""
    room = figure.get_figwidth() - 0.1
    labels = [short(label, room - _KEY_IN) for _, label in entries]
    lines = math.ceil(len(labels) / max(room // (widest(labels) + _KEY_IN), 1))
    handles, columns = [handle for handle, _ in entries], math.ceil(len(labels) / lines)
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.1 + 1.05 * LINE_IN * lines)


def bar_figure(
    names: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    spell: Callable[[float], str],
    x_name: str,
    x_range: tuple[float, float],
) -> Figure:
    """A group of level bars for each name, each with its value at its end."""
    figure = new_figure(COLUMN_IN, 0.5 + max(len(names) * (0.04 + 0.11 * len(series)), 0.8))
    axes = figure.add_subplot(xlabel=x_name, xlim=x_range)
    thickness = 0.84 / len(series)
    for index, (label, values) in enumerate(series.items()):
        places = np.arange(len(names)) + (index - (len(series) - 1) / 2) * thickness
        lengths = [value or 0 for value in values]
        bars = axes.barh(places, lengths, thickness * 0.92, color=colour(index), label=label)
        texts = ["no boxes" if value is None else spell(value) for value in values]
        axes.bar_label(bars, texts, padding=2, fontsize=SMALL_PT)
    axes.set_yticks(range(len(names)), list(map(short, names)))
    margin = 0.5 if len(names) > 1 else 1
    axes.set_ylim(len(names) - 1 + margin, -margin)
    axes.grid(visible=False, axis="y")
    if len(series) > 1:
        legend_below(figure, [(bars[0], str(bars.get_label())) for bars in axes.containers])
    return figure
