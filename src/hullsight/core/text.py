"""The one place that turns a user's text file into text."""

from pathlib import Path

from charset_normalizer import from_bytes

from hullsight.core.errors import InputError


def read_text(path: Path, encoding: str | None = None) -> str:
    """Read Unicode text, or text in `encoding`. Anything else is ambiguous, and is refused."""
    return decode_text(path.read_bytes(), path, encoding)


def decode_text(content: bytes, path: Path, encoding: str | None = None) -> str:
    """As `read_text`, for bytes that were read from `path`."""
    allowed = ["utf_8", "utf_16", encoding or "utf_8"]
    match = from_bytes(content, cp_isolation=allowed, threshold=1.0).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not Unicode{f' or {encoding}' if encoding else ''} text. Save it as "
            "UTF-8, or name its encoding with --encoding (such as gbk or cp1252)."
        )
    return str(match)
