"""Starts, follows and cancels trainings, and switches a camera's model."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from hullsight.core.errors import InputError, require_extra
from hullsight.watch.events.periods import iso_time
from hullsight.watch.retraining.record import Training
from hullsight.watch.retraining.trainings import FEWEST_FRAMES, Trainings
from hullsight.watch.service import Service
from hullsight.watch.tables import SettingsTable

USUAL_STEPS = 600
_FOR_READERS = "Sign in with the token that may make changes to see why."
"""A fault's own words may name the server's folders."""


class TrainingForm(SettingsTable):
    camera: str
    steps: int = Field(USUAL_STEPS, ge=1, le=100_000)


@dataclass(frozen=True)
class Overview:
    unavailable: str | None
    """Why this server cannot train."""
    fewest_frames: int
    complete_frames: dict[str, int]
    """By camera."""
    trainings: list[dict[str, Any]]
    """Newest first."""


def training_routes(service: Service) -> APIRouter:
    routes, trainings = APIRouter(prefix="/trainings"), Trainings(service)

    def shown(training: Training, may_change: bool = True) -> dict[str, Any]:
        earlier = training.before.model if training.before else training.base
        hidden = {"format_version", "started_s", "base", "before"}
        return training.model_dump(mode="json", exclude=hidden) | {
            "started": iso_time(training.started_s),
            "fault": training.fault and (training.fault if may_change else _FOR_READERS),
            "in_use": trainings.is_in_use(training),
            "way_back": earlier and PurePath(earlier).name,
        }

    @routes.get("")
    def overview(request: Request) -> Overview:
        may_change, unavailable = request.state.may_change, None
        try:
            require_extra("train")
        except InputError as error:
            unavailable = str(error) if may_change else _FOR_READERS
        frames = {name: trainings.complete_frames(name) for name in service.cameras}
        listed = [shown(training, may_change) for training in reversed(trainings.all())]
        return Overview(unavailable, FEWEST_FRAMES, frames, listed)

    @routes.post("", status_code=202)
    def start(form: TrainingForm) -> dict[str, Any]:
        """Train on a camera's labelled frames. The camera keeps its model until it is switched."""
        return shown(trainings.start(form.camera, form.steps))

    @routes.post("/{id}/cancel", status_code=204)
    def cancel(id: str) -> None:
        trainings.cancel(id)

    @routes.put("/{id}/use", status_code=204)
    def switch_to(id: str) -> None:
        """Have the training's camera use its model, from the next frame on."""
        trainings.switch_to(id)

    @routes.delete("/{id}/use", status_code=204)
    def go_back(id: str) -> None:
        """Give the camera the model and the threshold that it had before."""
        trainings.go_back(id)

    return routes
