"""A set's pictures.csv, which says by which camera and when each picture was taken."""

import csv
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from hullsight.core.errors import InputError
from hullsight.core.spreadsheet import write_csv
from hullsight.core.text import decode_text
from hullsight.datasets.dataset import Sample
from hullsight.datasets.folders import absolute, name_key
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
    lines = data.replace(b"\0", b"").lower().splitlines()
    is_header = [all(column.encode() in line for column in _COLUMNS) for line in lines[:20]]
    if not any(is_header):
        return {}
    start = is_header.index(True)  # There may be a title above it.
    table = decode_text(data, path, encoding).splitlines(keepends=True)[start:]
    rows = csv.reader(table, delimiter=max(",;\t", key=table[0].count), skipinitialspace=True)
    names, origins = [name_key(name) for name in next(rows)], Origins()
    for row in rows if set(_COLUMNS) <= set(names) else ():
        cells = dict(zip(names, row, strict=False))
        picture, camera, time = (cells.get(column, "").strip() for column in _COLUMNS)
        if picture:
            origins[absolute(folder / picture.replace("\\", "/"))] = (
                camera.removeprefix("'") or None,
                _parse_time(time, f"{path}, line {start + rows.line_num}"),
            )
    return origins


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
