"""The figures of one model's evaluation. Scores are in percent."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hullsight.core.arrays import Floats, Ints
from hullsight.evaluation.errors import ErrorAnalysis
from hullsight.evaluation.matching import MATCH_IOU, RECALLS
from hullsight.evaluation.metrics import THRESHOLDS, ClassScores, Scores, SizeScores, step_of
from hullsight.media.effects import EFFECTS
from hullsight.reports.charts import bar_figure, legend_below
from hullsight.reports.heat_map import MOST_NAMES, HeatMap
from hullsight.reports.labels import short
from hullsight.reports.style import INK, PAGE_IN, PALETTE, colour, new_figure, percent, plot_style

MOST_CLASSES = 30
"""As many as a column holds bars for. The rest are in the tables."""


def commonest(scores: Scores) -> list[str]:
    """The classes that a figure has room for, in their own order."""
    ranked = sorted(scores.classes, key=lambda name: -scores.classes[name].boxes)
    return [name for name in scores.classes if name in ranked[:MOST_CLASSES]]


def pr_axes() -> tuple[Figure, Axes]:
    figure = new_figure()
    axes = figure.add_subplot(xlim=(0, 100), ylim=(0, 102))
    axes.set(xlabel="Recall (%)", ylabel="Precision (%)")
    return figure, axes


@plot_style()
def pr_figure(scores: Scores) -> Figure:
    figure, axes = pr_axes()
    names = [f"{name} {percent(each.map50 or 0)}" for name, each in scores.classes.items()]
    mean = scores.curves.mean(scores.pr_curves), f"mean {percent(scores.map50)}"
    legend_below(figure, _class_curves(axes, scores, 100 * RECALLS, scores.pr_curves, names, *mean))
    return figure


@plot_style()
def confidence_figure(scores: Scores, label: str) -> Figure:
    """Plot "Precision", "Recall" or "F1" against the threshold."""
    curves = getattr(scores.curves, label.lower())
    mean = scores.curves.mean(curves)
    if label == "Precision":
        # A class has none beyond its last detection, and nor then has the mean.
        silent = scores.curves.hits + scores.curves.false_alarms == 0
        lost = silent[~silent[:, step_of(scores.conf)]].any(axis=0) | silent.all(axis=0)
        curves, mean = np.where(silent, np.nan, curves), np.where(lost, np.nan, mean)
    figure = new_figure()
    axes = figure.add_subplot(xlim=(0, 1), ylim=(0, 102))
    axes.set(xlabel="Confidence threshold", ylabel=f"{label} (%)")
    axes.axvline(scores.conf, color=INK, linestyle=":", linewidth=0.8)
    names = list(scores.classes)
    legend_below(figure, _class_curves(axes, scores, THRESHOLDS, curves, names, mean, "mean"))
    return figure


def _class_curves(
    axes: Axes,
    scores: Scores,
    x: Floats,
    curves: Floats,
    names: Sequence[str],
    mean: Floats,
    mean_name: str,
) -> list[tuple[Artist, str]]:
    """Draw each class and their mean, and give the legend's entries."""
    shown = np.flatnonzero(scores.curves.truths).tolist()
    entries: list[tuple[Artist, str]] = []
    if len(shown) > len(PALETTE):
        grey = axes.plot(x, 100 * curves[shown].T, color="#b9c1c9", lw=0.5)
        entries.append((grey[0], "each class"))
    elif len(shown) > 1:
        entries += zip(
            axes.plot(x, 100 * curves[shown].T, lw=0.8), (names[i] for i in shown), strict=True
        )
    mean_name = names[shown[0]] if len(shown) == 1 else mean_name
    return [*entries, (axes.plot(x, 100 * mean, color=INK, linewidth=1.6)[0], mean_name)]


@plot_style()
def ap_figure(groups: Mapping[str, ClassScores | SizeScores]) -> Figure:
    series = {
        "AP50": [each.map50 and 100 * each.map50 for each in groups.values()],
        "AP50-95": [each.map50_95 and 100 * each.map50_95 for each in groups.values()],
    }
    return bar_figure([*groups], series, "{:.1f}".format, "Average precision (%)", (0, 100))


@plot_style()
def confusion_figures(models: Sequence[tuple[str, ErrorAnalysis]]) -> list[Figure]:
    """Draw each model's matrix as shares of each row. A lone model's rows give their counts."""
    matrices = np.array([errors.confusion() for _, errors in models])
    names = [*models[0][1].classes, "background"]
    if len(names) > MOST_NAMES:
        matrices, names = _with_rare_classes_joined(matrices, names)
    totals = matrices.sum(axis=2, keepdims=True)
    shares = np.where(matrices > 0, matrices / np.maximum(totals, 1), np.nan)
    counted = [
        f"{short(name, 1.1)} ({total})" for name, (total,) in zip(names, totals[0], strict=True)
    ]
    names = list(map(short, names))
    rows = counted if len(models) == 1 else names
    heat_map = HeatMap(rows, names, "Share of row", x_name="Detected as", y_name="True class")
    return heat_map.figures([(name, own) for (name, _), own in zip(models, shares, strict=True)])


def _with_rare_classes_joined(matrices: Ints, names: Sequence[str]) -> tuple[Ints, list[str]]:
    ranked = np.argsort(-matrices[0, :-1].sum(axis=1), kind="stable")
    kept, rare = np.sort(ranked[:MOST_CLASSES]), ranked[MOST_CLASSES:]
    one_hot = np.eye(len(names), dtype=int)
    groups = np.vstack([one_hot[kept], one_hot[rare].sum(axis=0), one_hot[-1]])
    group_names = [*(names[index] for index in kept), f"{len(rare)} others", names[-1]]
    return groups @ matrices @ groups.T, group_names


@plot_style()
def error_figure(errors: ErrorAnalysis) -> Figure:
    kinds = errors.kinds()
    span = 0, max(*kinds.values(), 1) * 1.1
    figure = bar_figure(list(kinds), {"errors": list(kinds.values())}, str, "Errors", span)
    figure.axes[0].xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


@plot_style()
def iou_figure(errors: ErrorAnalysis) -> Figure:
    figure = new_figure(height_in=2)
    axes = figure.subplots()
    ious = errors.ious()
    axes.hist(ious[ious > 0], bins=20, range=(0, 1), rwidth=0.9)
    axes.axvline(MATCH_IOU, color=INK, linestyle=":", linewidth=0.8)
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    label = f"IoU with the best detection of its class\n({(ious == 0).sum():,} have none)"
    axes.set(xlim=(0, 1), xlabel=label, ylabel="True boxes")
    return figure


@plot_style()
def weather_figure(models: Mapping[str, Scores]) -> Figure:
    """A panel an effect, and a line a model."""
    figure = new_figure(PAGE_IN, 2)
    panels = figure.subplots(1, len(EFFECTS), sharey=True)
    shown = [
        (colour(i), name, each) for i, (name, each) in enumerate(models.items()) if each.weather
    ]
    for axes, effect in zip(panels, EFFECTS, strict=True):
        for tint, name, scores in shown:
            levels = {0.0: scores, **scores.weather[effect]}
            maps = [100 * each.map50 for each in levels.values()]
            axes.plot([*levels], maps, "o-", color=tint, label=name, markersize=3)
            axes.set(title=effect, xlabel="Strength", xticks=[*levels], ylim=(0, 102))
    panels[0].set_ylabel("mAP50 (%)")
    if len(models) > 1:
        legend_below(figure, [(line, str(line.get_label())) for line in panels[0].lines])
    return figure
