"""Label Studio's JSON and JSON-MIN exports, and the notes.json beside its YOLO export."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path, PurePosixPath
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import AliasChoices, ConfigDict, Field, TypeAdapter, ValidationError

from hullsight.core.errors import InputError, describe_faults
from hullsight.datasets.findings import Fault, Findings, Notice, Repair
from hullsight.datasets.folders import name_key
from hullsight.datasets.formats.coco import CocoIds, parse
from hullsight.datasets.formats.documents import read_json
from hullsight.datasets.formats.shapes import Drawing, Outline, around, ellipse, rectangle
from hullsight.datasets.labels import Export, NamedPicture, parse_number
from hullsight.media.images import IMAGE_SUFFIXES

_GEOMETRY = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation", "points", "rle")
_UNREAD_GEOMETRY = ("sequence", "vertices", "imageDataURL")


@dataclass(frozen=True)
class _Result:
    """A shape, or something said of a shape or of the whole picture."""

    value: dict[str, Any] = field(default_factory=dict)
    from_name: str = ""
    original_width: Annotated[float, Field(gt=0)] | None = None
    original_height: Annotated[float, Field(gt=0)] | None = None
    image_rotation: float | None = None

    @property
    def geometry(self) -> str:
        drawn = [key for key in (*_GEOMETRY, *_UNREAD_GEOMETRY) if key in self.value]
        return "".join(f"{key}={self.value[key]}" for key in drawn)

    @property
    def names(self) -> list[str]:
        """They stand under the name of the tool, such as `rectanglelabels`."""
        lists = (names for key, names in self.value.items() if key.endswith("labels") and names)
        return [str(name) for each in lists for name in (each if type(each) is list else [each])]


@dataclass(frozen=True)
class _Annotation:
    result: list[_Result] = field(default_factory=list)
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    updated_at: str | None = None


@dataclass(frozen=True)
class _Task:
    __pydantic_config__ = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    data: dict[str, Any]
    annotations: Annotated[
        list[_Annotation], Field(validation_alias=AliasChoices("annotations", "completions"))
    ] = field(default_factory=list)


def read(file: Path, encoding: str | None, findings: Findings) -> Export:
    """Corners are fractions, so they fit a picture that has been resized since."""
    rows = read_json(file, "Label Studio file", TypeAdapter(list[dict[str, Any]]), encoding)
    chosen: dict[str, _Annotation] = {}
    schema = TypeAdapter(_Task)
    for number, row in enumerate(rows, 1):
        with findings.catching(Fault.BAD_LABEL, file, f"task {row.get('id', number)}"):
            try:
                task = schema.validate_python(row if _is_task(row) else _from_minimal(row))
            except ValidationError as error:
                raise InputError(f"{describe_faults(error)}. Export it again.") from None
            for annotation in (each for each in task.annotations if not each.was_cancelled):
                rival = chosen.setdefault(name := _picture_name(task.data), annotation)
                if rival is not annotation:
                    chosen[name] = max(annotation, rival, key=_authority)
                    detail = f"{name} has several; the ground truth or else the latest is read."
                    findings.add(Notice.UNUSED_LABELS, file, detail=detail)
    if not chosen and not findings.of(Fault.BAD_LABEL):
        raise InputError(f"{file} has no submitted annotation. Submit some, and export it again.")
    has_labels = any(result.names for each in chosen.values() for result in each.result)
    pictures = []
    for name, annotation in chosen.items():
        drawing = Drawing(file, findings)
        for number, result in enumerate(_regions(annotation), 1):
            place = f"{PurePosixPath(name).name}, region {number}"
            with findings.catching(Fault.BAD_LABEL, file, place):
                outline = _outline(result)
                if outline and has_labels and not result.names:
                    raise InputError("it has no label. Give it one, or remove it.")
                if result.image_rotation:
                    findings.add_at(Notice.TURNED_VIEW, file, place)
                # A project with one class may have a bare tool, whose name is all there is.
                for label in result.names or [result.from_name]:
                    drawing.add(label, outline, place)
        pictures.append(NamedPicture(name, drawing.boxes(), fractions=True))
    return Export([], pictures)


def _is_task(row: dict[str, Any]) -> bool:
    return isinstance(row.get("data"), dict)


def _from_minimal(row: dict[str, Any]) -> dict[str, Any]:
    """A row of JSON-MIN as a task. It has the data and each tool's values side by side."""
    results = [
        {**value, "value": value, "from_name": tool}
        for tool, values in row.items()
        if isinstance(values, list)
        for value in values
        if isinstance(value, dict)
    ]
    annotation = {"result": results, "updated_at": row.get("updated_at")}
    return {"data": row, "annotations": [annotation] if results or row.get("annotation_id") else []}


def _authority(annotation: _Annotation) -> tuple[bool, str]:
    return bool(annotation.ground_truth), annotation.updated_at or ""


