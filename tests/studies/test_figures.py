"""Figures go into a two-column paper unscaled, with one unit."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from hullsight.evaluation.report import score_plots
from hullsight.evaluation.report.history_plots import overlay_figure
from hullsight.reports.labels import short, wrapped
from hullsight.reports.style import plot_style
from hullsight.studies import plots
from hullsight.studies.explain import gradcam_figure
from hullsight.studies.tables import tables_of
from tests.support.coco_cases import found
from tests.support.study_cases import comparison_of

LONG = [f"AK-DSAM-YOLOv13 with {loss} and a wide classifier" for loss in ("CIoU", "DIoU")]


def study(folder, names, classes):
    Image.new("RGB", (200, 200)).save(folder / "dark.png")
    return comparison_of(names, [f"class {i}" for i in range(classes)], folder / "dark.png")


@plot_style()
def assert_fits_a_paper(figure):
    width, height = figure.get_size_inches()
    assert width in (3.5, 7.2) and height <= 9
    assert min(text.get_size() for text in figure.findobj(Text) if text.get_text()) >= 7
    figure.get_layout_engine().execute(figure)
    drawn = figure.get_tightbbox()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0


def test_a_studys_figures_fit_a_paper_with_long_names(tmp_path):
    comparison = study(tmp_path, LONG, 6)
    detections = plots.detection_figures(comparison)[0][1]
    drawn = plots.dispersion_figure, plots.pr_figure, plots.class_figure
    for figure in detections, plots.cost_figure([comparison]), *(f(comparison) for f in drawn):
        assert_fits_a_paper(figure)
    for axes in detections.axes:
        captions = [text.get_window_extent() for text in axes.texts]
        assert captions and not any(a.overlaps(b) for a, b in combinations(captions, 2))


def test_plots_and_tables_agree_on_percent(tmp_path):
    comparison = study(tmp_path, ["old", "new"], 1)
    table = tables_of(comparison)[0]
    tabled = [row[table.header.index("mAP50")].split()[0] for row in table.rows]
    heat, bar = plots.class_figure(comparison).axes
    assert [float(text.get_text()) for text in heat.texts] == list(map(float, tabled))
    assert (bar.get_ylabel(), bar.get_ylim()) == ("AP50 (%)", (0, 100))
    assert max(plots.pr_figure(comparison).axes[0].lines[0].get_xdata()) == 100
    training = overlay_figure({"old": [comparison.rows[0].runs[0].history]})
    assert training.axes[2].lines[0].get_ydata()[-1] == pytest.approx(60)


def test_matrices_that_overflow_a_page_go_on_to_the_next(tmp_path):
    errors = study(tmp_path, ["only"], 20).rows[0].errors
    figures = score_plots.confusion_figures([(name, errors) for name in "abcdefgh"])
    assert len(figures) > 1 and all(figure.get_figheight() <= 9 for figure in figures)
    assert "".join(axes.get_title() for each in figures for axes in each.axes) == "abcdefgh"


def test_rare_classes_are_joined_and_no_box_is_lost(tmp_path):
    errors = study(tmp_path, ["only"], 40).rows[0].errors
    (figure,) = score_plots.confusion_figures([("", errors)])
    rows = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert len(rows) == 32 and rows[-2].startswith("10 others")
    assert sum(int(row.split("(")[1][:-1]) for row in rows) == errors.confusion().sum()


@pytest.mark.parametrize("shape", [(20, 120), (120, 60)])
def test_grad_cam_fits_a_paper_and_has_a_colour_bar(shape):
    explained = np.ones(shape, np.float32), found((5, 5, 40, 15, 0, 0.9))
    figure = gradcam_figure(np.zeros((*shape, 3), np.uint8), dict.fromkeys(LONG, explained))
    assert_fits_a_paper(figure)
    assert figure.axes[-1].get_ylim() == (0, 100)


@plot_style()
def test_a_long_name_is_wrapped_whole_or_keeps_its_ends():
    assert wrapped(LONG[0]).replace("\n", " ") == LONG[0] != wrapped(LONG[0])
    start, end = short(LONG[0]).split("…")
    assert start and end and LONG[0].startswith(start) and LONG[0].endswith(end)
