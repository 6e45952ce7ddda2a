"""Reading the site file, and saying by name what is wrong with it."""

import tomllib
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hullsight.core.errors import InputError
from hullsight.core.text import read_text
from hullsight.watch.site import FORMAT_VERSION, Site

_FAULTS_SHOWN = 5


def load_site(path: Path) -> Site:
    """Paths in the result are no longer relative to the file. Passwords are not yet filled in."""
    if not path.is_file():
        raise InputError(f"There is no site file at {path}. Start from examples/site.toml.")
    return parse_site(read_text(path), path)


def parse_site(text: str, path: Path) -> Site:
    """Check `text` as the contents of `path`."""
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    if isinstance(version := tables.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Hullsight."
        )
    try:
        return Site.model_validate(tables, context=path.absolute().parent)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error)}.") from None


def describe_faults(error: ValidationError) -> str:
    """Such as "cameras[2].timeout: unknown key (did you mean timeout_s?)". Entries count from 1."""
    return "; ".join(map(_describe, error.errors()[:_FAULTS_SHOWN]))


def _describe(fault: ErrorDetails) -> str:
    place = fault["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)
    cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
    if fault["type"] == "extra_forbidden":
        cause = f"unknown key{_hint(str(place[-1]))}"
    elif fault["type"] == "missing":
        cause = "missing"
    elif fault["type"] == "tuple_type":
        header = ".".join(part for part in place if isinstance(part, str))
        is_table = isinstance(fault["input"], dict)
        cause = f"write [[{header}]], in double brackets" if is_table else "give a list in [ ]"
    elif fault["type"] == "zoneinfo_str":
        cause = "give a zone's name, such as Europe/Oslo"
    return f"{key[1:]}: {cause}" if key else cause


def _hint(unknown: str) -> str:
    schema = Site.model_json_schema()
    known = {key for table in [schema, *schema["$defs"].values()] for key in table["properties"]}
    if unknown in known:
        return " here (it belongs under another table's header, or above the first)"
    close = get_close_matches(unknown.lower(), known, n=1)
    return f" (did you mean {close[0]}?)" if close else ""
