"""Fits names into the room that a figure has. Call these inside `plot_style`."""

import textwrap
from bisect import bisect
from collections.abc import Iterable
from functools import lru_cache

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from hullsight.reports.style import SMALL_PT

LINE_IN = 0.125
"""The height of a line of small text."""
_NAME_IN = 1.6
_MAX_LINES = 3


@lru_cache(4096)
def text_width(text: str) -> float:
    """The inches that a line of small text takes."""
    font = FontProperties(size=SMALL_PT)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def widest(texts: Iterable[str]) -> float:
    return max(text_width(line) for text in texts for line in text.split("\n"))


def short(name: str, width_in: float = _NAME_IN) -> str:
    """A name without its middle, if it is too wide. Tables give it in full."""
    if text_width(name := " ".join(name.split())) <= width_in:
        return name

    def ends(letters: int) -> str:
        return f"{name[:letters]}…{name[len(name) - letters :]}"

    return ends(bisect(range(1, len(name) // 2), width_in, key=lambda n: text_width(ends(n))))


def wrapped(name: str, width_in: float = _NAME_IN) -> str:
    """A name on as many lines as it needs, up to three."""
    for letters in range(len(name), 0, -1):
        lines = textwrap.wrap(name, letters) or [""]
        if len(lines) > _MAX_LINES or widest(lines) <= width_in:
            *first, last = lines[:_MAX_LINES]
            rest = name[name.rfind(last) :] if lines[_MAX_LINES:] else last
            return "\n".join(short(line, width_in) for line in (*first, rest))
    return name


def tallest(texts: Iterable[str]) -> float:
    return LINE_IN * max(len(text.splitlines()) for text in texts)
