"""Words a period's alerts, by rule."""

from datetime import datetime

from hullsight.reports.page import Section
from hullsight.reports.table import Table
from hullsight.watch.report.period import ReportPeriod
from hullsight.watch.report.wording import some
from hullsight.watch.store.alerts import count_alerts
from hullsight.watch.store.database import Database


def alerts_section(store: Database, period: ReportPeriod) -> Section:
    if not (counts := count_alerts(store, *period.times)):
        return Section("Alerts", "No alerts were logged in this period.", is_compact=True)
    rows = [
        [
            it.rule,
            "{0.day} {0:%b %H:%M}".format(datetime.fromtimestamp(it.last_s, period.zone)),
            f"{it.alerts:,}",
            f"{it.acknowledged:,}",
        ]
        for it in counts
    ]
    total, acknowledged = sum(it.alerts for it in counts), sum(it.acknowledged for it in counts)
    text = (
        f"The site's rules raised {some(total, 'alert')}, and {acknowledged:,} had been "
        "acknowledged when this report was made. An alert is automatic, and proves no offence."
    )
    table = Table(["Rule", "Latest", "Alerts", "Acknowledged"], rows, text_columns=2)
    return Section("Alerts", text, [table], is_compact=True)
