"""A set's pictures.csv, which says by which camera and when each picture was taken."""

import csv
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

from hullsight.core.errors import InputError
from hullsight.core.spreadsheet import write_csv
from hullsight.core.text import decode_text
from hullsight.datasets.dataset import Sample
from hullsight.datasets.folders import absolute
from hullsight.datasets.labels import read_limited

ORIGINS_FILE = "pictures.csv"
_COLUMNS = ("picture", "camera", "time")

Origins = dict[Path, tuple[str | None, float | None]]
"""Each picture's camera and Unix time."""


def write_origins(folder: Path, samples: Iterable[Sample]) -> None:
    """List the pictures, which lie under `folder`, if the origin of any is known."""
    rows = [
        {"picture": it.path.relative_to(folder).as_posix(), "camera": it.camera, "time": _time(it)}
        for it in samples
        if it.camera or it.time_s is not None
    ]
    if rows:
        write_csv(folder / ORIGINS_FILE, _COLUMNS, rows)


def read_origins(folder: Path, encoding: str | None) -> Origins:
    """Empty if there is no such file, or one with other columns, which is someone else's."""
    if not (path := folder / ORIGINS_FILE).is_file():
        return {}
    data = read_limited(path, "list of pictures")
    header = data.partition(b"\n")[0].replace(b"\0", b"")
    if not all(column.encode() in header for column in _COLUMNS):
        return {}
    text = decode_text(data, path, encoding)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.DictReader(StringIO(text, newline=""), delimiter=delimiter, restval="")
    if not set(_COLUMNS) <= set(rows.fieldnames or ()):
        return {}
    return {
        absolute(folder / row["picture"]): (
            row["camera"].removeprefix("'") or None,
            _parse_time(row["time"].strip(), f"{path}, line {rows.line_num}"),
        )
        for row in rows
    }


def with_origin(sample: Sample, origins: Origins) -> Sample:
    if not (origin := origins.get(sample.path)):
        return sample
    return replace(sample, camera=origin[0], time_s=origin[1])


def _time(sample: Sample) -> str | None:
    if sample.time_s is None:
        return None
    return datetime.fromtimestamp(sample.time_s, UTC).isoformat(timespec="milliseconds")


def _parse_time(text: str, where: str) -> float | None:
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{where}: {text[:40]!r} is not a time. Write it as 2026-05-01T14:30:00+02:00."
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
