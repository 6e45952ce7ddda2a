"""Words the accuracy that was measured by checking stretches of a report's period."""

from collections.abc import Sequence

from hullsight.reports.page import Section
from hullsight.reports.table import Table
from hullsight.watch.checking.accuracy import Accuracy
from hullsight.watch.report.wording import UNKNOWN, rate_text

NOT_CHECKED = "not checked"


def accuracy_headline(rows: Sequence[Accuracy]) -> str:
    """Cameras and models differ, and a rate means little without its interval, so none is given."""
    checked = {row.camera for row in rows if row.stretches}
    cameras = {row.camera for row in rows}
    if not checked:
        return NOT_CHECKED
    return "see below" if checked == cameras else "partly checked"


def accuracy_section(rows: Sequence[Accuracy]) -> Section:
    cells = [
        [
            row.camera,
            ", ".join(filter(None, [row.model, row.settings])) or UNKNOWN,
            row.light or "all",
            f"{row.minutes:g}" if row.stretches else NOT_CHECKED,
            rate_text(row.missed),
            rate_text(row.false),
        ]
        for row in rows
        if not row.label
    ]
    text = (
        "A person watched randomly chosen stretches of this period. Missed is the share of true "
        "passages that the model did not count, and false the share of those it counted that were "
        "none. Each range is a 95% interval. The counts on this page include people's "
        "corrections, and are not adjusted by these rates."
    )
    if skipped := sum(row.skipped or 0 for row in rows):
        text += f" Stretches that could not be judged, and are left out: {skipped:,}."
    header = ["Camera", "Model and settings", "Light", "Minutes", "Missed", "False"]
    return Section("Measured accuracy", text, [Table(header, cells, 3)], is_compact=True)
