"""Starts and cancels a site's trainings, one at a time, and switches cameras to their models."""

import logging
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from threading import Event as Signal
from threading import RLock, Thread

import numpy as np

from hullsight.core.errors import InputError, require_extra
from hullsight.core.threads import usable_cores
from hullsight.inference.model_files import find_model, model_path
from hullsight.watch.clips.keeper import RESERVE_BYTES
from hullsight.watch.events.event import new_id
from hullsight.watch.reloading import edit_camera, typed_camera
from hullsight.watch.retraining.order import Order
from hullsight.watch.retraining.record import (
    MODEL_FILES,
    ModelChoice,
    Stage,
    Training,
    models_folder,
    read_trainings,
)
from hullsight.watch.retraining.videos import gather_replays
from hullsight.watch.service import Service
from hullsight.watch.site.settings import CameraSettings, Site
from hullsight.watch.teaching.frames import count_complete

log = logging.getLogger(__name__)

FEWEST_FRAMES = 5
KEPT_MODELS = 5
"""For each camera, beside those that are in use and those that it would go back to."""
NICENESS = 15
SCRATCH, SCRATCH_BYTES = "scratch", 1_000_000_000
"""Where its frames, videos and checkpoints go, and the room that it asks for them."""
_COUNTING_KEYS = {
    "name", "water", "ignore", "detections_per_second", "smallest_px", "moored_after_s",
    "pixel_aspect",
}  # fmt: skip
_INTERRUPTED = "The service stopped during the training. Train again."
_DIED = (
    "The training process ended with status {}, as when memory runs out. The service's log has "
    "its last lines."
)


