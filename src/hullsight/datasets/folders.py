"""What lies in a set's folders, and what their names say."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import takewhile
from pathlib import Path

from hullsight.media.images import IMAGE_SUFFIXES

CLASS_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
CROWD_SUFFIX = ".crowd"
"""YOLO's format has no crowd flag. Such rows go in a second file, which other tools pass over."""
IGNORE_SUFFIX = ".ignore"
"""A third file, with a row for each region of the picture that nobody has labelled."""
_NOTES = re.compile(r"(readme(\.\w+)?|license|labelmap)\.txt")

# Words that say what kind of file a folder holds, and not which part of the set.
_ROLE_WORDS = re.compile(
    r"(jpe?g|png)?(image|img|photo|picture|frame)s?|(label|ann|anno|annot|annotation|xml|txt)s?"
    r"|jpe?gs?|yolo|voc|coco|labelme|jsons?|obj|data|instances|set"
)
_SPLIT_WORDS = {
    "train": "train", "training": "train", "trainval": "train",
    "val": "val", "valid": "val", "validation": "val",
    "test": "test", "testing": "test",
}  # fmt: skip


@dataclass(frozen=True)
class Tree:
    """The files under some folders, by what they may be."""

    pictures: list[Path] = field(default_factory=list)
    yolo: list[Path] = field(default_factory=list)
    beside_yolo: list[Path] = field(default_factory=list)
    """Files of crowd boxes and of ignored regions."""
    xml: list[Path] = field(default_factory=list)
    json: list[Path] = field(default_factory=list)
    class_files: list[Path] = field(default_factory=list)


def walk(folders: Iterable[Path], deep: bool = True) -> Tree:
    tree = Tree()
    lists = {".txt": tree.yolo, ".xml": tree.xml, ".json": tree.json}
    lists |= dict.fromkeys((CROWD_SUFFIX, IGNORE_SUFFIX), tree.beside_yolo)
    lists |= dict.fromkeys(IMAGE_SUFFIXES, tree.pictures)
    seen = set()

    def visit(folder: Path, parents: tuple[Path, ...]) -> None:
        real = folder.resolve()
        if folder in seen or real in parents:  # The latter is a link that leads in a circle.
            return
        seen.add(folder)
        for entry in entries(folder):
            name = entry.name.lower()
            if entry.is_dir():
                if deep:
                    visit(folder / entry.name, (*parents, real))
            elif name in CLASS_FILES:
                tree.class_files.append(folder / entry.name)
            elif _NOTES.fullmatch(name):
                continue
            elif (files := lists.get(name[name.rfind(".") :])) is not None:
                files.append(folder / entry.name)

    for folder in folders:
        visit(folder, ())
    return tree


def entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        kept = [e for e in listing if not e.name.startswith(".") and e.name != "__MACOSX"]
    return sorted(kept, key=lambda entry: entry.name)


def absolute(path: Path | str) -> Path:
    """Make a path absolute but keep its links: labels lie beside a link, not beside its target."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def under(folders: list[Path], files: list[Path]) -> list[Path]:
    homes = {folder.parts for folder in folders}
    is_inside = cache(lambda parts: any(parts[: end + 1] in homes for end in range(len(parts))))
    return [file for file in files if is_inside(file.parts[:-1])]


def inner_folders(files: Sequence[Path]) -> list[tuple[str, ...]]:
    """The folders of each file, from below the one that holds them all."""
    folders = [file.parts[:-1] for file in files]
    depth = common_start(min(folders), max(folders))
    return [folder[depth:] for folder in folders]


def common_start(first: Iterable[str], second: Iterable[str]) -> int:
    """How many leading parts two paths share."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def name_key(name: str) -> str:
    """Equal for names that differ in case, outer spaces, or the way that accents are stored."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def stem_key(name: str) -> str:
    """Equal for the names of a picture and its label file.

    >>> {stem_key(name) for name in ("IMG_1.JPG", "img_1.txt", "img_1.jpg.xml", "img_1")}
    {'img_1'}
    """
    key = name_key(name).removesuffix(".txt").removesuffix(".xml").removesuffix(".json")
    stem, _, suffix = key.rpartition(".")
    return (stem if stem and f".{suffix}" in IMAGE_SUFFIXES else key).strip()


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The words and numbers in a folder's name that tell one part of a set from another."""
    found = re.findall(r"[^\W\d_]+|\d+", name_key(name))
    return tuple(_SPLIT_WORDS.get(word, word) for word in found if not _ROLE_WORDS.fullmatch(word))


def place(parts: Iterable[str]) -> tuple[str, ...]:
    """Equal for a folder of pictures and the folder of their labels.

    >>> place(["images", "val"]), place(["valid", "labels"]), place(["labels", "val_voc"])
    (('val',), ('val',), ('val',))
    """
    return tuple(word for part in parts for word in words(part))


def split_named(parts: Iterable[str]) -> str | None:
    """The split that the last such folder stands for.

    >>> split_named(["valid", "images"]), split_named(["train2017"]), split_named(["test_camera"])
    ('val', 'train', None)
    """
    names = ("".join(word for word in words(part) if not word.isdigit()) for part in parts)
    return next((name for name in reversed(list(names)) if name in _SPLIT_WORDS), None)


def is_special_name(name: str) -> bool:
    """Whether a text file of this name is taken for something other than a picture's labels."""
    return name.lower() in CLASS_FILES or bool(_NOTES.fullmatch(name.lower()))


def is_split_list(file: Path) -> bool:
    """Whether this is a train.txt or the like."""
    return file.stem.lower() in _SPLIT_WORDS


def twins(folders: Iterable[Path]) -> Iterator[Path]:
    """For each folder, those nearby with the same place, such as labels/a for images/a."""

    @cache
    def children_by_place(parent: Path) -> dict[tuple[str, ...], list[Path]]:
        children = defaultdict(list)
        for child in (Path(entry) for entry in entries(parent) if entry.is_dir()):
            children[place(child.parts)].append(child)
        return children

    def search(parent: Path, target: tuple[str, ...]) -> Iterator[Path]:
        children = children_by_place(parent)
        yield from children.get(target, ())
        for length in range(len(target)):
            for child in children.get(target[:length], ()):
                yield from () if child.is_symlink() else search(child, target)

    for folder in folders:
        # Look from just above the last folder that is named for its role, as `images` is.
        named = (path for path in (folder, *folder.parents[:2]) if not words(path.name))
        yield from sorted({*search(next(named, folder).parent, place(folder.parts))} - {folder})


def locate(written: str, base: Path) -> Path | None:
    """Find a path that a file in `base` gives, though written on another machine.

    It may have backslashes, the wrong case, or a beginning that no longer exists.
    """
    parts = Path(written.strip().replace("\\", "/")).expanduser().parts
    for start in range(max(len(parts), 1)):
        if split_named(parts[start:]) != split_named(parts[-3:]) and start:
            break  # What is left of `test/images` must not become plain `images`.
        if found := _follow(base, parts[start:]):
            return absolute(found)
    return None


def _follow(path: Path, parts: tuple[str, ...]) -> Path | None:
    for part in parts:
        if (path / part).exists():
            path /= part
        elif path.is_dir() and (
            alike := [e for e in entries(path) if name_key(e.name) == name_key(part)]
        ):
            path = Path(alike[0])
        else:
            return None
    return path
