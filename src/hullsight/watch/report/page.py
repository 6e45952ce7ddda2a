"""Words a period's traffic as one printable page."""

import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime

from hullsight.core.errors import InputError
from hullsight.reports.page import PageImage, Section, render_page
from hullsight.reports.table import Table
from hullsight.watch.checking.accuracy import accuracy_of_counts
from hullsight.watch.events.event import AisStatus
from hullsight.watch.report.accuracy import accuracy_headline, accuracy_section
from hullsight.watch.report.alerts import alerts_section
from hullsight.watch.report.chart import traffic_chart
from hullsight.watch.report.figures import (
    WHOLE,
    Change,
    HourlyTraffic,
    Total,
    ais_counts,
    change_between,
    hourly_traffic,
)
from hullsight.watch.report.period import ReportPeriod, day_name
from hullsight.watch.report.wording import UNKNOWN, change_text, count_text, duration, percent, some
from hullsight.watch.store.database import Database
from hullsight.watch.store.outages import Outage, find_outages, known_cameras
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import count_passages

log = logging.getLogger(__name__)

_MAX_DAYS, _MAX_DIRECTIONS = 62, 4


def traffic_report(
    store: Database,
    period: ReportPeriod,
    present: Collection[str] | None = None,
    title: str = "Vessel traffic",
) -> str:
    """The page, as HTML that needs no other file. `present` are the cameras in the site file."""
    if period.start.timestamp() >= time.time():
        raise InputError(f"{period.name} has not begun. Give an earlier period.")
    now, before = (hourly_traffic(store, it, present) for it in (period, period.before()))
    total, change, ais = now.total, change_between(before, now), ais_counts(store, period)
    if not (total.watched or total.passages):
        log.warning("Nothing was watched in %s, so the report has no figures.", period.name)
    judged = ais[AisStatus.MATCHED] + ais[AisStatus.NO_MATCH]
    accuracy = list(accuracy_of_counts(store, now.watched_s, *period.times))
    is_checked = any(row.stretches for row in accuracy)
    headline = {
        "Passages": count_text(total.passages, total),
        "Estimated change" if change.is_estimate and change.cameras else "Change": change_text(
            change
        ),
        "With AIS": percent(ais[AisStatus.MATCHED] / judged if judged else None),
        "Time watched": percent(total.watched),
        "Accuracy": accuracy_headline(accuracy),
    }
    headline = {name: value.replace(UNKNOWN, "unknown") for name, value in headline.items()}
    sections = [_comparison(before, now, change)]
    if total.passages:
        sections += [_by_day(now), _by_hour(now), _by_type(store, now, ais)]
    sections += [alerts_section(store, period), _cameras(store, now)]
    if is_checked:
        sections.append(accuracy_section(accuracy))
    sections.append(_about(store, period, is_checked))
    return render_page(f"{title}, {period.name}", sections, headline, _notes(now))


def _notes(now: HourlyTraffic) -> list[str]:
    total, notes = now.total, []
    if not now.is_over:
        notes.append("This period is not over. The figures are for the time so far.")
    if not (total.watched or total.passages):
        notes.append("Nothing was watched in this period, so its traffic is unknown.")
    elif min(map(now.coverage, now.watched_s)) < WHOLE:
        notes.append(
            f"The cameras watched {percent(total.watched)} of the time. Vessels that passed in "
            "the rest are missing from the counts, and nothing is added for them."
        )
    if total.watched and not total.passages:
        notes.append("No passage was counted in the time that was watched.")
    return notes


def _by_day(now: HourlyTraffic) -> Section:
    days = list(now.totals(datetime.date).values())
    peak = f"The busiest day was {_peak(days, '{0:%A} {0.day} {0:%B %Y}')}."
    if len(days) > _MAX_DAYS:
        months = now.totals(lambda hour: f"{hour:%b %Y}")
        return _over_time("By month", peak, now, "Month", months, months)
    rows = {f"{day.start:%a} {day.start.day} {day.start:%b}": day for day in days}
    bars = {name[4:]: day for name, day in rows.items()}
    if len({day.start.month for day in days}) == 1:
        bars = {str(day.start.day): day for day in days}
    return _over_time("By day", peak, now, "Day", rows, bars)


