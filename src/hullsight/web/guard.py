"""Checks who may ask, and gives every answer its protective headers."""

import hmac
import os
import socket
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hullsight.core.errors import InputError
from hullsight.watch.site.settings import ConsoleSettings
from hullsight.watch.tables import ListenSettings

STATIC = Path(__file__).with_name("static")
MIN_TOKEN_LENGTH = 16

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


_READING_METHODS = ("GET", "HEAD")
_CHANGE_NOTHING = {("POST", "/session"), ("DELETE", "/session"), ("POST", "/detect")}
"""The other requests that a reader may make. So a new route is closed to readers by itself."""


@dataclass(frozen=True)
class Access:
    token: bytes | None = field(default=None, repr=False)
    names: frozenset[str] = frozenset({"localhost"})
    is_local: bool = True
    """Whether it listens on loopback alone."""
    read_token: bytes | None = field(default=None, repr=False)

    @classmethod
    def of(cls, settings: ListenSettings) -> "Access":
        """Raises InputError for settings that would let strangers in."""
        address = _as_address(settings.host)
        is_local = address.is_loopback if address else settings.host == "localhost"
        if not settings.token_env and (settings.names or not is_local):
            raise InputError(
                f"The console would be open to anyone at '{[*settings.names, settings.host][0]}'. "
                "Put a token in an environment variable, and name that with token_env "
                "(--token-env for serve)."
            )
        token = _token(settings.token_env)
        read_token = _token(
            settings.read_token_env if isinstance(settings, ConsoleSettings) else None
        )
        if read_token and token in (None, read_token):
            raise InputError(
                "Whoever has the token of read_token_env could change things too. Name another "
                "variable with token_env, and give that a different token."
            )
        own_names = [] if is_local else [settings.host, socket.gethostname()]
        names = frozenset(name.lower() for name in ["localhost", *own_names, *settings.names])
        return cls(token, names, is_local, read_token)

    def cookie(self, may_change: bool = True) -> tuple[str, str]:
        """The name and value by which a browser stays signed in. Neither reveals a token."""
        name = f"hullsight-{_digest(self.token)[:8]}"  # Consoles on one host share a cookie jar.
        return name, _digest(self.token if may_change else self.read_token)[8:]

    def knows_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but never a bare address."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        address = _as_address(name)
        return name in self.names or bool(address and (address.is_loopback or not self.is_local))

    def is_signed_in(self, request: HTTPConnection, to_change: bool) -> bool:
        """Whether it carries the token that may change things, or else the one that may read."""
        if not (wanted := self.token if to_change else self.read_token):
            return self.token is None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return hmac.compare_digest(token.strip().encode(), wanted)
        name, value = self.cookie(to_change)
        return hmac.compare_digest(request.cookies.get(name, "").encode(), value.encode())


@dataclass
class Guard:
    """Wraps the whole app, so that no answer escapes it.

    Routes find `request.state.access` and `request.state.may_change`.
    """

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = HTTPConnection(scope)
        request.state.access = self.access
        request.state.may_change = self.access.is_signed_in(request, to_change=True)
        answer = self._refusal(request) or self.app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "")
        method = request.scope["method"]
        if not self.access.knows_host(host):
            detail = "This console does not answer to that host name. Add it to `names`."
            return JSONResponse({"detail": detail}, 421)
        # A link from elsewhere may open the page, which holds no data and changes nothing.
        is_page = path == "/" and method == "GET"
        if not is_page and _is_from_another_site(request, host):
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        if path.startswith("/static/") or request.state.may_change:
            return None
        if self.access.is_signed_in(request, to_change=False):
            if method in _READING_METHODS or (method, path) in _CHANGE_NOTHING:
                return None
            return JSONResponse({"detail": "This token may only read."}, 403)
        challenge = {"WWW-Authenticate": "Bearer"}
        if is_page:  # The page then asks for the token.
            return HTMLResponse((STATIC / "index.html").read_bytes(), 401, challenge)
        detail = "Send the console's token as `Authorization: Bearer TOKEN`."
        return JSONResponse({"detail": detail}, 401, challenge)


def _token(variable: str | None) -> bytes | None:
    if not variable:
        return None
    token = os.environ.get(variable, "").strip()
    if len(token) < MIN_TOKEN_LENGTH or not token.isascii():
        raise InputError(
            f"Set the environment variable {variable} to the console's token: "
            f"{MIN_TOKEN_LENGTH} or more ASCII characters, as from `openssl rand -hex 24`."
        )
    return token.encode()


def _digest(token: bytes | None) -> str:
    return hmac.new(token or b"", b"hullsight console", "sha256").hexdigest()


def _is_from_another_site(request: HTTPConnection, host: str) -> bool:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    return request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}")


def _as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
