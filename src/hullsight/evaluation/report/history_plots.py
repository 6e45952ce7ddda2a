"""Loss and metric curves over the epochs: faint where raw, bold where smoothed."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hullsight.evaluation.history import Epoch
from hullsight.reports.charts import legend_below
from hullsight.reports.labels import short
from hullsight.reports.style import PAGE_IN, colour, new_figure, plot_style

EpochValue = Callable[[Epoch], float | None]
Runs = Sequence[Sequence[Epoch]]

_METRICS = {
    "Precision (%)": "precision",
    "Recall (%)": "recall",
    "mAP50 (%)": "map50",
    "mAP50-95 (%)": "map50_95",
}
_COLUMNS = 4


@plot_style()
def history_figure(history: Sequence[Epoch]) -> Figure:
    """One run: a panel for each loss, the learning rate, and each metric."""
    losses = list(history[-1].train_losses)
    titles = [*(f"{name} loss" for name in losses), "Learning rate", *_METRICS]
    figure, panels = _panels(titles)
    for name in losses:
        _draw(panels[f"{name} loss"], [history], _loss(name, validation=False), colour(0))
        _draw(panels[f"{name} loss"], [history], _loss(name, validation=True), colour(1))
    panels["Learning rate"].plot([e.epoch for e in history], [e.learning_rate for e in history])
    for title, metric in _METRICS.items():
        _draw(panels[title], [history], _percent(metric), colour(1))
    _cap_losses(panels)
    _legend(figure, ["training", "validation"])
    return figure


@plot_style()
def overlay_figure(models: Mapping[str, Runs]) -> Figure:
    """Several models on the same axes, each as the mean of its runs."""
    readings: dict[str, EpochValue] = {title: _percent(key) for title, key in _METRICS.items()}
    shared = [set(runs[0][-1].train_losses) for runs in models.values() if runs[0]]
    for name in sorted(set.intersection(*shared)):
        readings[f"Training {name} loss"] = _loss(name, validation=False)
        readings[f"Validation {name} loss"] = _loss(name, validation=True)
    figure, panels = _panels(list(readings))
    for index, runs in enumerate(models.values()):
        for title, read in readings.items():
            _draw(panels[title], runs, read, colour(index))
    _cap_losses(panels)
    _legend(figure, [name if runs[0] else None for name, runs in models.items()])
    return figure


def _percent(metric: str) -> EpochValue:
    return lambda epoch: (score := getattr(epoch, metric)) and 100 * score


def _loss(name: str, validation: bool) -> EpochValue:
    return lambda epoch: ((epoch.val_losses or {}) if validation else epoch.train_losses).get(name)


def _panels(titles: Sequence[str]) -> tuple[Figure, dict[str, Axes]]:
    rows = math.ceil(len(titles) / _COLUMNS)
    figure = new_figure(PAGE_IN, 0.15 + 1.35 * rows)
    panels = {
        title: figure.add_subplot(rows, _COLUMNS, place, title=short(title, 1.3))
        for place, title in enumerate(titles, start=1)
    }
    for axes in figure.axes[-_COLUMNS:]:
        axes.set_xlabel("Epoch")
    for axes in panels.values():
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5], integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    return figure, panels


def _draw(axes: Axes, runs: Runs, read: EpochValue, line_colour: str) -> None:
    points = [(e.epoch, value) for run in runs for e in run if (value := read(e)) is not None]
    if not points:
        return
    at, values = np.array(points).T
    epochs = np.unique(at)
    raw = np.array([values[at == epoch].mean() for epoch in epochs])
    # A Gaussian that narrows towards the ends, so that the curve starts and ends on the data.
    margins = np.minimum(epochs - epochs[0], epochs[-1] - epochs)
    widths = np.minimum(max(np.ptp(epochs) / 50, 1), margins / 2 + 1e-6)
    weights = np.exp(-0.5 * ((epochs[:, None] - epochs) / widths[:, None]) ** 2)
    axes.plot(epochs, raw, ".-", color=line_colour, alpha=0.35, linewidth=0.5, markersize=2)
    axes.plot(epochs, weights @ raw / weights.sum(axis=1), color=line_colour)


def _cap_losses(panels: Mapping[str, Axes]) -> None:
    """Cut off an early loss of thousands of times the rest, which would flatten them."""
    for title, axes in panels.items():
        if title.endswith(" loss") and axes.lines:
            values = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines])
            if np.nanmax(values) > (cap := 5 * float(np.nanmedian(values))) > 0:
                axes.set_ylim(0, cap)


def _legend(figure: Figure, names: Sequence[str | None]) -> None:
    """Name each colour. A None keeps its colour unused."""
    lines = [(Line2D([], [], color=colour(i)), name) for i, name in enumerate(names) if name]
    legend_below(figure, lines)