def _by_hour(now: HourlyTraffic) -> Section:
    hours = sorted(now.totals(lambda hour: hour.hour).items())
    single = list(now.totals(datetime.timestamp).values())
    peaks = (
        f"Over all days, the busiest hour was that from "
        f"{_peak([total for _, total in hours], '{0:%H}:00')}. The busiest single hour began at "
        f"{_peak(single, '{0:%H:%M} on {0:%A} {0.day} {0:%B}')}."
    )
    rows = {f"{hour:02}:00": total for hour, total in hours}
    bars = {f"{hour:02}": total for hour, total in hours}
    return _over_time("By hour of the day", peaks, now, "From", rows, bars)


def _peak(totals: list[Total], form: str) -> str:
    best = max(totals, key=lambda total: total.passages)
    others = sum(total.passages == best.passages for total in totals) - 1
    tie = f" (as did {some(others, 'other')})" if others else ""
    return f"{form.format(best.start)}, which had {some(best.passages, 'passage')}{tie}"


def _over_time(
    title: str,
    text: str,
    now: HourlyTraffic,
    unit: str,
    rows: Mapping[str, Total],
    bars: Mapping[str, Total],
) -> Section:
    ways = _directions(now)
    cells = [
        [
            name,
            *(count_text(total.by_direction[way], total) for way in ways),
            count_text(total.passages, total),
            percent(total.watched),
        ]
        for name, total in rows.items()
    ]
    size = math.ceil(len(cells) / 2) if len(cells) > 7 and len(ways) <= 2 else len(cells)
    header = [unit, *ways, "Total", "Watched"]
    tables = [Table(header, cells[first : first + size]) for first in range(0, len(cells), size)]
    charts = [PageImage.of_figure(traffic_chart(bars, ways))] if len(bars) > 1 else []
    return Section(title, text, tables, charts, is_compact=True)


def _directions(now: HourlyTraffic) -> list[str]:
    """Those that get columns of their own. The table of lines has them all."""
    return list(now.by_direction) if len(now.by_direction) <= _MAX_DIRECTIONS else []


def _by_type(store: Database, now: HourlyTraffic, ais: Counter[AisStatus]) -> Section:
    by = count_passages(
        store, EventQuery(), ["class", "camera", "line", "direction"], now.period.times
    )
    types, lines = defaultdict[str, Counter[str]](Counter), Counter[tuple[str, ...]]()
    for (label, camera, line, direction), count in by.items():
        types[label][direction] += count
        lines[camera, line, direction] += count
    ways, passages = _directions(now), by.total()

    def with_share(count: int) -> list[str]:
        return [f"{count:,}", percent(count / passages)]

    ranked = sorted(types.items(), key=lambda each: (-each[1].total(), each[0]))
    by_type = [
        [label, *(f"{counts[way]:,}" for way in ways), *with_share(counts.total())]
        for label, counts in [*ranked, ("All types", now.total.by_direction)]
    ]
    by_line = [[*names, *with_share(count)] for names, count in sorted(lines.items())]
    tables = [
        Table(["Type", *ways, "Total", "Share"], by_type),
        Table(["Camera", "Line", "Direction", "Total", "Share"], by_line, text_columns=3),
    ]
    unsure = " The type \u201cvessel\u201d is given where the model cannot tell." * (
        "vessel" in types
    )
    return Section("By type and direction", _ais(ais, passages) + unsure, tables, is_compact=True)


def _ais(ais: Counter[AisStatus], passages: int) -> str:
    judged = ais[AisStatus.MATCHED] + ais[AisStatus.NO_MATCH]
    if not judged:
        cause = "The AIS feed was down" if ais.total() else "AIS was not set up"
        return f"{cause}, so the share of vessels with AIS is unknown."
    text = (
        f"Of {some(judged, 'passage')} compared with AIS, {ais[AisStatus.MATCHED]:,} matched a "
        "vessel that was sending it."
    )
    if left_out := passages - judged:
        text += f" For {left_out:,} more, the feed was down or not set up."
    return text


