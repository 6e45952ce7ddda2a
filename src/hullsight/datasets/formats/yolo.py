"""YOLO labels: a text file a picture, a row a box, in fractions of the picture's sides."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from hullsight.core import boxes
from hullsight.core.arrays import Floats
from hullsight.core.errors import InputError
from hullsight.datasets.dataset import Sample
from hullsight.datasets.findings import Fault, Findings, Notice, Repair
from hullsight.datasets.folders import CROWD_SUFFIX, IGNORE_SUFFIX
from hullsight.datasets.labels import (
    Boxes,
    LabelBox,
    Labels,
    parse_number,
    read_limited,
    read_lines,
)

MAX_ROWS = 20_000

# A box may overhang the edge, but a value beyond these is no fraction of a side.
_LOWEST, _HIGHEST = -0.5, 1.5
_PLAIN_ROW = np.dtype([("class_id", int), ("cxcywh", float, 4)])
_TO_CORNERS = boxes.from_cxcywh(np.eye(4))


def read_class_names(path: Path, encoding: str | None) -> dict[int, str]:
    return dict(enumerate(read_lines(path, "label file", encoding).values()))


def read(
    file: Path,
    picture: Path,
    names: Mapping[int, str],
    beside: Collection[Path],
    encoding: str | None,
    findings: Findings,
) -> Labels:
    """`beside` are the set's files of crowd boxes and of ignored regions."""
    if beside and (crowd_file := file.with_suffix(CROWD_SUFFIX)) in beside:
        crowds = [box._replace(crowd=True) for box in _rows(crowd_file, names, encoding, findings)]
        found = Boxes.of([*_rows(file, names, encoding, findings), *crowds])
    else:
        found = _plain_rows(file, names) or Boxes.of(_rows(file, names, encoding, findings))
    ignored = None
    if beside and (ignore_file := file.with_suffix(IGNORE_SUFFIX)) in beside:
        ignored = _regions(ignore_file, encoding, findings)
    return Labels(picture, file, found, fractions=True, ignored=ignored)


def _regions(file: Path, encoding: str | None, findings: Findings) -> Floats:
    rows = []
    for line, text in read_lines(file, "label file", encoding).items():
        with findings.catching(Fault.BAD_LABEL, file, line):
            values = [parse_number(field) for field in text.partition("#")[0].split()]
            if len(values) not in (0, 4) or not all(0 <= value <= 1 for value in values):
                raise InputError("an ignored region is `x y width height`, each from 0 to 1.")
            rows += values
    return boxes.from_cxcywh(np.reshape(rows, (-1, 4))).clip(0, 1)


def _plain_rows(file: Path, names: Mapping[int, str]) -> Boxes | None:
    """Read at once the usual file, whose every line is a class id and four fractions."""
    lines = read_limited(file, "label file").rstrip().splitlines()
    if not 0 < (count := len(lines)) <= MAX_ROWS:
        return None
    try:
        table = np.loadtxt(lines, _PLAIN_ROW, comments=None, ndmin=1, encoding="ascii")
        named = [names[class_id] for class_id in table["class_id"].tolist()]
    except (KeyError, ValueError):
        return None
    cxcywh = table["cxcywh"]
    if len(table) < count or not 0 <= cxcywh.min() <= cxcywh.max() <= 1:
        return None
    return Boxes(named, cxcywh @ _TO_CORNERS, [False] * count, range(1, count + 1))


def _rows(
    file: Path, names: Mapping[int, str], encoding: str | None, findings: Findings
) -> list[LabelBox]:
    found = []
    if len(rows := read_lines(file, "label file", encoding)) > MAX_ROWS:
        raise InputError(f"{file} has more than {MAX_ROWS:,} rows. Check that it is a label file.")
    for line, text in rows.items():
        if not (fields := _fields(text)):
            continue
        with findings.catching(Fault.BAD_LABEL, file, line):
            if _has_keypoints(fields):
                findings.add(Notice.BESIDE_BOX, file)
                fields = fields[:5]
            name, values = _parse_row(fields, names)
            if len(fields) % 2 == 0:
                findings.add(Repair.TRAILING_VALUE, file, line)
            if len(values) == 4:
                corners = tuple(values @ _TO_CORNERS)
            else:
                findings.add(Repair.POLYGON, file, line)
                xs, ys = values[::2], values[1::2]
                corners = min(xs), min(ys), max(xs), max(ys)
            found.append(LabelBox(name, corners, False, line))
    return found


def _fields(row: str) -> list[str]:
    """Split a row. Commas are decimal commas if it has enough fields without them.

    >>> _fields("0 0,5 0,5 0,1 0,2"), _fields("0, .5,.5,.1,.2")
    (['0', '0,5', '0,5', '0,1', '0,2'], ['0', '.5', '.5', '.1', '.2'])
    """
    row = row.partition("#")[0].replace(";", " ").replace('"', " ")
    fields = [bare for field in row.split() if (bare := field.strip(","))]
    return fields if len(fields) >= 5 else row.replace(",", " ").split()


def _has_keypoints(fields: list[str]) -> bool:
    """Whether a box is followed by points, each an x, a y and a visibility, of which 2 is seen."""
    visibilities = set(map(parse_number, fields[7::3]))
    return len(fields) % 3 == 2 and 2 in visibilities and visibilities <= {0, 1, 2}


def _parse_row(fields: list[str], names: Mapping[int, str]) -> tuple[str, list[float]]:
    """The class, and the coordinates without any trailing value."""
    if len(fields) < 5:
        raise InputError(f"{len(fields)} values where a row needs `class x y width height`.")
    if len(fields) % 10 == 0 and all(field.isdigit() for field in fields[::5]):
        raise InputError("several boxes share this line. Put each on a line of its own.")
    class_id, *values = map(parse_number, fields)
    if class_id % 1 or int(class_id) not in names:
        raise InputError(
            f"class id {fields[0]} is unknown: the ids run from {min(names)} to {max(names)}. "
            "Correct it, or add the class to the names."
        )
    values = values[: len(values) // 2 * 2]
    if min(values) < _LOWEST or max(values) > _HIGHEST:
        raise InputError(
            f"{max(values, key=abs):g} looks like pixels. YOLO values are fractions of the "
            "picture's width and height, from 0 to 1."
        )
    if len(values) == 4 and min(values[2:]) < 0:
        raise InputError("the width or height is negative. Correct or remove this box.")
    return names[int(class_id)], values


def write_label(path: Path, sample: Sample) -> None:
    def as_text(xyxy: Floats) -> list[str]:
        fractions = boxes.to_cxcywh(xyxy.astype(float)) / ([sample.width, sample.height] * 2)
        return [" ".join(f"{value:.8f}" for value in box) + "\n" for box in fractions]

    rows: dict[bool, str] = {False: "", True: ""}
    for class_id, box, crowd in zip(
        sample.class_ids, as_text(sample.xyxy), sample.crowd, strict=True
    ):
        rows[bool(crowd)] += f"{class_id} {box}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(rows[False], encoding="utf-8")
    if rows[True]:
        path.with_suffix(CROWD_SUFFIX).write_text(rows[True], encoding="utf-8")
    if sample.is_partial:
        regions = "".join(as_text(sample.ignored))
        path.with_suffix(IGNORE_SUFFIX).write_text(regions, encoding="utf-8")
