"""Keeps passwords in the environment, so that the site file holds only their names."""

import os
import re
import string
from collections.abc import Mapping
from urllib.parse import parse_qsl, quote, urlsplit

from hullsight.core.errors import InputError

CAMERA_SCHEMES = ("rtsp", "rtsps", "http", "https")
SAVED: dict[str, str] = {}
"""The passwords from the console. They are not put in the environment, which children inherit."""
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SECRET_KEYS = re.compile(r"pass|pwd|pas$|secret|token|key$", re.IGNORECASE)


def check_url(url: str, schemes: tuple[str, ...]) -> str:
    """Raise ValueError, without repeating the address, if it is unusable or holds a password."""
    try:
        parts = urlsplit(url := url.strip())
        (parts.hostname or "").encode("idna")  # Or a typo such as "a..b" would end its thread.
        usable = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        raise ValueError(f"give {starts} and then HOST[:PORT], with any password as ${{NAME}}")
    secrets = [value for key, value in parse_qsl(parts.query) if _SECRET_KEYS.search(key)]
    if not all(VARIABLE.fullmatch(secret) for secret in [*secrets, parts.password] if secret):
        raise ValueError(
            "put the password in an environment variable, and write ${NAME} in its place"
        )
    return parts.scheme + url[len(parts.scheme) :]  # FFmpeg knows no "RTSP://".


def fill_in(url: str) -> str:
    """Replace each `${NAME}`. Never log the result."""
    return _filled(url, "", {})


def fill_in_camera(url: str, unsaved: Mapping[str, str] | None = None) -> str:
    """As `fill_in`, but after the host a value goes as typed, for cameras undo no escapes.

    Only what would end the value is escaped: `&`, `#`, spaces, and all that is not plain ASCII.
    """
    cut = len(f"{(parts := urlsplit(url)).scheme}://{parts.netloc}")
    safe = re.sub("[&#]", "", string.punctuation)
    return _filled(url[:cut], "", unsaved or {}) + _filled(url[cut:], safe, unsaved or {})


def _filled(text: str, safe: str, unsaved: Mapping[str, str]) -> str:
    return VARIABLE.sub(lambda it: quote(unsaved.get(it[1]) or from_environment(it[1]), safe), text)


def from_environment(name: str) -> str:
    if not (value := os.environ.get(name) or SAVED.get(name)):
        raise InputError(f"The site file needs the environment variable {name}. Set it.")
    return value
