"""Serves the alerts, which can be acknowledged, and the rules, which can be replaced."""

# Only its configuration says that a SettingsTable is frozen, and mypy cannot see that.
# mypy: disable-error-code="misc"

from dataclasses import dataclass
from hashlib import sha256
from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Query, Response
from pydantic import Field, StrictBool

from hullsight.watch.events.periods import iso_time
from hullsight.watch.pipeline import CameraPipeline
from hullsight.watch.reloading import Changes, edit_site
from hullsight.watch.rule_edits import require_unedited, with_rules
from hullsight.watch.rule_types import possible_types
from hullsight.watch.service import Service
from hullsight.watch.site.rules import Rule
from hullsight.watch.store.alerts import (
    AlertQuery,
    acknowledge,
    count_alerts,
    count_open,
    find_alerts,
)
from hullsight.watch.store.store import Store
from hullsight.watch.tables import SettingsTable


class AlertParameters(SettingsTable, AlertQuery):
    limit: int = Field(50, ge=1, le=1000)
    after: str | None = None


class Acknowledgement(SettingsTable):
    ids: list[str] = Field(min_length=1, max_length=1000)
    acknowledged: StrictBool = True


class RuleList(SettingsTable):
    rules: tuple[Rule, ...] = Field(max_length=200)


@dataclass(frozen=True)
class AlertPage:
    alerts: list[dict[str, Any]]
    """Newest first."""
    next: str | None
    """The next page's `after`."""
    rules: list[str]
    """All that have alerted."""


@dataclass(frozen=True)
class OpenAlerts:
    open: int


@dataclass(frozen=True)
class CameraChoices:
    """What a rule can name on one camera."""

    name: str
    lines: dict[str, tuple[str, str]]
    """Each with its two directions."""
    zones: list[str]
    types: list[str]
    is_calibrated: bool


@dataclass(frozen=True)
class Rules:
    rules: tuple[Rule, ...]
    cameras: list[CameraChoices]
    has_ais: bool
    notifications: int


def alert_routes(service: Service) -> APIRouter:
    routes, store = APIRouter(), service.store

    def version() -> str:
        return f'"{sha256(repr(service.site.rules).encode()).hexdigest()[:16]}"'

    @routes.get("/alerts")
    def alerts(query: Annotated[AlertParameters, Query()]) -> AlertPage:
        found: list[dict[str, Any]] = [
            alert.to_json() | {"acknowledged_time": acknowledged_s and iso_time(acknowledged_s)}
            for alert, acknowledged_s in find_alerts(store, query, query.limit + 1, query.after)
        ]
        page, rules = found[: query.limit], sorted(it.rule for it in count_alerts(store))
        return AlertPage(page, page[-1]["id"] if found[query.limit :] else None, rules)

    @routes.get("/alerts/open")
    def open_alerts() -> OpenAlerts:
        """How many nobody has acknowledged."""
        return OpenAlerts(count_open(store))

    @routes.patch("/alerts", status_code=204)
    def acknowledge_alerts(change: Acknowledgement) -> None:
        """Acknowledge them, or with `acknowledged: false` open them again."""
        if not acknowledge(store, change.ids, change.acknowledged):
            raise HTTPException(404, "There is no such alert.")

    @routes.get("/rules", response_model_exclude_none=True)
    def rules(response: Response) -> Rules:
        """As in the site file, with what they can name."""
        with service.changing:
            site, response.headers["ETag"] = service.site, version()
            cameras = [_choices(camera, store) for camera in service.cameras.values()]
        return Rules(site.rules, cameras, site.ais is not None, len(site.notifications))

    @routes.put("/rules")
    def save_rules(new: RuleList, if_match: Annotated[str | None, Header()] = None) -> Changes:
        """Replace them all, in the site file and from the next frame on."""

        def edit(text: str) -> str:
            require_unedited(text, service.site_path, service.site.rules)
            return with_rules(text, new.rules)

        with service.changing:
            if if_match not in (None, version()):
                raise HTTPException(412, "Someone else has changed the rules. Reload the page.")
            return edit_site(service, edit)

    return routes


def _choices(camera: CameraPipeline, store: Store) -> CameraChoices:
    settings = camera.settings
    return CameraChoices(
        settings.name,
        {line.name: (line.direction(1), line.direction(-1)) for line in settings.lines},
        [zone.name for zone in settings.zones],
        possible_types(camera.detector, store),
        settings.calibration is not None,
    )
