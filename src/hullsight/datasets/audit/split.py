"""Splits that are stratified by class and never cut a group."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hullsight.core.arrays import Floats, Ints
from hullsight.core.errors import InputError
from hullsight.datasets.audit.duplicates import find_originals
from hullsight.datasets.audit.fingerprints import take_fingerprints
from hullsight.datasets.audit.groups import find_groups
from hullsight.datasets.audit.views import find_views
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.findings import Findings
from hullsight.datasets.options import SplitOptions

log = logging.getLogger(__name__)

_STRICTEST_FIRST = ("camera", "day", "clip", "view")
# A model will watch the cameras that it was trained on, so none is withheld if days will do.
_FOR_TRAINING = ("day", "camera", "clip", "view")


@dataclass(frozen=True)
class Splitting:
    dataset: Dataset
    grouped_by: str
    groups: int
    duplicates: Mapping[Path, Path]
    """Each picture that was left out, with the one that stands for it."""


def with_validation(dataset: Dataset) -> Dataset:
    """The set itself if it has a validation split. Otherwise one is taken from `train`."""
    if "train" not in dataset.splits:
        raise InputError(
            f"{dataset.source} has no train split, only {' and '.join(dataset.splits)}. Give the "
            "whole set, or divide this one with `hullsight data split`."
        )
    if "val" in dataset.splits:
        return dataset
    training = replace(dataset, splits={"train": dataset.splits["train"]})
    result = split_dataset(training, SplitOptions("85:15"), _FOR_TRAINING)
    splits = result.dataset.splits
    log.warning(
        "%s has no validation split: holding out %d of %d pictures, grouped by %s, after leaving "
        "out %d near-duplicates. `hullsight data split` gives you the choice.",
        dataset.source, len(splits["val"]), len(splits["train"]) + len(splits["val"]),
        result.grouped_by, len(result.duplicates),
    )  # fmt: skip
    return replace(result.dataset, splits={**splits, **dataset.splits, "train": splits["train"]})


def split_dataset(
    dataset: Dataset, options: SplitOptions, choices: Sequence[str] = _STRICTEST_FIRST
) -> Splitting:
    """Pool the set's pictures and divide them anew. `choices` are tried in turn for `auto`."""
    shares = options.shares()
    damaged = Findings()
    prints = take_fingerprints(sorted(dataset.samples(), key=lambda s: s.path.parts), damaged)
    for finding in damaged:
        log.warning("Left out: %s", finding)
    if not prints:
        raise InputError(f"{dataset.source} has no readable picture. Restore the files.")
    paths = [each.sample.path for each in prints]
    views = find_views(prints)
    originals = find_originals(prints, views)
    is_kept = (originals == np.arange(len(prints))) | options.keep_duplicates
    samples = [each.sample for each, kept in zip(prints, is_kept, strict=True) if kept]
    counts = _counts(samples, len(dataset.classes))
    targets = np.array(list(shares.values()))

    def divide(by: str) -> tuple[str, Ints, Ints]:
        # A duplicate that is left out must not tie its own day or clip to its original's.
        twins = originals if options.keep_duplicates else np.arange(len(samples))
        groups = find_groups(samples, views[is_kept], twins, by)
        if groups.max() + 1 < len(shares):
            raise InputError(
                f"The {len(samples)} distinct pictures of {dataset.source} form {groups.max() + 1} "
                f"groups by {by}, too few for {len(shares)} splits. Add pictures, or change "
                "--group-by or --ratios of `hullsight data split`."
            )
        return by, groups, _assign(counts, groups, targets, options.seed)

    def divide_as_strictly_as_possible() -> tuple[str, Ints, Ints]:
        for by in choices:
            with suppress(InputError):
                if _is_usable((division := divide(by))[2], counts, targets):
                    return division
        log.warning(
            "Too few cameras, days or clips to keep each in one split, so the splits take runs of "
            "neighbouring names. Scores will say little about other views."
        )
        return divide("stretch")

    is_auto = options.group_by == "auto"
    by, groups, chosen = divide_as_strictly_as_possible() if is_auto else divide(options.group_by)
    largest = np.flatnonzero(groups == np.bincount(groups).argmax())
    if by in ("camera", "view") and len(largest) > len(samples) / 2:
        log.warning(
            "%d of the %d pictures are one group by %s, such as %s, and only %s has them. To score "
            "a camera that you will watch, use `data split` with `--group-by day` or `stretch`.",
            len(largest), len(samples), by, samples[largest[0]].path.name,
            list(shares)[chosen[largest[0]]],
        )  # fmt: skip
    splits = {}
    for number, split in enumerate(shares):
        splits[split] = [samples[index] for index in np.flatnonzero(chosen == number)]
        lacking = np.flatnonzero(counts.any(0) & ~counts[chosen == number].any(0))
        if len(lacking):
            names = ", ".join(dataset.classes[index] for index in lacking)
            log.warning("No group could be spared to give %s a box of: %s.", split, names)
    duplicates = {paths[index]: paths[originals[index]] for index in np.flatnonzero(~is_kept)}
    divided = replace(dataset, splits=splits).without([finding.file for finding in damaged])
    return Splitting(divided, by, int(groups.max()) + 1, duplicates)


def _counts(samples: Sequence[Sample], class_count: int) -> Floats:
    """[pictures, classes + 1]: the boxes of each class, then a 1 for the picture itself."""
    counts = np.ones((len(samples), class_count + 1), np.float32)
    counts[:, :-1] = [np.bincount(sample.class_ids, minlength=class_count) for sample in samples]
    return counts


def _assign(counts: Floats, groups: Ints, targets: Floats, seed: int) -> Ints:
    """The split of each picture.

    The group with the largest part of any class goes first, each to the split where it brings the
    parts of all classes closest to the targets, by the chi-squared distance.
    """
    parts = np.zeros((groups.max() + 1, counts.shape[1]))
    np.add.at(parts, groups, counts / np.maximum(counts.sum(0), 1))
    weights = np.ones(counts.shape[1])
    weights[-1] = len(weights)  # The number of pictures counts as much as all classes together.
    rng = np.random.default_rng(seed)
    order = np.argsort(-parts.max(1) * rng.uniform(1, 1.5, len(parts)))

    filled = np.zeros((len(targets), counts.shape[1]))
    chosen = np.zeros(len(parts), int)
    for group in order:
        chosen[group] = ((2 * filled + parts[group]) @ (parts[group] * weights) / targets).argmin()
        filled[chosen[group]] += parts[group]
    for empty in np.flatnonzero(filled[:, -1] == 0):
        spare = np.flatnonzero(np.bincount(chosen)[chosen] > 1)
        chosen[spare[(parts[spare] ** 2 @ weights).argmin()]] = empty
    return chosen[groups]


def _is_usable(chosen: Ints, counts: Floats, targets: Floats) -> bool:
    """Whether train has every class and most of its share, and the others a third of theirs."""
    filled = np.bincount(chosen, minlength=len(targets)) / len(chosen) / targets
    has_every_class = (counts[chosen == 0].any(0) == counts.any(0)).all()
    return bool(has_every_class and filled[0] >= 0.7 and filled.min() >= 1 / 3)
