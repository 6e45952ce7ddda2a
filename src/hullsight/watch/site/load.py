"""Reads and writes the site file, and says by name what is wrong with it."""

import re
import shutil
import tomllib
from pathlib import Path

from pydantic import ValidationError

from hullsight.core.errors import InputError, describe_faults, require_known_format
from hullsight.core.files import replacing
from hullsight.core.text import read_text
from hullsight.watch.site.settings import FORMAT_VERSION, Site

MAX_BYTES = 5_000_000
# tomllib's time and memory grow with the square of a dotted key's parts.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")
# What TOML refuses though it looks right, outside comments.
_LOOKALIKES = {
    "[\xa0\u201c\u201d]": "Retype the no-break spaces or curly quotes that were pasted into it.",
    r'= *"[^"\n]*\\': "Write paths with /, not with a backslash.",
}


def load_site(path: Path) -> Site:
    """Paths in the result are no longer relative to the file. Passwords are not yet filled in."""
    return parse_site(read_site_text(path), path)


def read_site_text(path: Path) -> str:
    if not path.is_file():
        raise InputError(f"There is no site file at {path}. `hullsight demo` writes one to copy.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large for a site file. Name the site's .toml file.")
    return read_text(path)


def write_site_text(path: Path, text: str) -> None:
    """A link stays a link, and a private file stays private."""
    target = path.resolve()
    try:
        with replacing(target) as scratch:
            scratch.touch()
            shutil.copymode(target, scratch)
            scratch.write_text(text, "utf-8", newline="")
    except OSError as error:
        raise InputError(
            f"{path} cannot be saved ({error.strerror}). Check that the service may write in its "
            "folder."
        ) from error


def parse_site(text: str, path: Path) -> Site:
    """Check `text` as the contents of `path`."""
    try:
        if _ENDLESS_KEY.search(text):
            raise RecursionError
        tables = tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Check its brackets and keys.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_likely_cause(text)}") from None
    if isinstance(version := tables.get("format_version"), int):
        require_known_format(path, version, FORMAT_VERSION)
    try:
        return Site.model_validate(tables, context=path.absolute().parent)
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error, Site)}.") from None


def _likely_cause(text: str) -> str:
    found = (fix for slip, fix in _LOOKALIKES.items() if re.search(f"(?m)^[^#\\n]*{slip}", text))
    return "".join(f" {fix}" for fix in found)
