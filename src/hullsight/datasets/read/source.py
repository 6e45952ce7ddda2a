"""Reading one source (a data.yaml, an export or a folder) as it stands, before any repair."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath

from hullsight.core.errors import InputError
from hullsight.core.progress import track
from hullsight.datasets.findings import Fault, Findings, Notice
from hullsight.datasets.folders import name_key, stem_key, walk
from hullsight.datasets.formats import coco, cvat, label_studio, labelme, voc, yolo
from hullsight.datasets.formats.documents import tool_of
from hullsight.datasets.labels import Boxes, Labels
from hullsight.datasets.options import DataOptions, ReadFormat
from hullsight.datasets.read.exports import locate_export, picture_finder, split_files
from hullsight.datasets.read.layout import by_folder_name, find_layout
from hullsight.datasets.read.pairing import Pairing, by_stem, pair

_EXPORTS = {"cvat": cvat.read, "label-studio": label_studio.read}
_NAMING = {".xml": voc, ".json": labelme}
"""The formats with a file a picture that names its own classes and picture."""
_CHOOSE = "Choose with --label-format."


class LabelSource:
    """Reads the labels of one source, in whichever format it has them."""

    def __init__(self, path: Path, options: DataOptions, findings: Findings) -> None:
        self._encoding, self._findings = options.encoding, findings
        layout = find_layout(path, options.encoding, findings)
        if options.label_format == "coco" and not layout.tree.json:
            layout = replace(layout, tree=walk([layout.root]))
        self.layout = layout
        self.class_names = {name: layout.file for _, name in sorted(layout.config.names.items())}
        """The classes that the set declares, in order, each with the file that does."""
        self.splits: dict[str, list[Labels]] = {}
        self.exports: list[Path] = []
        """The files that were read which label many pictures."""
        self._read(path, options.label_format)

    def _read(self, path: Path, wanted: ReadFormat | None) -> None:
        tree = self.layout.tree
        has_names = bool(self.class_names or tree.class_files)
        tools = {file: tool_of(file) for file in self.layout.exports or tree.json}
        pairings = self._pair_each_format(tools, wanted, has_names)
        paired_xml = set(pairings["voc"].label_of.values() if "voc" in pairings else ())
        tools |= {file: tool_of(file) for file in tree.xml if file not in paired_xml}
        exports = {f: str(t) for f, t in tools.items() if t in _EXPORTS and wanted in (None, t)}
        unknown = [file for file, tool in tools.items() if not tool]

        most = {name for name, p in pairings.items() if len(p.label_of) > len(tree.pictures) / 2}
        may_be_coco = wanted in (None, "coco") and not (has_names and most & {"yolo", "voc"})
        if may_be_coco and (files := split_files(self.layout)):
            self._read_coco(files)
        elif exports and not (most if has_names else most - {"yolo"}):
            self._read_exports(exports)
        elif pairings:
            self._read_files(self._combine([*pairings.values()]))
            self._note_unread(unknown)
        elif tree.pictures:
            other = f" {unknown[0]} fits none of these." if unknown and not wanted else ""
            raise InputError(
                f"{path} has pictures but no labels for them. Give YOLO, Pascal VOC or LabelMe "
                f"files named like the pictures, or a COCO, CVAT or Label Studio file.{other}"
            )
        else:
            raise InputError(
                f"No labelled pictures are in {path}. Give the folder of the whole set."
            )
        passed_over = [file for file in exports if file not in self.exports]
        if self.exports:
            passed_over += [next(iter(each.label_of.values())) for each in pairings.values()]
        for file in passed_over:
            detail = f"the set has labels in another format too. {_CHOOSE}"
            self._findings.add(Notice.UNUSED_LABELS, file, detail=detail)

    def _pair_each_format(
        self, tools: dict[Path, str | None], wanted: ReadFormat | None, has_names: bool
    ) -> dict[str, Pairing]:
        """The formats with a file a picture that the set has, the preferred one first."""
        labelme_files = [file for file, tool in tools.items() if tool == "labelme"]
        formats = {
            "yolo": self.layout.tree.yolo,
            "voc": self.layout.tree.xml,
            "labelme": labelme_files,
        }
        if not has_names:  # The others name their classes themselves.
            formats["yolo"] = formats.pop("yolo")
        return {
            name: pairing
            for name, files in formats.items()
            if files and wanted in (None, name) and (pairing := self._pair(files)).label_of
        }

    def _pair(self, files: list[Path]) -> Pairing:
        """Pair by name. A file that is named like no picture gets the free one that it names."""
        pairing = pair(self.layout.tree.pictures, files)
        if not pairing.orphans or not (reader := _NAMING.get(files[0].suffix.lower())):
            return pairing
        free = by_stem(p for p in self.layout.tree.pictures if p not in pairing.label_of)
        for label in pairing.orphans if free else ():
            with suppress(InputError, OSError):  # Unreadable, it stays an orphan.
                stated = PureWindowsPath(reader.stated_name(label, self._encoding)).name
                if len(named := free.pop(stem_key(stated), [])) == 1:
                    pairing.label_of[named[0]] = label
        used = set(pairing.label_of.values())
        orphans = [file for file in pairing.orphans if file not in used and tool_of(file) != "cvat"]
        return replace(pairing, orphans=orphans)

    def _combine(self, pairings: list[Pairing]) -> dict[Path, Path]:
        """Each picture's label file: the first format's, or else the one that it was saved in."""
        label_of = {p: file for each in reversed(pairings) for p, file in each.label_of.items()}
        for pairing in pairings:
            if passed_over := [f for p, f in pairing.label_of.items() if label_of[p] is not f]:
                detail = f"its picture has labels in two formats. {_CHOOSE}"
                self._findings.add(Notice.UNUSED_LABELS, passed_over[0], detail=detail)
            self._findings += pairing.findings
            self._findings.add_each(Notice.ORPHAN_LABEL, pairing.orphans)
        return label_of

    def _note_unread(self, unknown: Iterable[Path]) -> None:
        """Name the files that may hold the labels of a picture that was taken as background."""
        entries = (each for split in self.splits.values() for each in split)
        bare = by_stem(each.picture for each in entries if each.file is each.picture)
        for file in self.layout.tree.beside_yolo:
            if stem_key(file.stem) in bare and not (labels := file.with_suffix(".txt")).exists():
                detail = f"it is read only beside {labels.name}. Add that file, even if empty."
                self._findings.add(Fault.BAD_LABEL, file, detail=detail)
        for file in unknown:
            if file.suffix.lower() == ".json" and stem_key(file.name) in bare:
                detail = "it is in no format that Hullsight reads, so its picture is background."
                self._findings.add(Notice.UNUSED_LABELS, file, detail=detail)

    def _read_files(self, label_of: dict[Path, Path]) -> None:
        layout, encoding, findings = self.layout, self._encoding, self._findings
        names_in = cache(lambda folder: self._names_in(Path(*folder)))
        beside = set(layout.tree.beside_yolo)
        listed = layout.listed or by_folder_name(layout, label_of)
        # A split with no label file at all has not been labelled: its ships are not background.
        listed = {split: part for split, part in listed.items() if any(map(label_of.get, part))}
        used = {picture for part in listed.values() for picture in part}
        findings.add_each(
            Notice.UNLISTED_PICTURE, (p for p in layout.tree.pictures if p not in used)
        )
        for split, pictures in listed.items():
            entries = self.splits[split] = []
            for picture in track(pictures, f"Reading {split}", len(pictures)):
                if (file := label_of.get(picture)) is None:
                    entries.append(Labels(picture, picture, Boxes.of([])))
                    continue
                names = names_in(file.parts[:-1])
                is_yolo = file.suffix.lower() == ".txt"
                if is_yolo and not names:
                    raise InputError(
                        f"Nothing names the classes in {file.parent}. Put a classes.txt there, "
                        "with a name a line, or give a data.yaml with `names:`."
                    )
                with findings.catching(Fault.BAD_LABEL, file):
                    entries.append(
                        yolo.read(file, picture, names, beside, encoding, findings)
                        if is_yolo
                        else _NAMING[file.suffix.lower()].read(file, picture, encoding, findings)
                    )

    def _names_in(self, folder: Path) -> dict[int, str]:
        """The classes of the labels in `folder`: data.yaml's, or else the nearest class file's."""
        layout, in_config = self.layout, self.layout.config.names
        files = [file for file in layout.tree.class_files if folder.is_relative_to(file.parent)]
        if not files and not in_config:
            around = [layout.root, *layout.root.parents[:2]]
            files = layout.tree.class_files or walk(around, deep=False).class_files[:1]
        if not files:
            return in_config
        file = max(files, key=lambda file: len(file.parts))
        names = yolo.read_class_names(file, self._encoding)
        label_studio.check_notes(file, names, self._encoding, self._findings)
        id_in_config = {name_key(name): index for index, name in in_config.items()}
        for index, name in names.items():
            if id_in_config.get(name_key(name), index) != index:
                raise InputError(
                    f"{file} and {layout.file} give '{name}' different ids. Make them agree, or "
                    "remove the one that the labels do not follow."
                )
            if not in_config:
                self.class_names.setdefault(name, file)
        return in_config or names

    def _read_coco(self, files: dict[Path, str]) -> None:
        findings = self._findings
        for file in self.layout.tree.json:
            if file not in files and coco.is_coco(file):
                findings.add(Notice.UNUSED_LABELS, file, detail="name it as DATA to read it.")
        nearby: list[Path] = []
        for file, split in files.items():
            document = coco.parse(file, coco.CocoLabels, self._encoding)
            names = coco.class_names(file, document, findings)
            for name in names.values():
                self.class_names.setdefault(name, file)
            find, pictures = picture_finder(file, coco.file_names(file, document))
            self.splits.setdefault(split, []).extend(
                coco.read(file, document, names, find, findings)
            )
            nearby += pictures
        self._note_unlisted(files, nearby)

    def _read_exports(self, tools: dict[Path, str]) -> None:
        layout, nearby = self.layout, []
        listed = {picture: split for split, part in layout.listed.items() for picture in part}
        for file, tool in tools.items():
            export = _EXPORTS[tool](file, self._encoding, self._findings)
            for name in export.classes:
                self.class_names.setdefault(name, file)
            located, pictures = locate_export(file, export, self._findings)
            for stated, labels in located:
                split = listed.get(labels.picture) if listed else layout.exports.get(file, stated)
                if split:
                    self.splits.setdefault(split, []).append(labels)
                else:
                    self._findings.add(Notice.UNLISTED_PICTURE, labels.picture)
            nearby += pictures
        self._note_unlisted(tools, nearby)

    def _note_unlisted(self, exports: Iterable[Path], nearby: list[Path]) -> None:
        self.exports += exports
        used = {labels.picture for entries in self.splits.values() for labels in entries}
        folders = {picture.parts[:-1] for picture in used}
        unlisted = (p for p in nearby if p.parts[:-1] in folders and p not in used)
        self._findings.add_each(Notice.UNLISTED_PICTURE, unlisted)
