"""Pascal VOC labels: an XML file a picture.

Coordinates are taken as written, as distances from the picture's top left corner: a box from 10
to 30 is 20 wide. LabelImg and CVAT write them so; the original challenge counted from 1.
"""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from lxml import etree

from hullsight.core.errors import InputError
from hullsight.datasets.dataset import Sample
from hullsight.datasets.findings import Fault, Findings, Notice
from hullsight.datasets.formats.documents import parse_xml
from hullsight.datasets.formats.shapes import Drawing, Outline, around, rectangle
from hullsight.datasets.labels import Labels, parse_number, parse_shape

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_OTHER_SHAPES = {"polygon", "robndbox", "rotated_bndbox", "segm", "mask", "point", "keypoints"}
_ROTATION = re.compile(r"\brotation[\s=]+([^\s,]+)")


def read(file: Path, picture: Path, encoding: str | None, findings: Findings) -> Labels:
    root, drawing = _parse(file, encoding), Drawing(file, findings)
    for element in root.iter("{*}object"):
        line: int = element.sourceline  # type: ignore[assignment]
        with findings.catching(Fault.BAD_LABEL, file, line):
            if (fields := _children(element)).get("deleted") == "1":
                continue
            outline = _outline(element, fields)
            if "bndbox" in fields and not _OTHER_SHAPES.isdisjoint(fields):
                findings.add(Notice.BESIDE_BOX, file)
            difficult = fields.get("difficult", "").lower() in ("1", "true")
            drawing.add(fields["name"], outline, line, difficult)
    size = _children(root.find("{*}size"))
    return Labels(
        picture, file, drawing.boxes(), parse_shape(size.get("width"), size.get("height"))
    )


def stated_name(file: Path, encoding: str | None) -> str:
    """The name that the file gives for its picture, which is often out of date."""
    return _children(_parse(file, encoding)).get("filename", "")


def _parse(file: Path, encoding: str | None) -> etree._Element:
    root = parse_xml(file, "label file", encoding)
    if etree.QName(root).localname.lower() != "annotation":
        raise InputError(f"{file} is not a Pascal VOC file. Export the labels as VOC.")
    return root


def _children(element: etree._Element | None) -> dict[str, str]:
    """The text of each child, by its tag."""
    if element is None:
        return {}
    return {
        child.tag.rpartition("}")[2].lower(): (child.text or "").strip()
        for child in element.iterchildren("*")
    }


def _outline(element: etree._Element, fields: dict[str, str]) -> Outline:
    """Beside VOC's own box, roLabelImg's rotated one and the polygons of LabelMe's old XML."""
    stated = _children(element.find("{*}bndbox"))
    if fields.get("name") and all(map(stated.get, _CORNERS)):
        x1, y1, x2, y2 = (parse_number(stated[corner]) for corner in _CORNERS)
        return rectangle((x1, y1, x2, y2), _degrees(element) if "attributes" in fields else 0)
    if fields.get("name") and (stated := _children(element.find("{*}robndbox"))):
        keys = "cx", "cy", "w", "h", "angle"
        x, y, width, height, angle = (parse_number(stated.get(key, "")) for key in keys)
        corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        return rectangle(corners, math.degrees(angle))
    if fields.get("name") and (points := element.findall("{*}polygon/{*}pt")):
        outline = around([[parse_number(_children(p).get(k, "")) for k in "xy"] for p in points])
        is_box = fields.get("type") == "bounding_box"
        return rectangle(outline.corners, _degrees(element)) if is_box else outline
    raise InputError("an <object> needs a <name>, and a <bndbox> with xmin, ymin, xmax, ymax.")


def _degrees(element: etree._Element) -> float:
    """CVAT writes a rotated box as it was before it was turned, and the angle as an attribute."""
    texts = (text for each in element.iterfind("{*}attributes") for text in each.itertext())
    stated = _ROTATION.search(" ".join(map(str, texts)))
    return parse_number(stated[1]) if stated else 0


def write_label(path: Path, sample: Sample, classes: Sequence[str]) -> None:
    def add(parent: etree._Element, **texts: object) -> None:
        for tag, text in texts.items():
            etree.SubElement(parent, tag).text = str(text)

    root = etree.Element("annotation")
    add(root, filename=sample.path.name)
    add(etree.SubElement(root, "size"), width=sample.width, height=sample.height, depth=3)
    for class_id, box, crowd in zip(sample.class_ids, sample.xyxy, sample.crowd, strict=True):
        element = etree.SubElement(root, "object")
        add(element, name=classes[class_id], difficult=int(crowd))
        # Whole numbers stay whole, since many readers accept nothing else.
        corners = (f"{value:.3f}".rstrip("0").rstrip(".") for value in box)
        add(etree.SubElement(element, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(etree.tostring(root, encoding="utf-8", pretty_print=True))
