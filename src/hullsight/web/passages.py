"""Serves the log: passages, their photos and corrections, traffic, and the other events."""

# Only its configuration says that a SettingsTable is frozen, and mypy cannot see that.
# mypy: disable-error-code="misc"

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Annotated, Any, Literal, Self, TypeVar

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, StrictBool, model_validator

from hullsight.datasets.folders import name_key
from hullsight.watch.checking.missed import add_missed
from hullsight.watch.events.event import Event, EventKind, Verdict, passages_csv
from hullsight.watch.events.periods import Period, iso_time, parse_time
from hullsight.watch.service import Service
from hullsight.watch.store import search
from hullsight.watch.store.outages import known_cameras
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.store import Store
from hullsight.watch.tables import Name, SettingsTable
from hullsight.watch.teaching.export import write_corrections

Value = TypeVar("Value")
EventJson = dict[str, Any]
_NO_PASSAGE = "There is no such passage."
_NO_PHOTO = "There is no such photo. It may have passed keep_photos_days."


class QueryParameters(SettingsTable, EventQuery):
    """The query as pydantic checks it. Each route adds the parameters that shape its answer."""


class PageParameters(QueryParameters):
    limit: int = Field(50, ge=1, le=1000)
    after: str | None = None


class CsvParameters(QueryParameters):
    excel: bool = False
    """Start with the mark that tells Excel that it is UTF-8."""


class TrafficParameters(QueryParameters):
    period: Period = "hour"


class EventParameters(QueryParameters):
    limit: int = Field(100, ge=1, le=1000)
    after: str | None = None
    kind: EventKind | None = None


class Correction(SettingsTable):
    label: Name | None = None
    false_alarm: StrictBool | None = None
    verdict: Literal[Verdict.NOT_A_VESSEL, Verdict.COUNTED_WRONGLY] | None = None
    """Makes it a false alarm, and says of which kind."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.label is None and self.false_alarm is None and self.verdict is None:
            raise ValueError("give label, false_alarm or verdict")
        if self.verdict and self.false_alarm is False:
            raise ValueError("a verdict makes it a false alarm: give one of the two")
        return self


class MissedPassage(SettingsTable):
    camera: str
    time: str
    """In the site's zone if it has no offset."""
    line: str
    direction: str
    label: Name = "vessel"
    clip: str | None = None
    """The id of the kept clip in which it was seen, which then gives its picture."""


@dataclass(frozen=True)
class Page:
    passages: list[EventJson]
    """Newest first."""
    total: int
    next: str | None
    """The next page's `after`."""


@dataclass(frozen=True)
class Choices:
    camera: list[str]
    """Those without a passage too."""
    line: list[str]
    direction: list[str]
    label: list[str]
    first_day: str | None


