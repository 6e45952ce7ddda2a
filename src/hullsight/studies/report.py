"""The page, tables, plots and numbers that a study leaves."""

import json
from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

from hullsight.core.files import write_file
from hullsight.evaluation.report import gallery
from hullsight.evaluation.report.history_plots import overlay_figure
from hullsight.evaluation.report.score_plots import MOST_CLASSES, confusion_figures, weather_figure
from hullsight.reports.page import PageImage, Section, write_page
from hullsight.reports.table import to_latex, to_markdown
from hullsight.studies import plots
from hullsight.studies.plan import Plan
from hullsight.studies.results import Comparison
from hullsight.studies.tables import tables_of, write_csv

FORMAT_VERSION = 1
_RESULTS = "results.json"
_NOT_ALWAYS_DRAWN = "cost.p??", "confusion-[0-9]*.p??"
_IDLE = 0.05
_NOISE = (
    "With several seeds, intervals are Student's and the test is a paired t-test. With one, both "
    "come from a paired bootstrap of the pictures, which leaves out the noise of training: a gain "
    "found so may not survive another seed. The verdict takes Holm's corrected p at 0.05."
)
_UNPAIRED = (
    "Some runs are from Hullsight 0.1.0, which did not pair the rows' starting weights, and built "
    "SDA-Head with wide_classifier and DSAM with dsam_mix."
)


def would_lose_results(folder: Path, runs: Set[str]) -> bool:
    """Whether `folder` holds anything but a study of some of these same runs."""
    try:
        stored = json.loads((folder / _RESULTS).read_bytes())
        earlier = {run for row in stored["rows"] for run in row["runs"]}
        return stored["format_version"] > FORMAT_VERSION or not earlier <= runs
    except FileNotFoundError:
        return (folder / "report.html").exists()
    except (ValueError, KeyError, TypeError):
        return True


def to_json(comparisons: Sequence[Comparison]) -> dict[str, Any]:
    rows = [
        record | {"runs": {run.name: run.scores.to_json() for run in row.runs}}
        for comparison in comparisons
        for row, record in zip(comparison.rows, comparison.records(), strict=True)
    ]
    protocols = {comparison.data: comparison.protocol for comparison in comparisons}
    return {"format_version": FORMAT_VERSION, "protocols": protocols, "rows": rows}


def as_markdown(plan: Plan, comparisons: Sequence[Comparison]) -> str:
    parts = []
    for comparison in comparisons:
        parts += [f"## {comparison.data}", comparison.protocol]
        for table in tables_of(comparison):
            parts += [f"### {table.caption}", to_markdown(table)]
    return "\n\n".join([*parts, *_notes(plan, comparisons)])


def write_study(folder: Path, plan: Plan, comparisons: Sequence[Comparison]) -> None:
    latex = [
        f"% {' '.join(comparison.data.split())}: {table.caption}\n{to_latex(table)}"
        for comparison in comparisons
        for table in tables_of(comparison)
    ]
    texts = {
        _RESULTS: json.dumps(to_json(comparisons), indent=1),
        "tables.md": as_markdown(plan, comparisons),
        "tables.tex": "\n\n".join(["% Needs \\usepackage{booktabs}.", *latex]),
    }
    for name, text in texts.items():
        write_file(folder / name, f"{text}\n")
    write_csv(folder / "tables.csv", comparisons)

    for stale in [path for name in _NOT_ALWAYS_DRAWN for path in folder.glob(f"plots/**/{name}")]:
        stale.unlink()
    sections = []
    for each in comparisons:
        if len(comparisons) == 1:
            sections += _sections(each, folder / "plots")
        else:
            own = _sections(each, folder / "plots" / each.data)
            sections += [replace(part, title=f"{each.data}: {part.title}") for part in own]
    caption = "Accuracy, with its 95% interval, against size and time."
    if figure := plots.cost_figure(comparisons):
        cost = PageImage.of_figure(figure, caption, folder / "plots/cost")
        sections.append(Section("Cost", pictures=[cost]))
    write_page(folder / "report.html", plan.title, sections, notes=_notes(plan, comparisons))


def _notes(plan: Plan, comparisons: Sequence[Comparison]) -> list[str]:
    runs = [run for each in comparisons for row in each.rows for run in row.runs]
    notes = [_NOISE, *dict.fromkeys(note for run in runs for note in run.scores.notes)]
    if old := [run for run in runs if run.history and not run.history[0].level_shares]:
        folders = ", ".join(dict.fromkeys(run.name.partition("/")[0] for run in old))
        notes.append(f"{_UNPAIRED} Delete them to train them again: {folders}.")
    lasts = [run.history[-1].level_shares or {} for run in runs if run.history]
    if idle := {int(level) for last in lasts for level, share in last.items() if share < _IDLE}:
        strides = " and ".join(map(str, sorted(idle)))
        notes.append(
            f"Some runs ended with under {_IDLE:.0%} of the ships at stride {strides}, so a module "
            "there could show little. A larger --size feeds the coarse levels, a smaller the fine."
        )
    rows = (row for each in comparisons for row in each.rows)
    if stated := [row.name for row in rows if row.variant.gflops or row.variant.latency_ms]:
        notes.append(
            f"The costs of {', '.join(dict.fromkeys(stated))} are as the study file states them. "
            "They compare only if taken at 640x640, and latency only on the same machine."
        )
    if plan.published_on:
        notes.append(f"The paper's figures are for {plan.published_on}.")
    return notes


def _sections(comparison: Comparison, folder: Path) -> list[Section]:
    rows = comparison.rows
    figures = {
        "dispersion": (
            plots.dispersion_figure(comparison),
            "Dots are means, ticks seeds and lines 95% intervals. The dotted line is the baseline.",
        ),
        "pr": (plots.pr_figure(comparison), "Precision against recall at an IoU of 0.5."),
        "classes": (
            plots.class_figure(comparison),
            f"AP50 by variant, for up to {MOST_CLASSES} classes.",
        ),
    }
    if any(row.runs[0].history for row in rows):
        histories = {row.name: [run.history for run in row.runs] for row in rows}
        figures["training"] = overlay_figure(histories), "Training, as the mean over seeds."
    if any(row.runs[0].scores.weather for row in rows):
        firsts = {row.name: row.runs[0].scores for row in rows}
        figures["weather"] = weather_figure(firsts), "Simulated weather, for the first seed."
    matrices = confusion_figures([(row.name, row.errors) for row in rows])
    for number, figure in enumerate(matrices, start=1):
        name = "confusion" if number == 1 else f"confusion-{number}"
        figures[name] = figure, "Confusion, for the first seed."
    pictures = [PageImage.of_figure(*shown, folder / name) for name, shown in figures.items()]
    examples = [
        PageImage.of_figure(figure, name, folder / f"detections-{number}")
        for number, (name, figure) in enumerate(plots.detection_figures(comparison), start=1)
    ]
    tables = tables_of(comparison)
    sections = [Section("Tables", comparison.protocol, tables), Section("Plots", pictures=pictures)]
    text = (
        "The pictures on which the rows differ most, each row at the threshold of its P and R. "
        f"{gallery.KEY} Blue is recovered: a hit that the baseline missed."
    )
    return sections + ([Section("Detections", text, pictures=examples)] if examples else [])
