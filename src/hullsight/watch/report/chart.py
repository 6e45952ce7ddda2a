"""Draws passages as bars, over the time that was not watched."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hullsight.reports.charts import legend_below
from hullsight.reports.labels import short
from hullsight.reports.style import PAGE_IN, colour, new_figure, plot_style
from hullsight.watch.report.figures import Total

_BLIND = "#d9dde2"
_LETTERS_ACROSS = 124


@plot_style()
def traffic_chart(totals: Mapping[str, Total], directions: Sequence[str]) -> Figure:
    """A bar for each total, split by `directions` if any are given."""
    figure = new_figure(PAGE_IN, 1.48)
    axes = figure.add_subplot(ylabel="Passages", xlim=(-0.6, len(totals) - 0.4))
    places, bars = np.arange(len(totals)), list(totals.values())
    series = {way: [bar.by_direction[way] for bar in bars] for way in directions}
    series = series or {"passages": [bar.passages for bar in bars]}
    entries: list[tuple[Artist, str]] = []
    stacked = np.zeros(len(bars))
    for index, (name, counts) in enumerate(series.items()):
        drawn = axes.bar(places, counts, 0.72, stacked, color=colour(index), zorder=3)
        entries.append((drawn[0], short(name)))
        stacked = stacked + counts
    top = max(stacked.max() * 1.08, 4)
    # It hangs from the top, where it is not hidden by the bars nor taken for one.
    watched = [top * (1 if bar.watched is None else bar.watched) for bar in bars]
    sides = np.arange(len(bars) + 1) - 0.5
    shade = axes.stairs(watched, sides, baseline=top, fill=True, color=_BLIND, lw=0)
    entries.append((shade, "share not watched"))

    step = math.ceil(len(bars) * (max(map(len, totals)) + 2) / _LETTERS_ACROSS)
    axes.set_xticks(places[::step], list(totals)[::step])
    axes.set_ylim(0, top)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(visible=False, axis="x")
    legend_below(figure, entries)
    return figure
