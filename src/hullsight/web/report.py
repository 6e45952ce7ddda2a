"""Serves the printable traffic report."""

from threading import Lock

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from hullsight.core.errors import InputError
from hullsight.watch.report.period import ReportPeriod
from hullsight.watch.service import Service

_DRAWING = Lock()
"""Matplotlib's style and fonts are shared by all threads."""


def report_routes(service: Service) -> APIRouter:
    routes = APIRouter()

    @routes.get("/report", response_class=HTMLResponse)
    def report(month: str = "", since: str = "", until: str = "") -> HTMLResponse:
        """The page of `hullsight report`, as a file to save and print."""
        from hullsight.watch.report.page import traffic_report  # Matplotlib is slow to load.

        store, zone = service.store, service.site.time_zone
        if month and (since or until):
            raise InputError("A month sets both ends of the period. Leave out since and until.")
        if month:
            period = ReportPeriod.of_month(month, zone)
        else:
            period = ReportPeriod.between(since, until, store, zone)
        with _DRAWING:
            page = traffic_report(store, period, list(service.cameras))
        name = f"Vessel traffic, {period.name.replace(':', '')}.html"
        return HTMLResponse(page, headers={"Content-Disposition": f'attachment; filename="{name}"'})

    return routes
