"""CVAT's own XML, "for images" or "for video", of a job, a task or a project."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from lxml.etree import _Element as Element

from hullsight.core.errors import InputError
from hullsight.datasets.findings import Fault, Findings, Notice, Repair
from hullsight.datasets.formats.documents import parse_xml
from hullsight.datasets.formats.shapes import (
    CROWD_FLAGS,
    Drawing,
    Outline,
    around,
    ellipse,
    rectangle,
)
from hullsight.datasets.labels import Export, NamedPicture, parse_number, parse_shape

_WITHOUT_AREA = ("points", "polyline", "skeleton")
_CUBOID = [(f"x{at}", f"y{at}") for at in ("tl1", "bl1", "tr1", "br1", "tl2", "bl2", "tr2", "br2")]


def read(file: Path, encoding: str | None, findings: Findings) -> Export:
    root = parse_xml(file, "CVAT file", encoding)
    classes = [
        label.findtext("name", "")
        for label in root.iterfind("meta//labels/label")
        if label.findtext("type") not in (*_WITHOUT_AREA, "tag") and not label.findtext("parent")
    ]
    pictures = []
    for image in root.iterfind("image"):
        drawing = Drawing(file, findings)
        for shape in image.iterchildren("*"):
            _draw(drawing, shape, shape)
        name, subset = image.get("name", ""), image.get("subset", "")
        stated = parse_shape(image.get("width"), image.get("height"))
        pictures.append(NamedPicture(f"{subset}/{name}", drawing.boxes(), stated, subset))
    if tracks := root.findall("track"):
        frames, gaps = _frames(file, root, tracks, findings)
        return Export(classes, pictures + frames, partial(_is_empty_frame, _span(root), gaps))
    if not pictures:
        raise InputError(f"{file} holds no <image> or <track>. Export it as 'CVAT for images'.")
    return Export(classes, pictures)


def _frames(
    file: Path, root: Element, tracks: list[Element], findings: Findings
) -> tuple[list[NamedPicture], list[range]]:
    """The frames that tracks are on, and the runs of frames that a track skips while in view."""
    drawings: dict[tuple[str, str, int], Drawing] = defaultdict(lambda: Drawing(file, findings))
    gaps = []
    for track in tracks:
        findings.add(Notice.TRACK, file, _line(track), track.get("label", ""))
        steps = []
        for shape in track.iterchildren("*"):
            with findings.catching(Fault.BAD_LABEL, file, _line(shape)):
                frame, is_seen = int(*_numbers(shape, "frame")), shape.get("outside") != "1"
                steps.append((frame, is_seen))
                if is_seen:
                    key = track.get("task_id", ""), track.get("subset", ""), frame
                    _draw(drawings[key], shape, track)
        gaps += [range(at + 1, to) for (at, is_seen), (to, _) in pairwise(steps) if is_seen]
    # The size stands with the task, or beside the job.
    sizes = {
        size.findtext("../id", ""): parse_shape(size.findtext("width"), size.findtext("height"))
        for size in root.iterfind("meta//original_size")
    }
    first = next(iter(sizes.values()), None)
    frames = [
        NamedPicture(f"{subset}/frame_{frame:06}", drawing.boxes(), sizes.get(task, first), subset)
        for (task, subset, frame), drawing in sorted(drawings.items())
    ]
    return frames, list(filter(None, gaps))


def _span(root: Element) -> range | None:
    """The frames of the video that a task or job showed to be labelled."""
    start, stop = (root.findtext(f"meta/*/{end}_frame", "").strip() for end in ("start", "stop"))
    step = re.search(r"step=([1-9]\d*)", root.findtext("meta/*/frame_filter", ""))
    if not (start.isdecimal() and stop.isdecimal()):
        return None
    return range(int(start), int(stop) + 1, int(step[1]) if step else 1)


def _is_empty_frame(span: range | None, gaps: list[range], picture: Path) -> bool:
    if not (named := re.fullmatch(r"frame_(\d+)", picture.stem.lower())):
        return False
    frame = int(named[1])
    return (span is None or frame in span) and not any(frame in gap for gap in gaps)


def _draw(drawing: Drawing, shape: Element, owner: Element) -> None:
    """The `owner` has the label and the group: the shape itself, or its track."""
    if shape.tag in ("tag", "attribute") or shape.get("outside") == "1":
        return
    with drawing.findings.catching(Fault.BAD_LABEL, drawing.file, line := _line(shape)):
        if not (name := owner.get("label")):
            raise InputError(f"the <{owner.tag}> has no label. Give it one, or remove it.")
        crowd = any(
            each.get("name", "").lower() in CROWD_FLAGS
            and (each.text or "").strip().lower() in ("1", "true")
            for each in shape.iterfind("attribute")
        )
        group = owner.get("group_id", "0")
        drawing.add(name, _outline(shape), line, crowd, None if group == "0" else group)


def _outline(shape: Element) -> Outline | None:
    degrees = parse_number(shape.get("rotation") or "0")
    match shape.tag:
        case "box":
            left, top, right, bottom = _numbers(shape, "xtl", "ytl", "xbr", "ybr")
            return rectangle((left, top, right, bottom), degrees)
        case "ellipse":
            x, y, radius_x, radius_y = _numbers(shape, "cx", "cy", "rx", "ry")
            return ellipse(x, y, radius_x, radius_y, degrees)
        case "polygon":
            points = shape.get("points", "").strip("; ").split(";")
            return around([list(map(parse_number, point.split(","))) for point in points])
        case "cuboid":
            return around([list(_numbers(shape, *corner)) for corner in _CUBOID])
        case "mask":
            left, top, width, height = _numbers(shape, "left", "top", "width", "height")
            return Outline((left, top, left + width, top + height), Repair.MASK)
    if shape.tag not in _WITHOUT_AREA:
        raise InputError(f"<{shape.tag}> is no shape that Hullsight knows. Draw it as a box.")
    return None


def _numbers(shape: Element, *names: str) -> Iterator[float]:
    for name in names:
        if (text := shape.get(name)) is None:
            raise InputError(f"the <{shape.tag}> has no {name}. Correct or remove it.")
        yield parse_number(text)


def _line(element: Element) -> int:
    return element.sourceline  # type: ignore[return-value]
