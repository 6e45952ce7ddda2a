"""Find, classify and count ships in pictures and video."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hullsight.core.detections import Detections as Detections
    from hullsight.core.errors import InputError as InputError
    from hullsight.evaluation.evaluate import evaluate as evaluate
    from hullsight.inference.detector import Detector as Detector
    from hullsight.models.plugins import plugin as plugin
    from hullsight.training.train import train as train

__version__ = "0.2.0"

# Loaded on first use, so that `import hullsight` stays instant.
_HOMES = {
    "Detections": "core.detections",
    "Detector": "inference.detector",
    "InputError": "core.errors",
    "evaluate": "evaluation.evaluate",
    "plugin": "models.plugins",
    "train": "training.train",
}
__all__ = ["Detections", "Detector", "InputError", "evaluate", "plugin", "train"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'hullsight' has no attribute {name!r}")
    return getattr(import_module(f"hullsight.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
