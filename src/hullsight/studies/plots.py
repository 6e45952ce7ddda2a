"""A study's figures. Scores are in percent, and a variant has one colour throughout."""

import math
from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from hullsight.evaluation.errors import JudgedPicture
from hullsight.evaluation.matching import RECALLS
from hullsight.evaluation.report import gallery
from hullsight.evaluation.report.score_plots import commonest, pr_axes
from hullsight.reports.charts import legend_below
from hullsight.reports.heat_map import HeatMap
from hullsight.reports.labels import short, tallest, widest, wrapped
from hullsight.reports.pictures import Box, draw_boxes, picture_grid
from hullsight.reports.style import (
    COLUMN_IN,
    INK,
    PAGE_IN,
    TALLEST_IN,
    colour,
    new_figure,
    plot_style,
)
from hullsight.studies.results import METRICS, Comparison, VariantResult

_EXAMPLES = 3
_EXAMPLE_SIDE = 1024
_COSTS = (
    "Parameters (M)",
    "GFLOPs at 640\N{MULTIPLICATION SIGN}640",
    "Latency at 640\N{MULTIPLICATION SIGN}640 (ms)",
)


@plot_style()
def dispersion_figure(comparison: Comparison) -> Figure:
    rows, metrics = comparison.rows, comparison.metrics
    names = [wrapped(row.name, 2) for row in rows]
    lines = math.ceil(len(metrics) / (4 if widest(names) < 1.4 else 3))
    columns = math.ceil(len(metrics) / lines)
    figure = new_figure(
        PAGE_IN, min(lines * (0.55 + (tallest(names) + 0.035) * len(rows)), TALLEST_IN)
    )
    for index, metric in enumerate(metrics):
        axes = figure.add_subplot(lines, columns, index + 1, ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), names if index % columns == 0 else [])
        axes.axvline(100 * rows[0].values(metric).mean(), color=INK, linestyle=":", linewidth=0.8)
        for place, row in enumerate(rows):
            values = 100 * row.values(metric)
            if metric in comparison.estimates:
                span = comparison.estimates[metric][place].interval
                axes.plot([100 * span.low, 100 * span.high], [place] * 2, color=colour(place))
            axes.plot(values.mean(), place, "o", color=colour(place))
            if len(values) > 1:
                axes.plot(
                    values, np.full(len(values), place), "|", color=INK, markersize=6, mew=0.6
                )
        axes.set_xlabel(f"{METRICS[metric]} (%)")
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5]))
    return figure


@plot_style()
def pr_figure(comparison: Comparison) -> Figure:
    figure, axes = pr_axes()
    for row in comparison.rows:
        curves = [run.scores.curves.mean(run.scores.pr_curves) for run in row.runs]
        axes.plot(100 * RECALLS, 100 * np.mean(curves, axis=0))
    names = [row.name for row in comparison.rows]
    legend_below(figure, list(zip(axes.lines, names, strict=True)))
    return figure


@plot_style()
def class_figure(comparison: Comparison) -> Figure:
    rows = comparison.rows
    first = rows[0].runs[0].scores
    classes = [name for name in commonest(first) if first.classes[name].boxes]
    by_row = [[[run.scores.classes[c].map50 for c in classes] for run in row.runs] for row in rows]
    means = np.array([np.array(seeds, float).mean(axis=0) for seeds in by_row])
    names, classes = [wrapped(row.name) for row in rows], list(map(short, classes))
    # The longer list goes down the side, where there is room for its numbers.
    if len(classes) > len(names):
        return HeatMap(classes, names, "AP50", decimals=1).figures([("", means.T)])[0]
    return HeatMap(names, classes, "AP50", decimals=1).figures([("", means)])[0]


@plot_style()
def cost_figure(comparisons: Sequence[Comparison]) -> Figure | None:
    """Plot accuracy against each known cost, with a colour a variant and a shape a data set."""
    rows = [row for each in comparisons for row in each.rows]
    if not (known := [name for name in _COSTS if any(_costs(row)[name] for row in rows)]):
        return None
    figure = new_figure(COLUMN_IN if len(known) == 1 else PAGE_IN, 2.2)
    panels = figure.subplots(1, len(known), sharey=True, squeeze=False)[0]
    names = list(dict.fromkeys(row.name for row in rows))
    shapes = list(islice(cycle("osD^vP"), len(comparisons)))
    for comparison, shape in zip(comparisons, shapes, strict=True):
        for row, estimate in zip(comparison.rows, comparison.estimates["map50_95"], strict=True):
            span, tint = estimate.interval, colour(names.index(row.name))
            for axes, name in zip(panels, known, strict=True):
                if cost := _costs(row)[name]:
                    axes.plot([cost] * 2, [100 * span.low, 100 * span.high], color=tint, lw=0.6)
                    axes.plot(cost, 100 * span.mean, shape, color=tint)
    for axes, name in zip(panels, known, strict=True):
        axes.set_xlabel(name)
    panels[0].set_ylabel("mAP50-95 (%)")
    keys = [(colour(index), "o", name) for index, name in enumerate(names)]
    if len(comparisons) > 1:
        keys += [(INK, shape, each.data) for shape, each in zip(shapes, comparisons, strict=True)]
    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], color=tint, marker=shape, linestyle=""), name) for tint, shape, name in keys
    ]
    legend_below(figure, entries)
    return figure


def _costs(row: VariantResult) -> dict[str, float | None]:
    costs = row.parameters and row.parameters / 1e6, row.gflops, row.latency_ms
    return dict(zip(_COSTS, costs, strict=True))


@plot_style()
def detection_figures(comparison: Comparison) -> list[tuple[str, Figure]]:
    """Draw the pictures on which the rows' counts of errors differ most, each with its name."""
    outcomes = list(zip(*(row.errors.pictures for row in comparison.rows), strict=True))
    spread = [np.ptp([each.misses + each.false_alarms for each in own]) for own in outcomes]
    ranked = (outcomes[index] for index in np.argsort(np.negative(spread), kind="stable"))
    shown = islice((own for own in ranked if own[0].sample.path.is_file()), _EXAMPLES)
    return [(own[0].sample.path.name, _detections(comparison.rows, own)) for own in shown]


def _detections(rows: Sequence[VariantResult], outcomes: Sequence[JudgedPicture]) -> Figure:
    pixels, scale = gallery.fitted(outcomes[0].sample, _EXAMPLE_SIDE)
    titles = [(row.name, gallery.tally(each)) for row, each in zip(rows, outcomes, strict=True)]
    figure = picture_grid(pixels, titles)
    tints = {kind: "#{:02x}{:02x}{:02x}".format(*rgb) for kind, rgb in gallery.COLOURS.items()}
    legend_below(figure, [(Patch(color=tint), kind) for kind, tint in tints.items()])
    marks = (gallery.marks_of(each, scale, outcomes[0].missed) for each in outcomes)
    boxes = ([Box(mark.xyxy, tints[mark.kind], mark.name) for mark in own] for own in marks)
    draw_boxes(figure, dict(zip(figure.axes, boxes, strict=True)))
    return figure
