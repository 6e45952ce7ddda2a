"""From what the user calls a model to its file."""

from pathlib import Path

from hullsight.core.errors import InputError

BUNDLED = Path(__file__).parents[1] / "weights" / "fast.onnx"
SHIPPED = ("msc-yolo", "ak-dsam-yolov13")
"""The papers' models, trained on SeaShips, whose files lie beside the bundled model's."""
NO_INIT = "none"
"""In place of starting weights, it asks for random ones."""


def shipped_file(name: str, suffix: str = ".onnx") -> Path:
    return BUNDLED.with_name(f"{name}{suffix}")


def model_path(model: Path | str, folder: Path = Path()) -> Path:
    """Where a model that is named from `folder` lies. A user's file beats a shipped one's name."""
    path = folder / Path(model).expanduser()
    return shipped_file(str(model)) if str(model) in SHIPPED and not path.exists() else path


def shipped_name(model: Path | str) -> str | None:
    """That of the shipped model which this name or path stands for."""
    return next((name for name in SHIPPED if model_path(model) == shipped_file(name)), None)


def _located(model: Path | str | None, suffix: str) -> Path:
    """None is the bundled model."""
    if model is None:
        return BUNDLED.with_suffix(suffix)
    name = shipped_name(model)
    return shipped_file(name, suffix) if name else model_path(model)


def find_model(model: Path | str | None) -> Path:
    """Find the file to detect with. A run folder stands for its best.onnx."""
    path = _located(model, ".onnx")
    if path.is_dir():
        if not (path / "best.onnx").is_file():
            raise InputError(f"{path} holds no best.onnx. Give a finished run, or a model's file.")
        return path / "best.onnx"
    if not path.is_file():
        raise InputError(
            f"There is no model at {path}. Give an .onnx or .safetensors file, or a run folder."
        )
    if path.suffix.lower() not in (".onnx", ".safetensors"):
        raise InputError(
            f"{path} is not an .onnx or .safetensors file. Export it to ONNX and give that file."
        )
    return path


def find_weights(model: Path | str | None) -> Path:
    """Find the weights for PyTorch. A run folder stands for its best.safetensors."""
    path = _located(model, ".safetensors")
    if path.is_dir():
        path /= "best.safetensors"
    if path.suffix.lower() == ".onnx":
        raise InputError(
            f"{path} holds no weights that PyTorch can use. Give the run's .safetensors."
        )
    if not path.is_file():
        raise InputError(
            f"There are no weights at {path}. Give a .safetensors file or a run folder."
        )
    return path