class Trainings:
    """Any thread may use it."""

    def __init__(self, service: Service) -> None:
        self._service, self._lock = service, RLock()
        self.folder = models_folder(service.site_path, service.site.store)
        self._all = {training.id: training for training in read_trainings(self.folder)}
        self._process: subprocess.Popen[str] | None = None
        self._cancelled = Signal()
        for training in self.all():
            if training.stage.is_running:
                self._end(training, stage=Stage.FAILED, fault=_INTERRUPTED)
        self._follow_renamings(service.site)
        service.follow("cameras", self._follow_renamings)

    def all(self) -> list[Training]:
        """Oldest first."""
        return list(self._all.copy().values())

    def find(self, training_id: str) -> Training:
        if training_id not in self._all:
            raise InputError("There is no such training any more. Reload the page.")
        return self._all[training_id]

    def complete_frames(self, camera: str) -> int:
        return count_complete(self._service.store, camera)

    def is_in_use(self, training: Training) -> bool:
        camera = self._service.cameras.get(training.camera)
        return camera is not None and self._holding(camera.detector.options.model) == training.id

    def start(self, camera: str, steps: int) -> Training:
        require_extra("train")
        with self._lock, self._service.changing:
            settings = self._service.site.camera(camera)
            if any(training.stage.is_running for training in self.all()):
                raise InputError("A training is running. Wait for it, or cancel it.")
            if (count := self.complete_frames(camera)) < FEWEST_FRAMES:
                raise InputError(
                    f"Training needs {FEWEST_FRAMES} frames of {camera} that are marked complete, "
                    f"and there are {count}. Label more in Teach."
                )
            order, needed = self._order(settings, steps), SCRATCH_BYTES + RESERVE_BYTES
            if shutil.disk_usage(self.folder.parent).free < needed:
                raise InputError(
                    f"Training needs {needed / 1e9:g} GB free beside the site file, so that it "
                    "leaves room for passages. Make room on the disk."
                )
            self._keep(order.training)
            self._cancelled = Signal()
            Thread(target=self._run, args=[order], name="training", daemon=True).start()
            return order.training

    def cancel(self, training_id: str) -> None:
        with self._lock:
            if self.find(training_id).stage.is_running:
                self._cancelled.set()
                if self._process:
                    self._process.kill()

    def switch_to(self, training_id: str) -> None:
        with self._lock, self._service.changing:
            if (training := self.find(training_id)).stage is not Stage.DONE:
                raise InputError("That training has no model. Choose one that is done.")
            if not training.before and not self.is_in_use(training):
                before = self._choice(training.camera)
                self._keep(training.model_copy(update={"before": before}))
            model = f"{self.folder.name}/{training.id}"
            edit_camera(self._service, training.camera, {"model": model, "conf": None})

    def go_back(self, training_id: str) -> None:
        with self._lock, self._service.changing:
            if not self.is_in_use(training := self.find(training_id)):
                raise InputError(f"{training.camera} does not use that model. Reload the page.")
            before = training.before or ModelChoice(model=training.base)
            edit_camera(self._service, training.camera, before.model_dump())

    def _follow_renamings(self, site: Site) -> None:
        """A camera with the model of one that has left the site takes over its trainings."""
        names = {camera.name for camera in site.cameras}
        for camera in site.cameras:
            used = self._all.get(self._holding(camera.model) or "")
            if used and used.camera not in names:
                for training in (it for it in self.all() if it.camera == used.camera):
                    self._keep(training.model_copy(update={"camera": camera.name}))

    def _choice(self, camera: str) -> ModelChoice:
        return ModelChoice.model_validate(typed_camera(self._service, camera))

    def _holding(self, model: Path | None) -> str | None:
        """The id of the training that this file or folder belongs to."""
        if model and (path := model.resolve()).is_relative_to(self.folder.resolve()):
            return next(iter(path.relative_to(self.folder.resolve()).parts), None)
        return None

    def _located(self, model: str | None) -> Path | None:
        """Where a camera's `model` key leads."""
        return model_path(model, self.folder.parent) if model else None

    def _order(self, camera: CameraSettings, steps: int) -> Order:
        """Each training starts from the same model with all the labels, so drift never adds up."""
        site, detector = self._service.site, self._service.cameras[camera.name].detector
        earlier = self._all.get(self._holding(camera.model) or "")
        base = earlier.base if earlier else self._choice(camera.name).model
        weights = find_model(self._located(base) or site.model).with_suffix(".safetensors")
        if not weights.is_file():
            raise InputError(
                f"Training needs the weights of {camera.name}'s model. Put {weights.name} beside "
                "its .onnx file."
            )
        training = Training(
            id=f"{datetime.now(site.time_zone):%Y%m%d-%H%M}-{new_id()[-4:]}",
            camera=camera.name,
            started_s=time.time(),
            steps=steps,
            base=base,
            old_model=detector.model_id,
        )
        size = site.size and "x".join(map(str, np.ravel(site.size)))  # As an option spells it.
        return Order(
            training=training,
            folder=self.folder / training.id,
            scratch=self.folder / training.id / SCRATCH,
            store=site.store,
            weights=weights,
            old=replace(detector.options, conf=detector.conf, size=size or None),
            camera=CameraSettings(source="-", **camera.model_dump(include=_COUNTING_KEYS)),
            replays=[],
            threads=max(usable_cores() - 1, 1),
            niceness=NICENESS,
        )

    def _run(self, order: Order) -> None:
        training = order.training
        try:
            order.scratch.mkdir()
            order.replays = gather_replays(self._service, training.camera, order.scratch)
            training = self._follow(order)
        except Exception as error:  # Or it would be shown as running for ever.
            log.exception("The training of %s failed.", training.camera)
            training = training.model_copy(update={"stage": Stage.FAILED, "fault": str(error)})
        with self._lock:
            self._process = None
            if self._cancelled.is_set():
                self._end(training, stage=Stage.CANCELLED, fault=None, outcome=None)
            else:
                self._end(training)
            self._prune(training)

    def _follow(self, order: Order) -> Training:
        """Run the process, and give the training as that leaves it."""
        training, notes = order.training, order.scratch / "log.txt"
        threads = {"OMP_NUM_THREADS": str(order.threads), "OMP_WAIT_POLICY": "PASSIVE"}
        with self._lock, notes.open("w") as stderr:
            if self._cancelled.is_set():
                return training
            process = self._process = subprocess.Popen(
                # -P, or a file in the working folder could stand in for a library.
                [sys.executable, "-P", "-m", "hullsight.watch.retraining.job"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                encoding="utf-8",
                env={**os.environ, **threads, "PYTHONIOENCODING": "utf-8"},
            )
        with suppress(BrokenPipeError), process:
            print(order.model_dump_json(exclude_unset=True), file=process.stdin, flush=True)
            for line in process.stdout or ():
                if (training := Training.model_validate_json(line)).stage.is_running:
                    self._all[training.id] = training
        if training.stage.is_running and not self._cancelled.is_set():
            log.error("The training process wrote:\n%s", notes.read_text(errors="replace")[-3000:])
            fault = _DIED.format(process.returncode)
            return training.model_copy(update={"stage": Stage.FAILED, "fault": fault})
        return training

    def _keep(self, training: Training) -> None:
        training.write(self.folder)
        self._all[training.id] = training

    def _end(self, training: Training, **changes: object) -> None:
        training, folder = training.model_copy(update=changes), self.folder / training.id
        shutil.rmtree(folder / SCRATCH, ignore_errors=True)
        try:
            for name in () if training.stage is Stage.DONE else MODEL_FILES:
                (folder / name).unlink(missing_ok=True)
            training.write(self.folder)
        except OSError as error:
            training = training.model_copy(update={"stage": Stage.FAILED, "fault": str(error)})
        self._all[training.id] = training

    def _prune(self, newest: Training) -> None:
        """Delete the camera's earlier failures, and its oldest models that nothing needs."""
        site = self._service.site
        own = [training for training in self.all() if training.camera == newest.camera]
        kept = {it.id for it in [it for it in own if it.stage is Stage.DONE][-KEPT_MODELS:]}
        used = set(map(self._holding, [site.model, *(camera.model for camera in site.cameras)]))
        for training in (it for it in self.all() if it.id in kept | used):
            kept |= {self._holding(self._located(it)) or "" for it in training.earlier_models}
        for training in own:
            if training.id not in {newest.id, *kept, *used}:
                del self._all[training.id]
                shutil.rmtree(self.folder / training.id, ignore_errors=True)
