"""Reading data sets in place, in any layout and format."""

import logging
from collections import ChainMap, Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from hullsight.core.errors import InputError
from hullsight.core.progress import track
from hullsight.datasets.classes import map_classes, merged_similarity, merged_tags
from hullsight.datasets.dataset import SPLITS, Dataset, Sample
from hullsight.datasets.findings import Fault, Findings, Notice, Repair
from hullsight.datasets.folders import absolute
from hullsight.datasets.labels import Labels
from hullsight.datasets.options import DataOptions
from hullsight.datasets.origins import read_origins, with_origin
from hullsight.datasets.read.repairs import PictureSize, find_resized, to_samples
from hullsight.datasets.read.source import LabelSource
from hullsight.media.images import read_shape

log = logging.getLogger(__name__)

Sources = Path | str | Sequence[Path | str]
_REPAIRED_AT_ONCE = 1000


@dataclass(frozen=True)
class Inspection:
    """A set as far as it could be read, and all that was found on the way."""

    dataset: Dataset
    findings: Findings
    inputs: frozenset[Path]
    """What was given, and the folders of pictures and labels."""

    def require_outside(self, out: Path) -> None:
        real = out.resolve()
        for path in sorted(self.inputs):
            if real.is_relative_to(path.resolve()) or path.resolve().is_relative_to(real):
                raise InputError(f"{out} overlaps the input {path}. Write somewhere else.")

    def accepted(self) -> Dataset:
        """The set, if its labels have no errors. Repairs are logged, a line a kind."""
        if errors := self.findings.of(Fault.BAD_LABEL):
            more = f" `hullsight data check` lists all {len(errors):,} errors."
            raise InputError(f"{errors[0]}{more if errors[1:] else ''}")
        if not self.dataset.splits:
            faults = self.findings.of(Fault.UNREADABLE_PICTURE)
            raise InputError(f"{self.dataset.source} has no readable picture. {[*faults, ''][0]}")
        for kind, found in self.findings.by_kind().items():
            if kind is not Notice.EMPTY_LABEL:
                log.warning("%s: %s. First: %s", kind.value.capitalize(), len(found), found[0])
        return self.dataset


def load_dataset(sources: Sources, options: DataOptions = DataOptions()) -> Dataset:  # noqa: B008
    """Read one set, or merge several. Raises InputError at an error in the labels."""
    return inspect_dataset(sources, options).accepted()


def inspect_dataset(sources: Sources, options: DataOptions = DataOptions()) -> Inspection:  # noqa: B008
    """Read as `load_dataset` does, but record errors in labels and go on."""
    given = [sources] if isinstance(sources, Path | str) else sources
    if not (paths := list(dict.fromkeys(map(absolute, given)))):
        raise InputError("No data set was given. Give a data.yaml, a file of labels or a folder.")
    findings = Findings()
    read = [LabelSource(path, options, findings) for path in paths]
    splits = {split: _entries_of(split, read, findings) for split in SPLITS}
    all_labels = [labels for entries in splits.values() for labels in entries]

    spellings: dict[str, Path] = {}
    for source in read:
        own = chain.from_iterable(source.splits.values())
        used = {name: labels.file for labels in own for name in labels.boxes.names}
        stated = source.class_names | dict(sorted(used.items()))
        spellings |= {name: file for name, file in stated.items() if name not in spellings}
    class_map = map_classes(spellings, options, findings)

    shapes = _read_shapes(all_labels, findings)
    resized = find_resized(all_labels, shapes)
    roots = (source.layout.root for source in read)
    origins = dict(ChainMap(*(read_origins(root, options.encoding) for root in roots)))
    samples: dict[str, list[Sample]] = {}
    for split, entries in splits.items():
        readable = [labels for labels in entries if labels.picture in shapes]
        for start in range(0, len(readable), _REPAIRED_AT_ONCE):
            chunk = readable[start : start + _REPAIRED_AT_ONCE]
            repaired = to_samples(chunk, shapes, resized, class_map, findings)
            samples.setdefault(split, []).extend(with_origin(it, origins) for it in repaired)
    configs = {source.layout.file: source.layout.config for source in read}
    dataset = Dataset(
        source=read[0].layout.file,
        classes=class_map.classes,
        splits=samples,
        class_tags=merged_tags(configs, class_map),
        similarity=merged_similarity(configs, class_map),
        unreadable=tuple(findings.files(Fault.UNREADABLE_PICTURE)),
    )
    folders = {labels.picture.parts[:-1] for labels in all_labels}
    # An export stands for itself, as it may lie in any folder.
    exports = {file for source in read for file in source.exports}
    folders |= {e.file.parts if e.file in exports else e.file.parts[:-1] for e in all_labels}
    inputs = frozenset([*paths, *(Path(*parts) for parts in folders)])
    # A label file that serves two splits was judged twice.
    return Inspection(dataset, Findings(dict.fromkeys(findings)), inputs)


def _entries_of(split: str, sources: list[LabelSource], findings: Findings) -> list[Labels]:
    """Each picture of a split once."""
    entries: dict[Path, Labels] = {}
    for labels in (labels for source in sources for labels in source.splits.get(split, ())):
        first = entries.setdefault(labels.picture, labels)
        if first is labels:
            continue
        if first.boxes.equal(labels.boxes):
            findings.add(Repair.REPEATED_PICTURE, labels.picture)
        else:
            detail = f"{labels.picture} has other boxes in {first.file}. Keep one entry."
            findings.add(Fault.BAD_LABEL, labels.file, detail=f"the picture {detail}")
    return list(entries.values())


def _read_shapes(all_labels: list[Labels], findings: Findings) -> dict[Path, PictureSize]:
    shapes = {}
    uses = Counter(labels.picture for labels in all_labels)
    for picture, count in track(uses.items(), "Measuring pictures", len(uses)):
        with findings.catching(Fault.UNREADABLE_PICTURE, picture):
            shapes[picture] = read_shape(picture)
        if count > 1:
            findings.add(Notice.SHARED_PICTURE, picture)
    faulty = set(findings.files(Fault.BAD_LABEL))
    for labels in all_labels:
        if not labels.boxes.names and labels.picture in shapes and labels.file not in faulty:
            kind = Notice.MISSING_LABEL if labels.file is labels.picture else Notice.EMPTY_LABEL
            findings.add(kind, labels.picture)
    return shapes
