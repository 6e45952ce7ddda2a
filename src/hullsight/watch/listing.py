"""Makes tables of the store's contents, for `hullsight passages`."""

import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime
from itertools import chain, groupby, repeat
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

from hullsight.core.errors import InputError
from hullsight.core.files import replacing
from hullsight.core.spreadsheet import write_csv
from hullsight.watch.checking.accuracy import Accuracy, measure_accuracy
from hullsight.watch.checking.rates import Rate
from hullsight.watch.events.event import PASSAGE_COLUMNS, Event, with_local_time
from hullsight.watch.events.periods import Period, iso_time, period_edges
from hullsight.watch.report.wording import rate_text
from hullsight.watch.site.load import load_site
from hullsight.watch.store.outages import blind_seconds, find_outages, known_cameras
from hullsight.watch.store.query import EventQuery, Grouping
from hullsight.watch.store.search import (
    count_passages,
    find_other_events,
    find_passages,
    known_values,
)
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)

ListingRow = dict[str, Any]
TABLE, PHOTOS = "passages.csv", "photos"
_EVENT_COLUMNS = ("time", "camera", "kind", "place", "label", "detail")
_BRIEF_COLUMNS = (*PASSAGE_COLUMNS[:6], "mmsi", "name", "speed_kn", "length_m")
_ACCURACY_COLUMNS = (
    "camera", "model", "settings", "light", "label", "stretches", "minutes", "skipped",
    "true", "missed", "missed_rate", "missed_low", "missed_high",
    "counted", "false", "false_rate", "false_low", "false_high",
)  # fmt: skip


@dataclass(frozen=True)
class Listing:
    rows: Iterable[ListingRow]
    """Oldest first."""
    columns: Sequence[str]
    brief_columns: Sequence[str] = ()
    """For a terminal, where `columns` are too many."""
    zone: ZoneInfo | None = None
    """That of the column `local_time`, which JSON lacks."""

    @property
    def table_rows(self) -> Iterable[ListingRow]:
        return (with_local_time(row, self.zone) if self.zone else row for row in self.rows)


def open_log(path: Path) -> tuple[Store, list[str] | None, ZoneInfo]:
    """Open a store, or that of a site file or its folder. Give the site's cameras and zone too."""
    path = path / "site.toml" if path.is_dir() else path
    if path.suffix.lower() != ".toml":
        return (store := Store(path)), None, store.zone
    site = load_site(path)
    return Store(site.store), [camera.name for camera in site.cameras], site.time_zone


def list_passages(store: Store, query: EventQuery, last: int | None = None) -> Listing:
    passages = find_passages(store, query, last, newest_first=bool(last))
    in_order = reversed(list(passages)) if last else passages
    brief = _BRIEF_COLUMNS if store.zone.key.endswith("UTC") else (*_BRIEF_COLUMNS, "local_time")
    return Listing(map(Event.to_json, in_order), PASSAGE_COLUMNS, brief, store.zone)


def list_other_events(store: Store, query: EventQuery, last: int | None) -> Listing:
    events = reversed(list(find_other_events(store, query, last)))
    return Listing(map(Event.to_json, events), (*_EVENT_COLUMNS, "track", "id"), _EVENT_COLUMNS)


def list_outages(store: Store, query: EventQuery, last: int | None) -> Listing:
    cameras = [query.camera] if query.camera else known_cameras(store)
    times = query.times(store.zone)
    outages = [outage for camera in cameras for outage in find_outages(store, camera, *times)]
    rows = (
        {
            "camera": outage.camera,
            "start": iso_time(outage.start_s),
            "end": outage.end_s and iso_time(outage.end_s),
            "seconds": outage.end_s and round(outage.end_s - outage.start_s, 1),
            "cause": outage.cause,
        }
        for outage in sorted(outages, key=lambda outage: outage.start_s)
    )
    return Listing(deque(rows, last), ["camera", "start", "end", "seconds", "cause"])


def list_counts(
    store: Store,
    query: EventQuery,
    last: int | None,
    by: Sequence[Grouping | Literal["month"]],
    present: Collection[str] | None,
) -> Listing:
    by_day: list[Grouping] = ["day" if key == "month" else key for key in by]
    rows = _counts(store, query, by_day, present)
    timed = ["blind_s"] if {"hour", "day"} & set(by_day) else []
    return Listing(
        deque(_as_months(rows, by) if "month" in by else rows, last), [*by, "passages", *timed]
    )


def _as_months(days: list[ListingRow], by: Sequence[str]) -> Iterator[ListingRow]:
    """Add up the counts of days, which are all that the store tallies."""
    others = [key for key in by if key != "month"]
    for month, group in groupby(days, lambda row: row["day"][:7]):
        counts, blind = Counter[tuple[str | None, ...]](), {}
        for row in group:
            counts[tuple(row[key] for key in others)] += row["passages"]
            blind[row["day"]] = row["blind_s"]
        for names, passages in sorted((+counts or counts).items()):
            values = dict(zip(others, names, strict=True), month=month)
            blind_s = round(sum(blind.values()), 1)
            yield {key: values[key] for key in by} | {"passages": passages, "blind_s": blind_s}


