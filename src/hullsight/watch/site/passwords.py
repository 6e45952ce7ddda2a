"""Keeps the passwords that were typed in the console, in a file that only the service may read."""

import json
from collections.abc import Mapping
from pathlib import Path

from hullsight.core.errors import InputError, require_known_format
from hullsight.core.files import replacing
from hullsight.core.text import read_text
from hullsight.watch.site.load import read_site_text
from hullsight.watch.site.secrets import SAVED

FORMAT_VERSION = 1


def passwords_file(site_path: Path) -> Path:
    return site_path.with_suffix(".passwords.json")


def load_passwords(site_path: Path) -> dict[str, str]:
    """From now on they fill in the site's addresses, as variables of the environment do."""
    if not (path := passwords_file(site_path)).exists():
        return {}
    try:
        content = json.loads(read_text(path))
        version = int(content["format_version"])
        passwords = {name: str(value) for name, value in content["passwords"].items()}
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        raise InputError(
            f"{path} is damaged, or closed to this user. Put back a copy, or delete it and set "
            "the cameras' variables in the environment."
        ) from None
    require_known_format(path, version, FORMAT_VERSION)
    SAVED.update(passwords)
    return passwords


def add_passwords(site_path: Path, new: Mapping[str, str]) -> None:
    """Call it before the site file names them, so that a crash leaves a site that starts."""
    if new:
        _write(site_path, load_passwords(site_path) | dict(new))
        SAVED.update(new)


def drop_unused_passwords(site_path: Path) -> None:
    text, passwords = read_site_text(site_path), load_passwords(site_path)
    if unused := [name for name in passwords if name not in text]:
        for name in unused:
            del passwords[name], SAVED[name]
        _write(site_path, passwords)


def _write(site_path: Path, passwords: Mapping[str, str]) -> None:
    with replacing(passwords_file(site_path)) as scratch:
        scratch.touch(0o600)
        content = {"format_version": FORMAT_VERSION, "passwords": passwords}
        scratch.write_text(json.dumps(content, indent=2), "utf-8")
