"""One self-contained HTML page, made of sections of text, figures and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from hullsight import __version__
from hullsight.core.arrays import Pixels
from hullsight.core.files import write_file
from hullsight.media.images import to_jpeg
from hullsight.reports.style import COLUMN_IN, data_uri, publish
from hullsight.reports.table import Table

_TEMPLATES = Environment(
    loader=PackageLoader("hullsight.reports"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.globals["version"] = __version__


@dataclass(frozen=True)
class PageImage:
    uri: str
    caption: str = ""
    wide: bool = False
    """Takes a whole row of the page."""

    @classmethod
    def of_figure(cls, figure: Figure, caption: str = "", path: Path | None = None) -> "PageImage":
        """Embed a figure. With `path`, it is also written there as .png and .pdf."""
        return cls(publish(figure, path), caption, wide=figure.get_figwidth() > COLUMN_IN)

    @classmethod
    def of_pixels(cls, pixels: Pixels, caption: str = "") -> "PageImage":
        return cls(data_uri(to_jpeg(pixels), "image/jpeg"), caption)


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    pictures: Sequence[PageImage] = ()
    columns: int = 2
    """Pictures to a row."""
    is_compact: bool = False
    """Pictures come first and tables side by side, and a printed page does not break within it."""


def write_page(
    path: Path,
    title: str,
    sections: Sequence[Section],
    headline: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
) -> None:
    write_file(path, render_page(title, sections, headline, notes))


def render_page(
    title: str,
    sections: Sequence[Section],
    headline: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
) -> str:
    """The page, with all text escaped. `headline` is shown large at the top."""
    return _TEMPLATES.get_template("page.html").render(
        title=title, sections=sections, headline=headline or {}, notes=notes
    )
