"""Writing a whole set, pictures included, as a folder that stands by itself."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import yaml

from hullsight.core.progress import track
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.folders import inner_folders, is_special_name, stem_key, words
from hullsight.datasets.formats import coco, voc, yolo
from hullsight.datasets.options import LabelFormat
from hullsight.datasets.origins import ORIGINS_FILE, write_origins

HEADING = "# Written by Hullsight.\n"
PARTIAL = "partial"
WRITTEN_NAMES = (
    "images", "labels", "JPEGImages", "Annotations", "ImageSets", "data.yaml", "train.json",
    "val.json", "test.json", PARTIAL, ORIGINS_FILE,
)  # fmt: skip


def write_dataset(dataset: Dataset, folder: Path, to: LabelFormat) -> None:
    """Write labels, a data.yaml, and byte-for-byte copies of the pictures."""
    written = []
    for split, samples in dataset.splits.items():
        # VOC keeps the pictures of all splits in one folder.
        names = _unique_names(dataset.samples() if to == "voc" else samples)
        pictures = Path("JPEGImages") if to == "voc" else Path("images", split)
        (folder / pictures).mkdir(parents=True, exist_ok=True)
        copies = []
        for sample in track(samples, f"Writing {split}", len(samples)):
            copy = replace(sample, path=Path(names[sample.path]))
            if to != "yolo":
                copy = _with_ignored_as_crowds(copy, len(dataset.classes))
            home = folder / PARTIAL if copy.is_partial else folder
            (home / pictures).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(sample.path, home / pictures / copy.path)
            if to == "yolo":
                yolo.write_label(home / "labels" / split / f"{copy.path.stem}.txt", copy)
            elif to == "voc":
                label = folder / "Annotations" / f"{copy.path.stem}.xml"
                voc.write_label(label, copy, dataset.classes)
            copies.append(copy)
            written.append(replace(copy, path=home / pictures / copy.path))
        if to == "coco":
            coco.write(folder / f"{split}.json", copies, dataset.classes)
        elif to == "voc":
            listing = folder / "ImageSets" / "Main" / f"{split}.txt"
            listing.parent.mkdir(parents=True, exist_ok=True)
            listing.write_text("".join(f"{copy.path.stem}\n" for copy in copies), encoding="utf-8")
    write_origins(folder, written)
    _write_config(folder / "data.yaml", _yolo_folders(dataset) if to == "yolo" else {}, dataset)


def _yolo_folders(dataset: Dataset) -> dict[str, object]:
    """Other tools would take all that is unlabelled for background, and pass over `partial`."""
    folders: dict[str, object] = {split: f"images/{split}" for split in dataset.splits}
    partial = {
        split: f"{PARTIAL}/images/{split}"
        for split, samples in dataset.splits.items()
        if any(sample.is_partial for sample in samples)
    }
    return folders | {PARTIAL: partial} if partial else folders


def _with_ignored_as_crowds(sample: Sample, class_count: int) -> Sample:
    """VOC and COCO can leave out a region only for one class at a time."""
    if not (count := len(sample.ignored)):
        return sample
    return replace(
        sample,
        xyxy=np.vstack([sample.xyxy, np.tile(sample.ignored, (class_count, 1))]),
        class_ids=np.append(sample.class_ids, np.arange(class_count).repeat(count)),
        crowd=np.append(sample.crowd, np.ones(count * class_count, bool)),
        ignored=sample.ignored[:0],
    )


def _write_config(path: Path, config: dict[str, object], dataset: Dataset) -> None:
    """Write data.yaml, also for VOC and COCO, which cannot hold the classes' order or tags."""
    config = config | {"names": list(dataset.classes)}
    if dataset.class_tags:
        config["class_tags"] = {
            name: {tag: value for tag, value in asdict(tags).items() if value is not None}
            for name, tags in dataset.class_tags.items()
        }
    if dataset.similarity:
        config["similarity"] = [list(row) for row in dataset.similarity]
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True, default_flow_style=None)
    path.write_text(HEADING + text, encoding="utf-8")


def _unique_names(samples: Sequence[Sample]) -> dict[Path, str]:
    """Name each copy as its picture, after its folders where another has the same stem."""
    paths = [sample.path for sample in samples]
    uses = Counter(stem_key(path.name) for path in paths)
    taken = {key for key, count in uses.items() if count == 1}
    names = {}
    for path, inner in zip(paths, inner_folders(paths), strict=True):
        # A name that is not Unicode could not be written into a list or a label.
        name = path.name.encode(errors="replace").decode().replace("?", "_")
        is_special = is_special_name(f"{path.stem}.txt")
        if uses[stem_key(path.name)] > 1 or name != path.name or is_special:
            folders = [part for part in inner if words(part)]
            name = wanted = "_".join([*(folders or ["picture"]), name])
            number = 1
            while stem_key(name) in taken:
                name = f"{(number := number + 1)}_{wanted}"
            taken.add(stem_key(name))
        names[path] = name
    return names
