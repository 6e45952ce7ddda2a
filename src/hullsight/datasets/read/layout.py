"""Where a set keeps its pictures and labels, and which split each picture is in."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from hullsight.core.errors import InputError
from hullsight.datasets.findings import Findings, Notice
from hullsight.datasets.folders import (
    Tree,
    entries,
    is_split_list,
    locate,
    split_named,
    stem_key,
    twins,
    under,
    walk,
)
from hullsight.datasets.formats.documents import tool_of
from hullsight.datasets.labels import read_limited, read_lines
from hullsight.datasets.read.config import Config, read_config
from hullsight.datasets.read.pairing import by_stem


@dataclass(frozen=True)
class FolderLayout:
    file: Path
    """The data.yaml or the file of labels, or else the folder."""
    config: Config
    tree: Tree
    listed: dict[str, list[Path]] = field(default_factory=dict)
    """The pictures of each split, where the set says. Otherwise their folders decide."""
    exports: dict[Path, str] = field(default_factory=dict)
    """The files of many pictures' labels that data.yaml names, each with its split."""

    @cached_property
    def root(self) -> Path:
        return self.file if self.file.is_dir() else self.file.parent


def find_layout(path: Path, encoding: str | None, findings: Findings) -> FolderLayout:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a data.yaml, a file of labels or a folder.")
    if path.is_dir() and not (path := _config_in(path) or path).is_file():
        return FolderLayout(path, Config(), *_from_folder(path, encoding))
    if (tool := tool_of(path)) == "labelme":
        raise InputError(f"{path} is LabelMe's file for one picture. Give its folder.")
    if path.suffix.lower() == ".json":
        return FolderLayout(path, Config(), Tree(json=[path]))
    if tool == "cvat":
        return FolderLayout(path, Config(), Tree(xml=[path]))
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(
            f"{path} is not a data set. Give a data.yaml, a file of labels or a folder."
        )
    config = read_config(path, encoding)
    if config.entries():
        return _from_config(path, config, encoding, findings)
    return FolderLayout(path, config, *_from_folder(path.parent, encoding))


def _config_in(folder: Path) -> Path | None:
    contents = [Path(entry) for entry in entries(folder)]
    if len(contents) == 1 and contents[0].is_dir():  # As unpacking an archive often leaves it.
        return None if contents[0].is_symlink() else _config_in(contents[0])
    files = [file for file in contents if file.suffix.lower() in (".yaml", ".yml")]
    usual = [file for file in files if file.stem.lower() in ("data", "dataset")]
    files = usual[:1] or [file for file in files if b"names" in read_limited(file, "data.yaml")]
    if len(files) > 1:
        raise InputError(f"{folder} has both {files[0].name} and {files[1].name}. Name one.")
    return files[0] if files else None


def _from_config(
    file: Path, config: Config, encoding: str | None, findings: Findings
) -> FolderLayout:
    listed: dict[str, list[Path]] = defaultdict(list)
    exports = {}
    folders: dict[Path, list[str]] = defaultdict(list)
    for split, written in config.entries():
        entry = _locate_entry(written, config.path, file.parent)
        if entry is None and split == "test":  # Roboflow names one even where there is none.
            findings.add(Notice.MISSING_SPLIT, file, detail=f"test: {written}")
        elif entry is None:
            raise InputError(
                f"{file} gives {split}: {written!r}, which is not found from {file.parent}. "
                "Correct the path."
            )
        elif entry.is_dir():
            folders[entry].append(split)
        elif entry.suffix.lower() in (".json", ".xml"):
            exports[entry] = split
        else:
            listed[split] += read_list(entry, file.parent, encoding)
    if exports and (listed or folders):
        raise InputError(f"{file} mixes files of labels with folders. Give them as separate sets.")
    parents = {picture.parts[:-1] for pictures in listed.values() for picture in pictures}
    homes = [*folders, *filter(Path.is_dir, (Path(*parts) for parts in sorted(parents)))]
    tree = walk([*homes, *twins(homes)])
    for folder, splits in folders.items():
        for split in splits:
            listed[split] += under([folder], tree.pictures)
    pictures = under(homes, tree.pictures)
    if homes and not (tree.xml or tree.yolo or any(map(tool_of, tree.json))):
        tree = walk([file.parent])
    return FolderLayout(file, config, replace(tree, pictures=pictures), listed, exports)


