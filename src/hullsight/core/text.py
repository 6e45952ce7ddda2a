"""The one place that turns a user's text file into text."""

from pathlib import Path

from charset_normalizer import from_bytes

from hullsight.core.errors import InputError


def read_text(path: Path, encoding: str | None = None) -> str:
    """Read Unicode text, or text in `encoding`. Anything else is ambiguous, and is refused."""
    allowed = [encoding] if encoding else ["utf_8", "utf_16"]
    match = from_bytes(path.read_bytes(), cp_isolation=allowed, threshold=1.0).best()
    if match is None:
        raise InputError(
            f"{path} is not {encoding or 'Unicode'} text. Save it as UTF-8, or name its "
            "encoding with --encoding (such as gbk or cp1252)."
        )
    return str(match)
