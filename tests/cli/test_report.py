import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from lxml import html

from hullsight.core.errors import EXTRAS
from hullsight.watch.events.event import AisStatus, Event, EventKind, Identity, Record, UptimeSpan
from hullsight.watch.report.period import ReportPeriod
from hullsight.watch.store.store import Store
from tests.docs.props import short_clip
from tests.support.clips import write_clip

OSLO = ZoneInfo("Europe/Oslo")
DASH = "\N{EN DASH}"


def at(month, day, hour=0):
    return datetime(2025, month, day, hour, tzinfo=OSLO).timestamp()


def passage(time_s, camera="north", status=None, **fields):
    fields = {"place": "mouth", "direction": "in", "label": "tug"} | fields
    identity = Identity(status)
    return Event(kind=EventKind.CROSSED, time_s=time_s, camera=camera, identity=identity, **fields)


def noons(month, days, each=1, camera="north"):
    return [passage(at(month, day, 12) + n, camera) for day in days for n in range(each)]


def seen(start_s, end_s, camera="north"):
    return UptimeSpan(camera, start_s, end_s, "fog")


def write_site(passages, spans, zone="Europe/Oslo"):
    camera = '[[cameras]]\nname = "north"\nsource = "rtsp://me:${UNSET}@127.0.0.1/"'
    Path("site.toml").write_text(f'time_zone = "{zone}"\n{camera}')
    with closing(Store(Path("passages.db"), OSLO)) as store:
        store.add(map(Record, passages), spans)


class Page:
    def __init__(self, path):
        self.tree = html.fromstring(Path(path).read_text("utf-8"))
        self.text = self.tree.text_content()
        self.headline = {name.text: name.getnext().text for name in self.tree.iter("dt")}
        self.rows = [[cell.text for cell in row] for row in self.tree.iter("tr")]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report(cli):
    def run(*period):
        outcome = cli("report", *(period or ["--month", "2025-05"]), "--out", "page.html")
        assert outcome.status == 0, outcome.err
        return Page("page.html")

    return run


def test_a_month_is_counted_in_the_sites_zone(report):
    passages = [
        passage(at(5, 1) - 1),
        passage(at(5, 1), status=AisStatus.MATCHED),
        passage(at(5, 3, 9), status=AisStatus.NO_MATCH, direction="out", label="<b>$ferry"),
        passage(at(5, 3, 9), status=AisStatus.NO_MATCH),
        passage(at(5, 3, 9), false_alarm=True),
        passage(at(5, 3, 10), status=AisStatus.FEED_DOWN),
        passage(at(6, 1)),
    ]
    write_site(passages, [seen(at(4, 30), at(5, 10)), seen(at(5, 11, 12), at(6, 2))])
    page = report()
    assert page.headline == {
        "Passages": "4",
        "Change": "unknown",
        "With AIS": "33%",
        "Time watched": "95%",
        "Accuracy": "not checked",
    }
    for row in (
        ["Thu 1 May", "1", "0", "1", "100%"],
        ["Sat 10 May", DASH, DASH, DASH, "0%"],
        ["Sun 11 May", "0", "0", "0", "50%"],
        ["09:00", "1", "1", "2", "94%"],
        ["<b>$ferry", "0", "1", "1", "25%"],
        ["north", "mouth", "in", "3", "75%"],
        ["north", "1 d 12 h from 10 May 00:00: fog", "4", "1 d 12 h", "95%"],
    ):
        assert row in page.rows
    assert "Saturday 3 May 2025, which had 3 passages" in page.text
    assert "09:00 on Saturday 3 May, which had 2" in page.text and "1 false alarm" in page.text
    assert all(link.startswith(("data:", "#")) for _, _, link, _ in page.tree.iterlinks())


def test_totals_are_compared_where_all_was_watched(report):
    write_site(noons(4, range(1, 31)) + noons(5, range(1, 32), 2), [seen(at(4, 1), at(6, 1))])
    page = report()
    assert page.headline["Change"] == "+107%" and "for a day by +100%" in page.text


@pytest.mark.parametrize(
    ("passages", "spans"),
    [
        (noons(5, range(1, 16)), [seen(at(5, 1), at(5, 16))]),
        (noons(5, range(1, 32)), [seen(at(5, day, 6), at(5, day, 18)) for day in range(1, 32)]),
        (
            noons(5, range(1, 32)) + noons(5, range(1, 32), 9, "south"),
            [seen(at(5, 1), at(6, 1), camera) for camera in ("north", "south")],
        ),
    ],
    ids=["half the month", "blind at night", "a new camera"],
)
def test_a_change_of_coverage_is_no_change_of_traffic(report, passages, spans):
    write_site(noons(4, range(1, 31)) + passages, [seen(at(4, 1), at(5, 1)), *spans])
    assert report().headline["Estimated change"] == "0%"