def _locate_entry(written: str, prefix: str, base: Path) -> Path | None:
    written = written.replace("\\", "/")
    # Roboflow writes ../train/images for a folder that lies beside the file.
    if written.startswith("../") and (inside := base / written[3:]).exists():
        return inside
    return locate(str(Path(prefix.replace("\\", "/"), written)), base) or locate(written, base)


def _from_folder(root: Path, encoding: str | None) -> tuple[Tree, dict[str, list[Path]]]:
    tree = walk([root])
    has_labels = bool(tree.yolo or tree.xml or tree.json)
    if has_labels and not tree.pictures:  # The folder of labels was given.
        tree = replace(tree, pictures=walk(twins([root])).pictures)
    elif not has_labels:  # The folder of pictures was given.
        tree = replace(walk(twins([root])), pictures=tree.pictures)
    lists = [file for file in tree.yolo if is_split_list(file)]
    image_sets = [file for file in lists if "imagesets" in map(str.lower, file.parts[-3:-1])]
    if image_sets:
        main = [file for file in image_sets if file.parent.name.lower() == "main"]
        return tree, read_image_sets(main or image_sets, tree, encoding)
    listed: dict[str, list[Path]] = {}
    beside = by_stem(walk([root], deep=False).pictures) if lists else {}
    for file in lists:
        if file.parent == root and stem_key(file.name) not in beside:  # Else it labels test.jpg.
            listed[file.stem.lower()] = read_list(file, root, encoding)
    return tree, without_trainval(listed)


def by_folder_name(layout: FolderLayout, labelled: Iterable[Path]) -> dict[str, list[Path]]:
    """Split pictures by their folders, leaving out an unlabelled one that no split claims.

    That may hold previews or pictures still to be labelled, whose ships would become background.
    """
    labelled_folders = {picture.parts[:-1] for picture in labelled}
    split_of = cache(lambda folder: split_named(folder[len(layout.root.parts) :]))
    listed = defaultdict(list)
    for picture in layout.tree.pictures:
        folder = picture.parts[:-1]
        if split_of(folder) or folder in labelled_folders:
            listed[split_of(folder) or "train"].append(picture)
    return listed


def read_list(file: Path, root: Path, encoding: str | None) -> list[Path]:
    """The pictures that a file such as train.txt names. One that is not found keeps its path."""

    @cache
    def contents(written: str) -> tuple[Path, dict[str, list[Path]]]:
        guesses = [written] if written else [".", "images", "JPEGImages"]
        for folder in (locate(guess, base) for guess in guesses for base in (file.parent, root)):
            if folder and folder.is_dir() and (pictures := walk([folder], deep=False).pictures):
                return folder, by_stem(pictures)
        return file.parent / written, {}

    pictures = []
    for line in read_lines(file, "list of pictures", encoding).values():
        written, _, name = line.strip('"').replace("\\", "/").rpartition("/")
        folder, index = contents(written)
        pictures.append(_pick(name, index.get(stem_key(name), [])) or folder / name)
    return pictures


def _pick(written: str, namesakes: list[Path]) -> Path | None:
    """Of pictures with the same stem, the one whose path ends most like `written`."""
    if len(namesakes) < 2:
        return namesakes[0] if namesakes else None
    return max(
        namesakes, key=lambda path: path.as_posix().endswith((written, written + path.suffix))
    )


def read_image_sets(files: list[Path], tree: Tree, encoding: str | None) -> dict[str, list[Path]]:
    listed = defaultdict(list)
    for file in files:
        home = next(p for p in file.parents if p.name.lower() == "imagesets").parent
        folder = locate("JPEGImages", home) or home
        index = by_stem(under([folder], tree.pictures))
        for line in read_lines(file, "list of pictures", encoding).values():
            written = line.replace("\\", "/")
            namesakes = index.get(stem_key(written.rpartition("/")[2]), [])
            listed[file.stem.lower()].append(_pick(written, namesakes) or folder / written)
    return without_trainval(listed)


def without_trainval(lists: dict[str, list[Path]]) -> dict[str, list[Path]]:
    """Give `trainval`'s pictures to train or val, where their own lists lack them."""
    both = lists.pop("trainval", [])
    listed = {str(split_named([name])): pictures for name, pictures in lists.items()}
    placed = {picture for pictures in listed.values() for picture in pictures}
    rest = [picture for picture in both if picture not in placed]
    if rest:
        home = "val" if "train" in listed and "val" not in listed else "train"
        listed[home] = listed.get(home, []) + rest
    return listed
