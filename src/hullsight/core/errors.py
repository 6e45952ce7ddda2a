"""Errors that the user can put right, and their wording."""

import sys
from collections.abc import Mapping
from difflib import get_close_matches
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel, ValidationError

EXTRAS = {
    "train": ("filelock", "onnx", "safetensors", "timm", "torch", "torchvision"),
    "watch": (
        "anyio", "apprise", "fastapi", "httpx", "m3u8", "paho", "prometheus_client", "pyais",
        "pyproj", "python_multipart", "starlette", "tomlkit", "uvicorn",
    ),
    "openvino": ("openvino",),
    "ray": ("ray",),
    "tensorboard": ("tensorboard",),
}  # fmt: skip
"""The modules that each extra of pyproject.toml brings."""
FAULTS_SHOWN = 5
_PLAIN_CAUSES = {
    "extra_forbidden": "unknown key",
    "missing": "missing",
    "tuple_type": "give a list in [ ]",
    "zoneinfo_str": "give a zone's name, such as Europe/Oslo",
}


class InputError(ValueError):
    """A fault in the user's input. The message names the file, the cause and the fix."""


def has_extra(extra: str) -> bool:
    return all(map(find_spec, EXTRAS[extra]))


def require_extra(extra: str) -> None:
    """Stop with the install line unless the extra is installed."""
    if not has_extra(extra):
        # This Python's pip finds Hullsight installed, from wherever, and adds only the extra.
        raise InputError(
            f"This needs Hullsight's '{extra}' extra. Install it with: "
            f'{sys.executable} -m pip install "hullsight[{extra}]"'
        )


def require_known_format(path: object, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{path} is from a newer release: it has format version {version}, and this one reads "
            f"up to {newest}. Upgrade Hullsight."
        )


def describe_faults(error: "ValidationError", settings: "type[BaseModel] | None" = None) -> str:
    """Word what pydantic found wrong, without repeating a value, which may be a secret.

    An example is "cameras[2].timeout: unknown key (did you mean timeout_s?)", with no full stop.
    The model of the `settings` adds hints for people who type them, in TOML or as arguments.
    """
    faults = error.errors(include_url=False)[:FAULTS_SHOWN]
    return "; ".join(describe_fault(fault, settings) for fault in faults)


def describe_fault(fault: Mapping[str, Any], settings: "type[BaseModel] | None" = None) -> str:
    """Word one item of `errors()`. Entries of a list count from 1."""
    kind = fault["type"]
    # pydantic names each branch of a union in the place, as in `literal['rows','ring']`.
    place = [step for step in fault["loc"] if not str(step).endswith("]")]
    cause = _PLAIN_CAUSES.get(kind) or fault["msg"].removeprefix("Value error, ").rstrip(".")
    if settings and kind == "extra_forbidden":
        cause += _meant_key(str(fault["loc"][-1]), settings)
    elif settings and kind == "tuple_type" and isinstance(fault["input"], dict):
        header = ".".join(step for step in place if isinstance(step, str))
        cause = f"write [[{header}]], in double brackets"
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place)
    return f"{key.removeprefix('.')}: {cause}" if key else cause


def _meant_key(unknown: str, settings: "type[BaseModel]") -> str:
    schema = settings.model_json_schema()
    tables = [schema, *schema.get("$defs", {}).values()]
    known = {key for table in tables for key in table.get("properties", ())}
    if unknown in known:
        return " here (it belongs under another table's header, or above the first)"
    close = get_close_matches(unknown.lower(), known, n=1)
    return f" (did you mean {close[0]}?)" if close else ""
