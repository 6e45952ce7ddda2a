"""Rewrites a site file's text for a backup: with no passwords, and with paths that travel.

It works on the text, because a file with a password in it does not load, comments hold passwords
too, and all else must stay as it was typed.
"""

import json
import re
import tomllib
from collections.abc import Callable, Mapping

LEFT_OUT = "# A comment that may have held a password was left out of the backup."

_PIECE = re.compile(
    r"""(?P<comment>\#[^\r\n]*)
    | (?P<assignment>["']?\b(?P<key>\w+)["']?[ \t]*=[ \t]*)?
      (?P<string>"{3}(?:\\.|[^\\])*?"{3,5} | '{3}.*?'{3,5} | "(?:\\.|[^"\\\n])*" | '[^'\n]*')""",
    re.VERBOSE | re.DOTALL,
)
_VARIABLE = r"\$\{\w+\}"
_TOKEN = r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{20,}"
_AFTER_USER = r"://[^:/\[\s]*:(?!\d+(?:[/?]|$))(?P<secret>\$\{\w+\}|.+)@"
# Some cameras take their password in the path, as in /user=admin_password=abc_channel=1.
_NAMED = (
    r"(?i)(?:pass\w*?|pwd|pas|secret|token|key|auth|sig|signature)="
    r"(?P<secret>(?:(?!_channel=)[^&])+)"
)
_AS_USER = rf"://(?P<secret>{_TOKEN})@"
_IN_PATH = rf"(?<!/)/(?P<secret>{_TOKEN})(?=[/?]|$)"
_HARMLESS = re.compile(rf"""{_VARIABLE}|\w+_env\s*=\s*["'][A-Z_\d]+["']""")
_ABOUT_SECRETS = re.compile(
    r"pass(w|ord|phrase|code)|pass\s*[:=]|pwd|\bpw\b|secret|token|login|credential|api.?key|密码",
    re.IGNORECASE,
)


def without_passwords(text: str) -> tuple[str, list[str]]:
    """The text with a `${NAME}` for each secret that was typed into an address, and those names."""
    names: dict[str, str] = {}

    def name_for(secret: str) -> str:
        return names.setdefault(secret, f"SITE_SECRET_{len(names) + 1}")

    def clean_comment(piece: re.Match[str]) -> str:
        if not (comment := piece["comment"]):
            return piece[0]
        words = _HARMLESS.sub("", comment)
        is_suspect = (
            _ABOUT_SECRETS.search(words)
            or any(secret in words for secret in names)
            or any(with_variables(it, True, str) != it for it in re.split(r"""[\s"']""", comment))
        )
        return LEFT_OUT if is_suspect else comment

    text = _with_strings(text, lambda key, value: with_variables(value, key == "url", name_for))
    return _PIECE.sub(clean_comment, text), list(names.values())


def with_paths(text: str, paths: Mapping[tuple[str, str], str]) -> str:
    """`paths` has the new value for a key and its old value."""
    return _with_strings(text, lambda key, value: paths.get((key, value), value))


def with_variables(address: str, is_sink: bool, name_for: Callable[[str], str]) -> str:
    """The address with a `${NAME}` for each secret.

    A chat service's webhook has its secret in the path, where a camera has its stream's id.
    """

    def hide(match: re.Match[str]) -> str:
        if re.fullmatch(_VARIABLE, secret := match["secret"]):
            return match[0]
        start, end = (place - match.start() for place in match.span("secret"))
        return f"{match[0][:start]}${{{name_for(secret)}}}{match[0][end:]}"

    if "://" in address:
        for pattern in (_AFTER_USER, _NAMED, _AS_USER, *[_IN_PATH] * is_sink):
            address = re.sub(pattern, hide, address)
    return address


def _with_strings(text: str, change: Callable[[str, str], str]) -> str:
    def restate(piece: re.Match[str]) -> str:
        if piece["comment"]:
            return piece[0]
        old = tomllib.loads(f"value = {piece['string']}")["value"]
        if (new := change(piece["key"], old)) == old:
            return piece[0]
        return (piece["assignment"] or "") + json.dumps(new, ensure_ascii=False)

    return _PIECE.sub(restate, text)
