"""What is kept of each training: a folder with its model, and how that compared with the old."""

import logging
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ValidationError

from hullsight.core.files import write_file

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
RECORD, MODEL_FILES = "training.json", ("best.onnx", "best.safetensors")


class Stage(StrEnum):
    PREPARING = "preparing"
    TRAINING = "training"
    COMPARING = "comparing"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_running(self) -> bool:
        return self in (Stage.PREPARING, Stage.TRAINING, Stage.COMPARING)


class Errors(BaseModel):
    missed: int = 0
    false: int = 0


class Trial(BaseModel):
    """Both models on the same frames, or on the same stretches."""

    count: int
    true: int
    """The vessels in the frames, or the passages in the stretches."""
    old: Errors
    new: Errors


class Outcome(BaseModel):
    trained_frames: int
    frames: Trial
    are_frames_apart: bool
    """False if the held-out frames are so close to the others that they show the same vessels."""
    stretches: Trial
    added_types: tuple[str, ...]


class ModelChoice(BaseModel):
    """A camera's keys as they are typed in the site file. None is the site's."""

    model: str | None = None
    conf: float | None = None


class Training(BaseModel):
    """The fields' names are a stored format."""

    format_version: int = FORMAT_VERSION
    id: str
    camera: str
    started_s: float
    steps: int
    base: str | None
    """The model that it started from, as the camera named it."""
    old_model: str
    """The id of the one that it is compared with."""
    stage: Stage = Stage.PREPARING
    progress: float = 0
    """Of the stage, from 0 to 1."""
    left_s: float | None = None
    fault: str | None = None
    outcome: Outcome | None = None
    before: ModelChoice | None = None
    """What the camera had when it was first switched to this."""

    @property
    def earlier_models(self) -> list[str]:
        """The one that it started from, and the one that its camera would go back to."""
        return list(filter(None, [self.base, self.before.model if self.before else None]))

    def write(self, models: Path) -> None:
        write_file(models / self.id / RECORD, self.model_dump_json(indent=1))


def models_folder(site_path: Path, store: Path) -> Path:
    """Beside the site file, which names them, and named after the store, which no two share."""
    return site_path.absolute().with_name(f"{store.name}-models")


def read_trainings(models: Path) -> list[Training]:
    """Oldest first."""
    trainings = []
    for path in models.glob(f"*/{RECORD}"):
        try:
            training = Training.model_validate_json(path.read_bytes())
        except ValidationError:
            log.warning("%s is damaged, so the console does not list that model.", path)
            continue
        if training.format_version <= FORMAT_VERSION:
            trainings.append(training.model_copy(update={"id": path.parent.name}))
    return sorted(trainings, key=lambda training: training.started_s)


def trained_files(models: Path) -> Iterator[Path]:
    """All that a backup needs of the finished ones."""
    for training in read_trainings(models):
        if training.stage is Stage.DONE:
            files = (models / training.id / name for name in (RECORD, *MODEL_FILES))
            yield from filter(Path.is_file, files)