def passage_routes(service: Service) -> APIRouter:
    routes, store, exporting = APIRouter(), service.store, Lock()

    @routes.get("/passages")
    def passages(query: Annotated[PageParameters, Query()]) -> Page:
        found = list(search.find_passages(store, query, query.limit + 1, query.after))
        page = found[: query.limit]
        after = page[-1].id if found[query.limit :] else None
        total = search.count_passages(store, query).total()
        return Page([it.to_json() for it in page], total, after)

    @routes.get("/passages.csv", response_class=StreamingResponse)
    def spreadsheet(query: Annotated[CsvParameters, Query()]) -> Response:
        """Every match, oldest first."""
        found = search.find_passages(store, query, newest_first=False)
        lines = chain(["\N{BOM}"] * query.excel, passages_csv(found, store.zone))
        chunks: Iterator[str] = iter(lambda: "".join(islice(lines, 500)), "")
        # The first is read before the status goes out, so that a fault can still be told.
        chunks = chain([next(chunks)], chunks)
        return StreamingResponse(chunks, headers=_named("passages.csv"), media_type="text/csv")

    def stored_passage(id: str) -> Event:
        event = store.event(id)
        return _or_404(event if event and event.kind is EventKind.CROSSED else None)

    @routes.get("/passages/{id}")
    def passage(id: str) -> EventJson:
        return stored_passage(id).to_json()

    @routes.patch("/passages/{id}")
    def correct(id: str, correction: Correction) -> EventJson:
        """Change its type, or mark it as a false alarm. Sinks get a `revised` event."""
        label = correction.label and _settle_spelling(
            store, service.classes, stored_passage(id), correction.label
        )
        is_false, verdict = correction.false_alarm, correction.verdict
        return _or_404(
            store.correct(id, label=label, false_alarm=is_false, verdict=verdict)
        ).to_json()

    @routes.post("/passages", status_code=201)
    def add(missed: MissedPassage) -> EventJson:
        """Add one that the model missed. Sinks get it as a `crossed` event."""
        passage = Event(
            kind=EventKind.CROSSED,
            time_s=round(parse_time(missed.time, store.zone), 3),
            camera=missed.camera,
            place=missed.line,
            direction=missed.direction,
        )
        label = _settle_spelling(store, service.classes, passage, missed.label)
        return add_missed(service, replace(passage, label=label), missed.clip).to_json()

    @routes.get("/photos/{id}", response_class=Response)
    def photo(id: str) -> Response:
        """The JPEG of a passage or another event."""
        return Response(_or_404(store.photo(id), _NO_PHOTO), media_type="image/jpeg")

    @routes.get("/frames/{id}", response_class=Response)
    def frame(id: str) -> Response:
        """The whole JPEG from which a passage's photo was cut."""
        return Response(_or_404(store.whole_frame(id), _NO_PHOTO).jpeg, media_type="image/jpeg")

    @routes.get("/traffic")
    def traffic(query: Annotated[TrafficParameters, Query()]) -> list[search.Bucket]:
        """Passages and blind time in each whole hour or day."""
        return search.traffic(store, query, query.period, service.cameras)

    @routes.get("/choices")
    def choices() -> Choices:
        """The values that each filter may take, and the start of the log."""
        known = partial(search.known_values, store)
        cameras = sorted({*known("camera"), *known_cameras(store), *service.cameras})
        return Choices(
            cameras, known("line"), known("direction"), known("label"), search.first_day(store)
        )

    @routes.get("/events")
    def events(query: Annotated[EventParameters, Query()]) -> list[EventJson]:
        """Those that are not passages, newest first. Give the last one's id as the next `after`."""
        found = search.event_log(store, query, query.kind, query.limit, query.after)
        return [it.to_json() | {"listed_time": iso_time(listed_s)} for it, listed_s in found]

    @routes.get("/corrections.zip", response_class=StreamingResponse)
    def corrections(archive: Annotated[IO[bytes], Depends(_scratch_file)]) -> Response:
        """Labelled frames and those of corrected passages, as a YOLO data set."""
        with exporting:  # Each export copies every picture twice on its way.
            write_corrections(store, service.classes, archive)
        archive.seek(0)
        chunks = iter(partial(archive.read, 2**20), b"")
        return StreamingResponse(chunks, 200, _named("corrections.zip"), "application/zip")

    return routes


def _settle_spelling(store: Store, classes: Sequence[str], passage: Event, typed: str) -> str:
    """Give a type its one spelling, so that "Tug" does not become a second class beside "tug".

    The spelling that is in use wins, unless a passage's own type is typed anew and no model
    gave that name. Then all passages of the type take the new spelling.
    """
    known = [*search.known_values(store, "label"), *classes]
    in_use = {name_key(name): name for name in known}.get(name_key(typed), typed)
    if in_use in (typed, *classes) or in_use != passage.label:
        return in_use
    queries = (EventQuery(label=in_use, false_alarms=is_false) for is_false in (False, True))
    alike = [it for query in queries for it in search.find_passages(store, query)]
    if any(it.detected_label == in_use for it in alike):
        return in_use
    for each in alike:
        store.correct(each.id, label=typed)
    return typed


def _or_404(found: Value | None, detail: str = _NO_PASSAGE) -> Value:
    if found is None:
        raise HTTPException(404, detail)
    return found


def _scratch_file() -> Iterator[IO[bytes]]:
    """Open until the answer has been sent."""
    with TemporaryFile() as file:
        yield file


def _named(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{file_name}"'}
