"""Turns what a person types in the console into a camera's `source`, and shows it again.

That person is not trusted with the server. So the source names no file, and no variable but those
made here, and a secret that it had goes on only to the camera that it was meant for.
"""

import re
from dataclasses import dataclass, field
from secrets import token_hex
from urllib.parse import quote, unquote

from hullsight.core.errors import InputError
from hullsight.watch.site.portable import with_variables
from hullsight.watch.site.secrets import CAMERA_SCHEMES, VARIABLE, check_url

HIDDEN = "•••"
_PARTS = r"(?s)(?P<scheme>\w+://)(?:(?P<login>{login})@)?(?P<host>[^/?#]*)(?P<path>.*)"
_IN_FILE = re.compile(_PARTS.format(login="[^/?#]*"))
_PASTED = re.compile(_PARTS.format(login=".*"))
"""The login ends at the last @, because a pasted password may hold any sign."""


@dataclass(frozen=True)
class Source:
    address: str
    """For the site file."""
    passwords: dict[str, str] = field(default_factory=dict, repr=False)
    """The values of its new variables."""


def shown(source: str) -> tuple[str, str, bool]:
    """The address and the user name, with no secret in them, and whether there is a password."""
    scheme, login, host, path = _split(with_variables(source, True, lambda _: "SECRET"))
    user, _, password = login.partition(":")
    address, user = (VARIABLE.sub(HIDDEN, it) for it in (scheme + host + path, unquote(user)))
    return address, user, bool(password)


def new_source(
    address: str, user: str = "", password: str | None = None, old: str | None = None
) -> Source:
    """With no `password`, that of the `old` source is kept, if this is still the same camera."""
    passwords: dict[str, str] = {}

    def name_for(secret: str) -> str:
        passwords[name := f"CAMERA_PASSWORD_{token_hex(4).upper()}"] = secret
        return name

    old_address, old_user, had_password = shown(old) if old else ("", "", False)
    if old and address.strip() == old_address:
        scheme, _, host, path = _split(old)
    else:
        scheme, login, host, path = _split(address.strip(), _PASTED)
        if re.search(rf"\$\{{|{HIDDEN}|[\s\x00-\x1f]", host + path):
            raise InputError(
                f"Type the address as the camera takes it, with no spaces, ${{NAME}} or {HIDDEN}."
            )
        if login:
            user, _, password = map(unquote, login.partition(":"))
        path = with_variables(f"://{path}", False, name_for).removeprefix("://")

    if old and _split(old)[::2] == (scheme, host) and user == old_user and password is None:
        login = _split(old)[1]
    elif HIDDEN in user or (user and password is None and had_password):
        raise InputError(
            "Type the user name and the password again, for this other camera or user."
        )
    elif password and not user:
        raise InputError("Give the user name that goes with the password.")
    else:
        login = quote(user, safe="") + (f":${{{name_for(password)}}}" if password else "")
    try:
        checked = check_url(scheme + (login and f"{login}@") + host + path, CAMERA_SCHEMES)
    except ValueError:
        raise _unusable() from None
    return Source(checked, passwords)


def _split(address: str, form: re.Pattern[str] = _IN_FILE) -> tuple[str, str, str, str]:
    if not (parts := form.fullmatch(address)):
        raise _unusable()
    return parts["scheme"].lower(), parts["login"] or "", parts["host"], parts["path"]


def _unusable() -> InputError:
    return InputError(
        "Give an address that starts with rtsp://, rtsps://, http:// or https://, as in "
        "rtsp://192.0.2.10:554/stream1. Recordings can be named only in the site file."
    )
