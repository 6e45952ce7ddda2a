"""The page, plots and numbers that `train` and `eval` leave."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from hullsight.core.detections import Detections
from hullsight.core.errors import InputError
from hullsight.core.files import write_file
from hullsight.core.size import fitted_shape
from hullsight.datasets.dataset import Sample
from hullsight.evaluation.errors import ErrorAnalysis
from hullsight.evaluation.history import Epoch
from hullsight.evaluation.metrics import Scores
from hullsight.evaluation.report import gallery, score_plots, score_tables
from hullsight.evaluation.report.history_plots import history_figure
from hullsight.media.effects import apply_effect
from hullsight.media.images import read_image
from hullsight.media.letterbox import resize
from hullsight.reports.page import PageImage, Section, write_page
from hullsight.reports.style import percent

_GALLERY_PICTURES = 12
_NAMES_SHOWN = 5


def write_report(
    folder: Path,
    title: str,
    samples: Sequence[Sample],
    detections: Sequence[Detections],
    scores: Scores,
    history: Sequence[Epoch] = (),
    unreadable: Sequence[Path] = (),
) -> None:
    """Write report.html, scores.json and plots/ into `folder`. It names the `unreadable`."""
    errors = ErrorAnalysis.of(samples, detections, scores)
    write_file(folder / "scores.json", json.dumps(scores.to_json() | errors.to_json(), indent=1))
    plots = folder / "plots"
    for stale in (*plots.glob("training.p??"), *plots.glob("weather.p??")):
        stale.unlink()
    sections = [
        _scores(scores, plots),
        _training(history, plots),
        _curves(scores, plots),
        _errors(scores, errors, plots),
        _worst_pictures(errors),
        _weather(scores, samples[0], plots),
    ]
    headline = {
        "mAP50": f"{percent(scores.map50)}%",
        "mAP50-95": f"{percent(scores.map50_95)}%",
        "Precision": f"{percent(scores.precision)}%",
        "Recall": f"{percent(scores.recall)}%",
        "False alarms/image": f"{scores.false_alarms_per_image:.2f}",
        "Threshold": f"{scores.conf:.3f}",
    }
    notes = [*scores.notes, _left_out(unreadable)] if unreadable else scores.notes
    write_page(folder / "report.html", title, list(filter(None, sections)), headline, notes)


def _left_out(unreadable: Sequence[Path]) -> str:
    names = ", ".join(path.name for path in unreadable[:_NAMES_SHOWN])
    return (
        f"{len(unreadable):,} of the data set's pictures could not be read and took no part: "
        f"{names}{', and more' if unreadable[_NAMES_SHOWN:] else ''}."
    )


def _scores(scores: Scores, plots: Path) -> Section:
    text = (
        f"{scores.images:,} pictures with {scores.boxes:,} true boxes. Precision, recall and "
        f"errors are counted at a confidence of {scores.conf:.3f} and an IoU of 0.5. On these "
        f"pictures the best F1 lies at {scores.best_conf:.3f}."
    )
    sizes = "By area in source pixels: small is under 32², and large over 96²."
    shown = {name: scores.classes[name] for name in score_plots.commonest(scores)}
    classes = (
        "By class." if len(shown) == len(scores.classes) else f"The {len(shown)} commonest classes."
    )
    pictures = [
        PageImage.of_figure(score_plots.ap_figure(shown), classes, plots / "ap-class"),
        PageImage.of_figure(score_plots.ap_figure(scores.sizes), sizes, plots / "ap-size"),
    ]
    return Section("Scores", text, [score_tables.class_table(scores, in_percent=True)], pictures)


def _training(history: Sequence[Epoch], plots: Path) -> Section | None:
    if not history:
        return None
    caption = "Faint points are raw, and bold lines smoothed."
    picture = PageImage.of_figure(history_figure(history), caption, plots / "training")
    return Section("Training", pictures=[picture])


def _curves(scores: Scores, plots: Path) -> Section:
    caption = "Precision against recall at an IoU of 0.5, with AP50."
    pictures = [PageImage.of_figure(score_plots.pr_figure(scores), caption, plots / "pr")]
    for name in ("F1", "Precision", "Recall"):
        figure = score_plots.confidence_figure(scores, name)
        caption = f"{name} against confidence. The dotted line is the threshold."
        pictures.append(PageImage.of_figure(figure, caption, plots / name.lower()))
    return Section("Curves", pictures=pictures)


def _errors(scores: Scores, errors: ErrorAnalysis, plots: Path) -> Section:
    text = (
        "A false alarm that overlaps a true box by an IoU of 0.5 is a wrong class or a duplicate, "
        "by 0.1 to 0.5 a loose box, and by less is background. Missed counts the true boxes that "
        "have no hit, wrong class or loose box."
    )
    figures = {
        "errors": (score_plots.error_figure(errors), "Errors by kind."),
        "iou": (score_plots.iou_figure(errors), "How tight the boxes are. A hit needs 0.5."),
        "confusion": (
            score_plots.confusion_figures([("", errors)])[0],
            "Shares of each row. A ship with boxes of two classes is in its row twice.",
        ),
    }
    pictures = [PageImage.of_figure(*shown, plots / name) for name, shown in figures.items()]
    return Section("Errors", text, pictures=pictures)


def _worst_pictures(errors: ErrorAnalysis) -> Section | None:
    at_hand = (judged for judged in errors.worst() if judged.sample.path.is_file())
    pictures = []
    for each in islice(at_hand, _GALLERY_PICTURES):
        # Scoring a file of predictions opens no picture, so a damaged one is first met here.
        with suppress(InputError):
            caption = f"{each.sample.path.name}: {gallery.tally(each)}"
            pictures.append(PageImage.of_pixels(gallery.marked(each), caption))
    return Section("Worst pictures", gallery.KEY, pictures=pictures) if pictures else None


def _weather(scores: Scores, example: Sample, plots: Path) -> Section | None:
    if not scores.weather:
        return None
    text = (
        "The same pictures and threshold under simulated effects. False alarms are per image. "
        "The effects show where a model is brittle, and do not stand in for real weather."
    )
    figure = score_plots.weather_figure({"model": scores})
    pictures = [PageImage.of_figure(figure, "mAP50 as each effect grows.", plots / "weather")]
    clear = resize(read_image(example.path), *fitted_shape(example.width, example.height, 400))
    rng = np.random.default_rng(0)
    pictures += [
        PageImage.of_pixels(apply_effect(clear, effect, strength, rng), f"{effect} {strength}")
        for effect, levels in scores.weather.items()
        for strength in levels
    ]
    table = score_tables.weather_table(scores, in_percent=True)
    return Section("Weather", text, [table], pictures, columns=3)