def _picture_name(data: Mapping[str, Any]) -> str:
    """The path in the task's address, which may be that of an upload, a local file or a bucket."""
    paths = {
        key: unquote(value.rpartition("?d=")[2].partition("?")[0])
        for key, value in data.items()
        if isinstance(value, str)
    }
    names = {k: p for k, p in paths.items() if PurePosixPath(p).suffix.lower() in IMAGE_SUFFIXES}
    if len(names) != 1 and "image" not in names:
        raise InputError(
            "its data names no single picture. Label a picture a task: video is not read."
        )
    return names.get("image") or next(iter(names.values()))


def _regions(annotation: _Annotation) -> list[_Result]:
    """Each shape once. Labels and choices that are given apart from it repeat its geometry."""
    regions: dict[str, list[_Result]] = {}
    for result in annotation.result:
        if geometry := result.geometry:
            regions.setdefault(geometry, []).append(result)
    shapes = []
    for repeats in regions.values():
        shapes += [result for result in repeats if result.names] or repeats[:1]
    return shapes


def _outline(result: _Result) -> Outline | None:
    """Values are percentages of the picture's sides, but shapes are turned in pixels."""
    value, width, height = result.value, result.original_width, result.original_height
    if "points" in value:
        if not isinstance(points := value["points"], list) or {*map(type, points)} != {list}:
            raise InputError("its points are not pairs of numbers. Draw it again.")
        return around([[parse_number(str(each)) / 100 for each in point] for point in points])
    degrees = parse_number(str(value.get("rotation") or 0))
    if (degrees or "rle" in value) and not (width and height):
        raise InputError("it lacks original_width and original_height. Submit the task again.")
    width, height = width or 1, height or 1

    def pixels(across: str, down: str) -> tuple[float, float]:
        x, y = (parse_number(str(value.get(key))) / 100 for key in (across, down))
        return x * width, y * height

    if "rle" in value:
        outline = _brushed(value["rle"], int(width), int(height))
    elif "radiusX" in value:  # Here x and y are the centre.
        outline = ellipse(*pixels("x", "y"), *pixels("radiusX", "radiusY"), degrees)
    elif "height" in value:
        (x, y), (across, down) = pixels("x", "y"), pixels("width", "height")
        outline = rectangle((x, y, x + across, y + down), degrees, about_corner=True)
    elif "x" in value and not any(key.startswith("rectangle") for key in value):
        return None
    else:
        raise InputError("it is no shape that Hullsight reads. Draw it as a rectangle or polygon.")
    x1, y1, x2, y2 = outline.corners
    return Outline((x1 / width, y1 / height, x2 / width, y2 / height), outline.repair)


def _brushed(packed: Any, width: int, height: int) -> Outline:
    points = []
    try:
        for start, stop in _painted_runs(bytes(iter(packed)), 4 * width * height):
            # A pixel is four values, and the last says whether it is painted.
            if (first := start // 4) <= (last := stop // 4 - 1):
                (top, left), (bottom, right) = divmod(first, width), divmod(last, width)
                left, right = (left, right) if top == bottom else (0, width - 1)
                points += [(left, top), (right + 1, bottom + 1)]
    except (TypeError, ValueError):
        raise InputError("its mask is damaged, or of another size. Paint it again.") from None
    return around(points or [(0, 0)] * 2, Repair.MASK)


def _painted_runs(packed: bytes, expected: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of values other than zero.

    The header has the count of values, the bits of a value, and four choices for the bits of a
    run's length. Each run then says whether it repeats one value, and how long it is.
    """
    bits = StringIO("".join(map("{:08b}".format, packed)))

    def take(count: int) -> int:
        return int(bits.read(count), 2)

    if take(32) != expected:
        raise ValueError
    value_bits, length_bits, at = take(5) + 1, [take(4) + 1 for _ in range(4)], 0
    while at < expected:
        repeats, length = take(1), take(length_bits[take(2)]) + 1
        for run in [length] if repeats else [1] * length:
            if take(value_bits):
                yield at, at + run
            at += run


def check_notes(
    class_file: Path, names: Mapping[int, str], encoding: str | None, findings: Findings
) -> None:
    """Flag a classes.txt whose lines are not in the order of the ids in notes.json."""
    notes = class_file.with_name("notes.json")
    try:
        categories = parse(notes, CocoIds, encoding).categories
    except InputError:  # There is none, or it is someone's own notes.
        return
    by_line = {str(index): name for index, name in names.items()}
    for category in categories:
        if name_key(line := by_line.get(str(category.id), "")) != name_key(category.name):
            detail = (
                f"class {category.id} is {repr(line) if line else 'absent'} here, but "
                f"{category.name!r} in {notes.name}. See in a label file which is right, then "
                f"correct this file or remove {notes.name}."
            )
            findings.add(Fault.BAD_LABEL, class_file, detail=detail)
            return