def test_a_real_change_shows_through_an_outage(report):
    write_site(noons(4, range(1, 31), 4) + noons(5, range(1, 16), 5), [seen(at(4, 1), at(5, 16))])
    assert report().headline["Estimated change"] == "+25%"


@pytest.mark.parametrize(
    ("spans", "passages", "note"),
    [([], "unknown", "Nothing was watched"), ([seen(at(4, 1), at(6, 1))], "0", "No passage was")],
)
def test_an_empty_month_says_whether_it_was_watched(report, cli, spans, passages, note):
    write_site([], spans)
    page = report()
    assert page.headline["Passages"] == passages and note in page.text
    said = cli("report", "--month", "2025-05", "--out", "again.html").err
    assert ("Nothing was watched in May 2025" in said) == (not spans)


def test_a_month_that_is_not_over_says_so(report, monkeypatch):
    write_site(noons(4, range(1, 31)) + noons(5, range(1, 11)), [seen(at(4, 1), at(5, 11))])
    monkeypatch.setattr("time.time", lambda: at(5, 11))
    page = report()
    assert (page.headline["Time watched"], page.headline["Estimated change"]) == ("100%", "0%")
    assert "not over" in page.text and ["Mon 12 May", DASH, DASH, DASH] in page.rows


def test_the_hour_that_comes_twice_is_counted_twice(report):
    passages = [passage(at(10, 26) + hours * 3600) for hours in (2.5, 3.5, 24.5, 25.5)]
    write_site(passages, [seen(at(10, 1), at(11, 1))])
    page = report("--since", "2025-10-26", "--until", "2025-10-27")
    assert page.headline["Passages"] == "3" and ["02:00", "2", "2", "100%"] in page.rows


def test_a_long_period_is_shown_by_month(report):
    write_site(noons(1, [5, 6]) + noons(5, [31]), [seen(at(1, 1, 9), at(6, 1))])
    page = report("passages.db")
    assert "1 January 2025 to 31 May 2025" in page.tree.findtext(".//h1")
    assert ["Mar 2025", "0", "0", "100%"] in page.rows


def test_the_site_files_zone_outranks_the_stores(report):
    write_site([passage(at(5, 1, 1)), passage(at(5, 1, 3))], [seen(at(4, 1), at(6, 2))], "UTC")
    page = report()
    assert page.headline["Passages"] == "1" and ["01:00", "1", "1", "100%"] in page.rows


@pytest.mark.parametrize(
    ("start", "end", "before"),
    [
        ("2025-01-01", "2025-02-01", "December 2024"),
        ("2025-04-01", "2025-07-01", "1 January 2025 to 31 March 2025"),
        ("2025-03-31", "2025-04-01", "30 March 2025"),
        ("2025-05-02T08:00", "2025-05-02T09:30", "2 May 2025 06:30 to 2 May 2025 08:00"),
    ],
)
def test_the_period_before(start, end, before):
    ends = (datetime.fromisoformat(each).replace(tzinfo=OSLO) for each in (start, end))
    assert ReportPeriod(*ends).before().name == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--month", "2025-13"], "not a month"),
        (["--month", f"{datetime.now(UTC).year + 2}-01"], "has not begun"),
        (["--month", "2025-05", "--since", "2025-05-02"], "Leave out"),
        (["--since", "2025-05-02", "--until", "2025-05-02"], "later --until"),
        (["--since", "1980-01-01"], "10 years"),
    ],
)
def test_a_wrong_period_is_named(cli, options, cause):
    write_site([], [seen(at(4, 1), at(6, 1))])
    assert cause in cli("report", *options, "--out", "page.html").err


def test_no_file_is_replaced_unasked(cli):
    Path("page.html").write_text("April")
    assert "--overwrite" in cli("report", "--out", "page.html").err
    assert ".html" in cli("report", "--out", "passages.db", "--overwrite").err


@pytest.mark.slow
def test_a_counts_folder_is_reported_and_backed_up_with_no_extra(cli):
    write_clip(Path("quay.mp4"), [pixels for pixels, _ in short_clip()])
    assert cli("count", "quay.mp4", "--start", "2025-05-02T08:00", "--out", "may").status == 0
    script = f"""
import sys
sys.modules.update(dict.fromkeys({[name for names in EXTRAS.values() for name in names]}))
from contextlib import suppress
from hullsight.cli.app import main
for line in ("backup may/site.toml b.zip", "restore b.zip new", "report new --out page.html"):
    with suppress(SystemExit):
        main(line.split())
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    page = Page("page.html")
    assert page.tree.findtext(".//h1") == "Vessel traffic, 2 May 2025"
    assert page.headline["Time watched"] == "<0.1%"
