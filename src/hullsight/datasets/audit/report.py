"""One page on what a data set holds."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from hullsight.core.arrays import Floats, Ints, Pixels
from hullsight.core.detections import Detections
from hullsight.core.size import fitted_shape
from hullsight.datasets.audit.check import Check
from hullsight.datasets.audit.statistics import UNIFORMITY_GRID, Statistics, counts_table
from hullsight.datasets.dataset import Dataset
from hullsight.media.drawing import draw_detections
from hullsight.media.images import read_image
from hullsight.media.letterbox import resize
from hullsight.reports.charts import bar_figure
from hullsight.reports.page import PageImage, Section, write_page
from hullsight.reports.style import HEAT, new_figure, plot_style
from hullsight.reports.table import Table

_MOST_BARS = 25
_SIZE_NAMES = ("small (under 32²)", "medium", "large (from 96²)")
_SHEET_SAMPLES = 12
_SAMPLE_SIDE = 640

Sheet = Sequence[tuple[Pixels, Detections]]
Augment = Callable[[Dataset, int], Sheet]
"""Draws so many samples as training would see them."""


def write_data_report(path: Path, checked: Check, augment: Augment | None) -> None:
    """Write the set's counts, plots, findings and leaks, and a sheet of its samples."""
    dataset, findings = checked.accepted(), checked.findings
    total = Statistics.of(dataset.samples(), len(dataset.classes))
    headline = {"Pictures": f"{total.images:,}", "Boxes": f"{total.boxes:,}"}
    sections = [Section("Counts per split", tables=[counts_table(dataset)])]
    if total.boxes:
        headline["Class imbalance"] = f"{total.imbalance:.1f}:1"
        headline["Small boxes"] = f"{total.size_counts[0] / total.boxes:.1%}"
        headline["Spatial uniformity"] = f"{total.uniformity:.3f}"
        sections.append(Section("Boxes", pictures=_plots(total, dataset.classes)))
    if findings:
        rows = [
            (kind.value.capitalize(), found[0].file.name, f"{len(found):,}")
            for kind, found in findings.by_kind().items()
        ]
        table = Table(("What", "First in", "Count"), rows, text_columns=2)
        sections.append(Section("Repairs and notices", tables=[table]))
    sections.append(_sheet_section(dataset, augment))
    is_named_for_role = dataset.source.stem in ("data", "dataset")
    title = dataset.source.parent.name if is_named_for_role else dataset.source.name
    write_page(path, f"Data report: {title}", sections, headline, list(checked.leak_lines()))


@plot_style()
def _plots(total: Statistics, classes: Sequence[str]) -> list[PageImage]:
    commonest = np.argsort(-total.class_counts, kind="stable")[:_MOST_BARS]
    names = [classes[index] for index in commonest]
    centres, sides = total.cxcywh[:, :2], total.cxcywh[:, 2:]
    centre_map = _density(centres, (1, 1), "Centre x / picture width", "Centre y / picture height")
    centre_map.axes[0].invert_yaxis()
    shape_map = _density(sides, sides.max(0), "Width / picture width", "Height / picture height")
    grid = f"{UNIFORMITY_GRID} by {UNIFORMITY_GRID}"
    by_class = _bars(names, total.class_counts[commonest], total.boxes)
    by_size = _bars(_SIZE_NAMES, total.size_counts, total.boxes)
    captioned = {
        f"The commonest class has {total.imbalance:.2f} times the boxes of the rarest.": by_class,
        "Sizes by area, in pixels of the source picture.": by_size,
        f"Centres. Uniformity, {total.uniformity:.3f}, is their entropy over a {grid} grid, from "
        "0 (one cell) to 1 (even).": centre_map,
        "Width against height. The means are {:.4f} and {:.4f}.".format(*sides.mean(0)): shape_map,
    }
    return [PageImage.of_figure(figure, caption) for caption, figure in captioned.items()]


def _bars(names: Sequence[str], counts: Ints, total: int) -> Figure:
    series, span = {"boxes": counts.tolist()}, (0, counts.max() * 1.7)
    return bar_figure(names, series, lambda n: f"{n:,} ({n / total:.1%})", "Boxes", span)


def _density(points: Floats, limits: Sequence[float] | Floats, x_name: str, y_name: str) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    counts = np.histogramdd(points, 40, [(0, limits[0]), (0, limits[1])])[0]
    # Starting below 1 keeps a lone box darker than an empty cell.
    image = axes.imshow(
        counts.T, HEAT, LogNorm(0.4, max(counts.max(), 2)), aspect="auto", origin="lower",
        extent=(0, limits[0], 0, limits[1]),
    )  # fmt: skip
    axes.set(xlabel=x_name, ylabel=y_name)
    axes.grid(False)
    figure.colorbar(image, label="Boxes", format="%g").minorticks_off()
    return figure


def _sheet_section(dataset: Dataset, augment: Augment | None) -> Section:
    pictures = [
        PageImage.of_pixels(draw_detections(pixels, ships, ships.labels))
        for pixels, ships in (augment or _plain_samples)(dataset, _SHEET_SAMPLES)
    ]
    if augment:
        text = "Pictures and boxes as training with the default recipe sees them."
        return Section("Augmented samples", text, pictures=pictures, columns=3)
    text = "These are not augmented: that needs Hullsight's 'train' extra."
    return Section("Samples", text, pictures=pictures, columns=3)


def _plain_samples(dataset: Dataset, count: int) -> Sheet:
    samples, shown = dataset.samples(), []
    for sample in samples[:: -(-len(samples) // count)]:
        width, height = fitted_shape(sample.width, sample.height, _SAMPLE_SIDE)
        xyxy = sample.xyxy * (width / sample.width)
        ships = Detections(xyxy, np.ones(len(xyxy)), sample.class_ids, dataset.classes)
        shown.append((resize(read_image(sample.path), width, height), ships))
    return shown
