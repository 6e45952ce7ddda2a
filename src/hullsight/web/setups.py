"""Saves what was drawn on a camera's picture, to the site file and to the running camera."""

from hashlib import sha256
from typing import Any

from fastapi import HTTPException

from hullsight.watch.calibration.settings import Calibration
from hullsight.watch.pipeline import CameraPipeline
from hullsight.watch.reloading import edit_site
from hullsight.watch.rule_edits import with_redrawn_camera
from hullsight.watch.service import Service
from hullsight.watch.site.layout import CameraLayout


class Setup(CameraLayout):
    calibration: Calibration | None = None

    @property
    def version(self) -> str:
        """An entity tag."""
        return f'"{sha256(self.model_dump_json().encode()).hexdigest()[:16]}"'

    def keys_unlike(self, old: "Setup") -> dict[str, Any]:
        """The keys to write to the file. Whatever else was edited in it then stays."""
        values = self.model_dump(mode="json", exclude_defaults=True)
        return {key: values.get(key) for key, value in self if value != getattr(old, key)}


def setup_of(camera: CameraPipeline) -> Setup:
    return Setup.part_of(camera.settings)


def save_setup(service: Service, camera: CameraPipeline, new: Setup, based_on: str | None) -> None:
    """The camera changes only if the file could."""
    with service.changing:
        old = setup_of(camera)
        if based_on not in (None, old.version):
            raise HTTPException(412, "Someone else has changed this camera. Reload it.")
        if values := new.keys_unlike(old):
            path, running = service.site_path, camera.settings
            edit_site(service, lambda text: with_redrawn_camera(text, path, running, new, values))
        camera.home_view.accept()
