"""A study's tables. Scores are in percent, as the papers give them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hullsight.core import spreadsheet
from hullsight.core.arrays import Floats
from hullsight.evaluation.weather import WEATHERS
from hullsight.reports.style import percent
from hullsight.reports.table import Table
from hullsight.studies.results import METRICS, Comparison, VariantResult
from hullsight.studies.statistics import Interval


def tables_of(comparison: Comparison) -> list[Table]:
    tables = [_scores(comparison), *(_statistics(comparison, m) for m in comparison.estimates)]
    if any(row.variant.published for row in comparison.rows):
        tables.append(_published(comparison))
    if rows := [row for row in comparison.rows if row.runs[0].scores.weather]:
        tables.append(_weather(rows))
    return tables


def _scores(comparison: Comparison) -> Table:
    metrics = comparison.metrics
    rows = [
        (
            row.name,
            *(_spread(row.values(metric)) for metric in metrics),
            _number(row.parameters and row.parameters / 1e6, ".2f"),
            _number(row.gflops, ".1f"),
            _number(row.latency_ms, ".1f"),
            _number(row.latency_ms and 1000 / row.latency_ms, ".0f"),
        )
        for row in comparison.rows
    ]
    costs = "Params (M)", "GFLOPs (640²)", "Latency (ms, 640²)", "FPS (640²)"
    header = "Variant", *(METRICS[metric] for metric in metrics), *costs
    return Table(header, rows, caption="Scores (%, mean ± sd over seeds)")


def _statistics(comparison: Comparison, metric: str) -> Table:
    rows = []
    for row, estimate in zip(comparison.rows, comparison.estimates[metric], strict=True):
        test = ["-", "-", "-", "baseline"]
        if gap := estimate.difference:
            test = [_interval(gap.interval, "+.1f"), _p(gap.p), _p(gap.p_holm), gap.verdict]
        over = (gap or estimate).interval.over
        rows.append((row.name, over, _interval(estimate.interval, ".1f"), *test))
    header = f"{METRICS[metric]} [95% interval]", "Gain [95% interval]", "p", "p (Holm)", "Verdict"
    caption = f"{METRICS[metric]} against the baseline (%)"
    return Table(("Variant", "Noise of", *header), rows, text_columns=2, caption=caption)


def _published(comparison: Comparison) -> Table:
    metrics = [metric for metric in comparison.metrics if "map" in metric]
    rows = [
        (
            row.name,
            *(_spread(row.values(metric)) for metric in metrics),
            *(row.variant.published or ("-", "-")),
        )
        for row in comparison.rows
    ]
    header = "Variant", *(METRICS[metric] for metric in metrics), "Paper mAP50", "Paper mAP50-95"
    return Table(header, rows, caption="Beside the paper (%)")


def _weather(rows: Sequence[VariantResult]) -> Table:
    lines = [("clear", *(_spread(row.values("map50")) for row in rows))]
    for effect, strength in WEATHERS:
        maps = [[run.scores.weather[effect][strength].map50 for run in row.runs] for row in rows]
        lines.append((f"{effect} {strength}", *(_spread(np.array(each)) for each in maps)))
    header = "Weather", *(row.name for row in rows)
    return Table(header, lines, caption="mAP50 under simulated weather (%)")


def write_csv(path: Path, comparisons: Sequence[Comparison]) -> None:
    records = [record for comparison in comparisons for record in comparison.records()]
    columns = list(dict.fromkeys(key for record in records for key in record))
    spreadsheet.write_csv(path, columns, records)


def _spread(values: Floats) -> str:
    mean = percent(values.mean())
    return f"{mean} ± {percent(values.std(ddof=1))}" if len(values) > 1 else mean


def _interval(interval: Interval, form: str) -> str:
    return (
        f"{100 * interval.mean:{form}} [{100 * interval.low:{form}}, {100 * interval.high:{form}}]"
    )


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _p(p: float) -> str:
    return f"{p:.3f}" if p >= 0.001 else "< 0.001"
