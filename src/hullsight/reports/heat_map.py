"""Grids of scores as colours, with a colour bar. Call this inside `plot_style`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from hullsight.core.arrays import Floats
from hullsight.reports.labels import LINE_IN, tallest, text_width, widest, wrapped
from hullsight.reports.style import COLUMN_IN, HEAT, INK, PAGE_IN, SMALL_PT, TALLEST_IN, new_figure

MOST_NAMES = 36
"""As many as can be named along a side of a page."""
_BAR_IN = 0.57
_PANEL_IN = 1.1
"""The least side of a panel, for its title and for the colour bar's."""
_GAP_IN = 0.08
_AXIS_NAME_IN = 0.2

Panel = tuple[str, Floats]
"""A title, and fractions by row and column. A NaN stays blank."""


@dataclass(frozen=True)
class HeatMap:
    rows: Sequence[str]
    columns: Sequence[str]
    score_name: str
    decimals: int = 0
    x_name: str = ""
    y_name: str = ""

    def figures(self, panels: Sequence[Panel]) -> list[Figure]:
        """Draw the panels in percent, on more than one figure if a page cannot hold them."""
        beside = widest(self.rows) + _BAR_IN + _AXIS_NAME_IN * bool(self.y_name)
        numbered = (
            max(len(self.columns) * max(self._number_in, 1.25 * tallest(self.columns)), _PANEL_IN)
            + _GAP_IN
        )
        width = COLUMN_IN if beside + len(panels) * numbered <= COLUMN_IN else PAGE_IN
        room = width - beside
        # Two panels without numbers compare better than a page for each.
        fitting = max(room // numbered, min(room // (len(self.columns) * 0.85 * LINE_IN), 2), 1)
        across = math.ceil(len(panels) / math.ceil(len(panels) / fitting))
        panel_in = room / across - _GAP_IN
        cell_in = panel_in / len(self.columns)
        panels = [(wrapped(title, panel_in), values) for title, values in panels]

        names_in = widest(self.columns)
        # Slanted names would reach under the next panel.
        can_slant = across == 1 and cell_in > 1.6 * tallest(self.columns)
        angle = 0 if names_in < cell_in - 0.04 else 40 if can_slant else 90
        below = names_in * math.sin(math.radians(angle)) + 0.2 + _AXIS_NAME_IN * bool(self.x_name)
        line_in = max(len(self.rows) * max(min(cell_in, 0.22), tallest(self.rows)), _PANEL_IN)
        line_in += tallest(title for title, _ in panels) + 0.05 + _GAP_IN
        step = across * max(int((TALLEST_IN - below) // line_in), 1)
        figures = []
        for first in range(0, len(panels), step):
            own = panels[first : first + step]
            height = min(below + math.ceil(len(own) / across) * line_in, TALLEST_IN)
            figures.append(figure := new_figure(width, height))
            self._fill(figure, own, across, angle, has_numbers=cell_in >= self._number_in - 0.01)
        return figures

    @property
    def _number_in(self) -> float:
        return text_width(max(self._spell(88), "100", key=len)) + 0.015

    def _spell(self, percent: float) -> str:
        text = f"{percent:.{self.decimals}f}"
        return "100" if float(text) == 100 else "<1" if text == "0" and percent else text

    def _fill(
        self, figure: Figure, panels: Sequence[Panel], across: int, angle: int, has_numbers: bool
    ) -> None:
        lines = math.ceil(len(panels) / across)
        for place, (title, values) in enumerate(panels):
            axes = figure.add_subplot(lines, across, place + 1, xticks=[], yticks=[])
            axes.set_title(title, size=SMALL_PT)
            image = self._draw(axes, 100 * values, has_numbers)
            if place % across == 0:
                axes.set_yticks(range(len(self.rows)), self.rows)
                axes.set_ylabel(self.y_name)
            if place // across == lines - 1:
                names = self.columns
                axes.set_xticks(range(len(names)), names, rotation=angle, rotation_mode="xtick")
                axes.set_xlabel(self.x_name)
        length_in = max(figure.get_figheight() / 2, _PANEL_IN)
        label = f"{self.score_name} (%)"
        figure.colorbar(image, ax=figure.axes[:], label=label, aspect=length_in / 0.08, pad=0.02)

    def _draw(self, axes: Axes, percents: Floats, has_numbers: bool) -> AxesImage:
        image = axes.imshow(
            percents, HEAT, vmin=0, vmax=100, aspect="auto", interpolation="nearest"
        )
        axes.tick_params(length=0)
        axes.grid(visible=False)
        axes.spines[:].set(visible=True, color="#c5ccd3")
        for row, column in np.argwhere(~np.isnan(percents) & has_numbers):
            value = percents[row, column]
            style = {"color": "white" if value > 60 else INK, "size": SMALL_PT}
            text = axes.text(column, row, self._spell(value), style, ha="center", va="center")
            text.set_in_layout(False)
        return image
