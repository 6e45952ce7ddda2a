"""The store's contents as tables."""

import logging
import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from hullsight.core.errors import InputError
from hullsight.core.files import replacing
from hullsight.jobs.watch_log_options import Grouping, LogOptions
from hullsight.watch.events import Event
from hullsight.watch.periods import Period, iso_time, parse_time, period_end, period_start
from hullsight.watch.site_file import load_site
from hullsight.watch.spreadsheet import PASSAGE_COLUMNS
from hullsight.watch.store import search
from hullsight.watch.store.outages import find_outages, known_cameras
from hullsight.watch.store.search import Filter
from hullsight.watch.store.store import Store
from hullsight.watch.store.traffic import blind_seconds

log = logging.getLogger(__name__)

Row = Mapping[str, Any]
_EVENT_COLUMNS = ("time", "camera", "kind", "place", "label", "detail")
_BRIEF_COLUMNS = (*PASSAGE_COLUMNS[:6], "mmsi", "name", "speed_kn", "length_m")


@dataclass(frozen=True)
class Listing:
    rows: Iterable[Row]
    """Oldest first."""
    columns: Sequence[str]
    brief_columns: Sequence[str] = ()
    """For a terminal, where `columns` are too many."""


def open_store(path: Path) -> Store:
    """`path` is a store, or the site file that names it."""
    return Store(load_site(path).store if path.suffix.lower() == ".toml" else path)


def list_log(store: Store, options: LogOptions) -> Listing:
    wanted = _filter(store, options)
    if options.by:
        by = list(dict.fromkeys(options.by))
        columns = [*by, "passages"] + ["blind_s"] * bool({"hour", "day"} & set(by))
        return Listing(deque(_counts(store, wanted, by), options.last), columns)
    if options.outages:
        columns = ["camera", "start", "end", "seconds", "cause"]
        return Listing(deque(_outages(store, wanted), options.last), columns)
    if options.events:
        events = reversed(list(search.find_other_events(store, wanted, options.last)))
        return Listing(map(Event.to_json, events), (*_EVENT_COLUMNS, "track", "id"), _EVENT_COLUMNS)
    passages = search.find_passages(store, wanted, options.last, newest_first=bool(options.last))
    in_order = reversed(list(passages)) if options.last else passages
    return Listing(map(Event.to_json, in_order), PASSAGE_COLUMNS, _BRIEF_COLUMNS)


def save_photos(store: Store, rows: Iterable[Row], folder: Path) -> Iterator[Row]:
    """Pass events on, writing the photo of each as TIME-ID.jpg."""
    for row in rows:
        if photo := store.photo(row["id"]):
            stamp = row["time"][:19].replace(":", "")
            with replacing(folder / f"{stamp}Z-{row['id']}.jpg") as scratch:
                scratch.write_bytes(photo)
        yield row


def _filter(store: Store, options: LogOptions) -> Filter:
    since_s, until_s = (
        None if text is None else parse_time(text, store.zone)
        for text in (options.since, options.until)
    )
    if since_s is not None and until_s is not None and since_s >= until_s:
        raise InputError("--until must be later than --since. For one day, give the next day.")
    wanted = Filter(
        since_s=since_s,
        until_s=until_s,
        camera=options.camera,
        place=options.line,
        direction=options.direction,
        label=options.label,
        ais_status=options.ais,
        false_alarm=options.false_alarms,
        mmsi=options.mmsi,
        name=options.name,
    )
    cameras = known_cameras(store)
    if wanted.camera is not None and wanted.camera not in cameras:
        raise InputError(
            f"{store.path} has no camera '{wanted.camera}': it has {', '.join(cameras)}."
        )
    for column in ("place", "direction", "label"):
        value = getattr(wanted, column)
        if (
            value
            and not options.events
            and value not in (known := search.known_values(store, column))
        ):
            log.warning("No passage has '%s'. Those stored have: %s.", value, ", ".join(known))
    return wanted


def _counts(store: Store, wanted: Filter, by: Sequence[Grouping]) -> Iterator[Row]:
    rows: list[dict[str, Any]] = [
        dict(zip(by, values, strict=True), passages=count)
        for values, count in search.count_by(store, wanted, by)
    ]
    period: Period = "hour" if "hour" in by else "day"
    if period not in by:
        yield from rows
        return
    # Periods without passages are listed too, since a blind one must not look like a quiet one.
    in_period = defaultdict(list)
    for row in rows:
        in_period[row[period]].append(row)
    [(first_s, last_s)] = store.rows("SELECT min(start_s), max(end_s) FROM stretches")
    if first_s is None:
        return
    times = [first_s, last_s, *in_period]
    since_s = max(wanted.since_s or 0, min(times))
    until_s = min(wanted.until_s or max(times) + 1e-3, max(*times, time.time()) + 1)
    edges = [since_s]
    while edges[-1] < until_s:
        edges.append(min(period_end(edges[-1], period, store.zone), until_s))
    blind = blind_seconds(store, edges, [wanted.camera] if wanted.camera else None)
    for edge_s, blind_s in zip(edges, blind, strict=False):
        start_s = period_start(edge_s, period, store.zone)
        start = datetime.fromtimestamp(start_s, store.zone)
        name = start.isoformat(timespec="minutes") if period == "hour" else str(start.date())
        for row in in_period.get(start_s) or [{**dict.fromkeys(by), "passages": 0}]:
            yield row | {period: name, "blind_s": blind_s}


def _outages(store: Store, wanted: Filter) -> Iterator[Row]:
    times = wanted.since_s or -math.inf, wanted.until_s or math.inf
    cameras = [wanted.camera] if wanted.camera else known_cameras(store)
    outages = [outage for camera in cameras for outage in find_outages(store, camera, *times)]
    for outage in sorted(outages, key=lambda outage: outage.start_s):
        yield {
            "camera": outage.camera,
            "start": iso_time(outage.start_s),
            "end": outage.end_s and iso_time(outage.end_s),
            "seconds": outage.end_s and round(outage.end_s - outage.start_s, 1),
            "cause": outage.cause,
        }