def _counts(
    store: Store, query: EventQuery, by: Sequence[Grouping], present: Collection[str] | None
) -> list[ListingRow]:
    counts = sorted(count_passages(store, query, by).items())
    rows: list[ListingRow] = [dict(zip(by, key, strict=True), passages=n) for key, n in counts]
    period: Period = "hour" if "hour" in by else "day"
    if period not in by:
        return rows
    # Periods without passages are listed too, since a blind one must not look like a quiet one.
    in_period = defaultdict(list)
    for row in rows:
        in_period[row[period]].append(row)
    quiet: list[ListingRow] = [dict(zip(by, repeat(None)), passages=0)]
    rows = []
    if times := [*chain(*known_cameras(store).values()), *in_period]:
        since_s, until_s = query.times(store.zone)
        since_s = max(since_s, min(times))
        until_s = min(until_s, max(*times, time.time()) + 1) if query.until else max(times) + 1e-3
        edges = [*period_edges(since_s, until_s, period, store.zone)] * (since_s < until_s)
        blind = blind_seconds(store, [since_s, *edges[1:-1], until_s], query.camera, present)
        for start_s, blind_s in zip(edges, blind, strict=False):
            start = datetime.fromtimestamp(start_s, store.zone)
            name = start.isoformat(timespec="minutes") if period == "hour" else str(start.date())
            rows += [
                row | {period: name, "blind_s": blind_s} for row in in_period[start_s] or quiet
            ]
    return rows


def list_accuracy(
    store: Store, query: EventQuery, present: Collection[str] | None, in_words: bool
) -> Listing:
    """Each camera's error rates, as numbers or, for a terminal, `in_words`."""
    for field in fields(query):
        if getattr(query, field.name) and field.name not in ("camera", "since", "until", "model"):
            raise InputError(
                "--accuracy takes only --camera, --model, --since and --until. "
                f"Leave out --{field.name.replace('_', '-')}."
            )
    cameras = [query.camera] if query.camera else sorted({*known_cameras(store), *(present or ())})
    measured = measure_accuracy(store, cameras, *query.times(store.zone))
    rows = [it for it in measured if not query.model or it.model == query.model]
    if in_words:
        return Listing(map(_in_words, rows), (*_ACCURACY_COLUMNS[:8], "missed", "false"))
    return Listing(map(_in_numbers, rows), _ACCURACY_COLUMNS)


def _in_numbers(accuracy: Accuracy) -> ListingRow:
    row = dict(vars(accuracy))
    for name, whole, rate in (
        ("missed", "true", accuracy.missed),
        ("false", "counted", accuracy.false),
    ):
        row |= {name: rate.errors, whole: rate.of}
        for key, share in {"rate": rate.rate, "low": rate.low, "high": rate.high}.items():
            row[f"{name}_{key}"] = share and round(share, 4)
    return {column: row[column] for column in _ACCURACY_COLUMNS}


def _in_words(accuracy: Accuracy) -> ListingRow:
    def words(rate: Rate) -> str:
        return rate_text(rate) if accuracy.stretches else "not checked"

    return vars(accuracy) | {"missed": words(accuracy.missed), "false": words(accuracy.false)}


def save_photos(store: Store, rows: Iterable[ListingRow], folder: Path) -> Iterator[ListingRow]:
    """Pass events on, writing the photo of each as TIME-ID.jpg."""
    for row in rows:
        if photo := store.photo(row["id"]):
            stamp = row["time"][:19].replace(":", "")
            with replacing(folder / f"{stamp}Z-{row['id']}.jpg") as scratch:
                scratch.write_bytes(photo)
        yield row


def write_passages(store: Store, folder: Path) -> Listing:
    """Write all passages into a folder, as a table and as photos, and return them."""
    listing = list_passages(store, EventQuery())
    listing = replace(listing, rows=list(save_photos(store, listing.rows, folder / PHOTOS)))
    write_csv(folder / TABLE, listing.columns, listing.table_rows)
    return listing


def check_names(store: Store, query: EventQuery, of_passages: bool) -> None:
    """Point out a name that the store lacks, as a slip must not look like quiet water."""
    if query.camera and query.camera not in (cameras := known_cameras(store)):
        raise InputError(
            f"{store.path} has no camera '{query.camera}': it has {', '.join(cameras)}."
        )
    for key in ("line", "direction", "label"):
        value = getattr(query, key)
        if value and of_passages and value not in (known := known_values(store, key)):
            log.warning("No passage has '%s'. Those stored have: %s.", value, ", ".join(known))
