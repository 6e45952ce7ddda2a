"""All that the training process is told. It holds no address or password."""

from pathlib import Path

from pydantic import BaseModel

from hullsight.inference.options import DetectorOptions
from hullsight.watch.retraining.record import Training
from hullsight.watch.retraining.replay import Replay
from hullsight.watch.site.settings import CameraSettings


class Order(BaseModel):
    training: Training
    folder: Path
    """Where the model goes."""
    scratch: Path
    store: Path
    weights: Path
    """To start from."""
    old: DetectorOptions
    """As the camera runs now."""
    camera: CameraSettings
    replays: list[Replay]
    threads: int
    niceness: int