def _comparison(before: HourlyTraffic, now: HourlyTraffic, change: Change) -> Section:
    rows = []
    for traffic in (now, before):
        total, days = traffic.total, traffic.past_s.sum() / 86_400
        figures = [f"{round(days, 1):g}", count_text(total.passages, total), percent(total.watched)]
        rows.append([traffic.period.name, str(len(traffic.watched_s)), *figures])
    if not change.cameras:
        text = "Too little was watched in one period, or in both, to compare them."
    elif change.share is None:
        text = "The period before has no passages to compare with."
    elif change.is_estimate:
        which = (
            "" if len(change.cameras) == len(now.watched_s) else f" ({', '.join(change.cameras)})"
        )
        text = (
            "The periods were not both watched in full by the same cameras, so their totals "
            f"cannot be compared. For the same cameras{which} and hours of the day, passages per "
            f"hour watched changed by {change_text(change)}. That is an estimate."
        )
    else:
        daily = Change((1 + change.share) * before.past_s.sum() / now.past_s.sum() - 1)
        text = (
            f"Both periods were at least {percent(WHOLE)} watched. The total changed by "
            f"{change_text(change)}, and the mean for a day by {change_text(daily)}."
        )
    table = Table(["Period", "Cameras", "Days", "Passages", "Watched"], rows)
    return Section("Change from the period before", text, [table], is_compact=True)


def _cameras(store: Database, now: HourlyTraffic) -> Section:
    rows = []
    for name, watched_s in now.watched_s.items():
        passages = int(now.by_camera[name].sum())
        rows.append(
            [
                name,
                _longest_outage(store, name, now.period),
                f"{passages:,}" if passages or watched_s.any() else UNKNOWN,
                duration(now.past_s.sum() - watched_s.sum()),
                percent(now.coverage(name)),
            ]
        )
    text = (
        "A camera is not watching while it or the service is off, or while it cannot see, as in "
        "darkness or fog. Elsewhere on this page, the time watched is the mean over these cameras."
    )
    header = ["Camera", "Longest outage", "Passages", "Not watched", "Watched"]
    return Section("Each camera's coverage", text, [Table(header, rows, 2)], is_compact=True)


def _longest_outage(store: Database, camera: str, period: ReportPeriod) -> str:
    since_s, until_s = period.times[0], min(period.times[1], time.time())
    first_s, _ = known_cameras(store).get(camera, (until_s, until_s))
    unbegun = Outage(camera, since_s, first_s, "watching had not begun")
    length_s, start_s, cause = max(
        (min(it.end_s or until_s, until_s) - (start := max(it.start_s, since_s)), start, it.cause)
        for it in (unbegun, *find_outages(store, camera, since_s, until_s))
    )
    day = datetime.fromtimestamp(start_s, period.zone)
    return (
        f"{duration(length_s)} from {day.day} {day:%b %H:%M}: {cause}" if length_s > 0 else "none"
    )


def _about(store: Database, period: ReportPeriod, is_checked: bool) -> Section:
    false_alarms = count_passages(store, EventQuery(false_alarms=True), (), period.times).total()
    marked = f"The counts leave out {some(false_alarms, 'false alarm')}. " * bool(false_alarms)
    if added := count_passages(store, EventQuery(added=True), (), period.times).total():
        marked += f"The counts include {some(added, 'passage')} that people added. "
    unchecked = (
        "Accuracy: not checked. The counts and types are automatic, and this report does not "
        "compare them with a count by eye. "
    )
    text = (
        f"{unchecked * (not is_checked)}{marked}A passage is one crossing of one line, so a "
        "vessel that returns, or crosses another line, counts again. A dash means unknown. "
        "Times are in "
        f"{period.zone}. Made on {day_name(datetime.now(period.zone))}."
    )
    return Section("About these figures", text, is_compact=True)
