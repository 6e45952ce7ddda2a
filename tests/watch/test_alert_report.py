from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

from lxml import html

from hullsight.watch.events.event import Event, EventKind, Record
from hullsight.watch.store.alerts import acknowledge
from hullsight.watch.store.store import Store

OSLO = ZoneInfo("Europe/Oslo")


def alert(rule, *moment):
    time_s = datetime(2025, *moment, tzinfo=OSLO).timestamp()
    return Event(kind=EventKind.ALERT, time_s=time_s, camera="north", rule=rule)


def test_the_report_counts_a_months_alerts_by_rule(tmp_path, cli):
    fast = [alert("Fast", 4, 30, 23, 59), alert("Fast", 5, 1), alert("Fast", 5, 9, 14, 30)]
    with closing(Store(tmp_path / "passages.db", OSLO)) as store:
        store.add(map(Record, [*fast, fast[1].as_revision(), alert("<b>Dark", 5, 31, 23)]))
        acknowledge(store, [fast[0].id, fast[1].id])

    def report(month):
        path = tmp_path / f"{month}.html"
        assert cli("report", tmp_path / "passages.db", "--month", month, "--out", path).status == 0
        return html.fromstring(path.read_text("utf-8"))

    rows = [[cell.text for cell in row] for row in report("2025-05").iter("tr")]
    first = rows.index(["Rule", "Latest", "Alerts", "Acknowledged"]) + 1
    assert rows[first:][:2] == [
        ["Fast", "9 May 14:30", "2", "1"],
        ["<b>Dark", "31 May 23:00", "1", "0"],
    ]
    assert "No alerts were logged" in report("2025-06").text_content()
