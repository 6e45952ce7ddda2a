"""A model's scores as tables, in percent for its page and in fractions for the terminal."""

from collections.abc import Mapping

from hullsight.evaluation.metrics import ClassScores, Scores
from hullsight.reports.style import percent
from hullsight.reports.table import Table

_METRICS = ("Precision", "Recall", "mAP50", "mAP50-95")


def class_table(scores: Scores, in_percent: bool = False) -> Table:
    groups: list[tuple[str, Scores | ClassScores]] = [("all", scores), *scores.classes.items()]
    rows = [(name, each.boxes, *_cells(each, in_percent)) for name, each in groups]
    return Table(("Class", "Boxes", *_header(in_percent)), rows)


def size_table(scores: Scores) -> Table:
    rows = [(name, _cell(s.map50), _cell(s.map50_95)) for name, s in scores.sizes.items()]
    return Table(("Size", "mAP50", "mAP50-95"), rows)


def weather_table(scores: Scores, in_percent: bool = False) -> Table:
    weathers: dict[str, Mapping[float, Scores]] = {"clear": {0: scores}, **scores.weather}
    rows = [
        (effect, strength, *_cells(each, in_percent), f"{each.false_alarms_per_image:.2f}")
        for effect, levels in weathers.items()
        for strength, each in levels.items()
    ]
    return Table(("Effect", "Strength", *_header(in_percent), "False alarms"), rows)


def _header(in_percent: bool) -> list[str]:
    return [f"{name} (%)" if in_percent else name for name in _METRICS]


def _cells(scores: Scores | ClassScores, in_percent: bool) -> list[str]:
    values = scores.precision, scores.recall, scores.map50, scores.map50_95
    return [_cell(value, in_percent) for value in values]


def _cell(value: float | None, in_percent: bool = False) -> str:
    if value is None:
        return "-"
    return percent(value) if in_percent else f"{value:.3f}"
