"""Writes the two data sets that the papers' models learn from. Both keep SeaShips' test split.

HULLSIGHT_DATA=DIR python -m benchmarks.seaships.sets
"""

from pathlib import Path

import yaml

from benchmarks.peers import DATA
from hullsight.datasets.dataset import Sample
from hullsight.datasets.read.load import load_dataset

RUNS = Path("runs/seaships")
UNSEEN_DAYS = {"0822": "a known river in haze", "1012": "a town"}
VALIDATION_SHARE = 6
"""One in so many of `val` sets the threshold. The rest are trained on."""


def day_of(sample: Sample) -> str:
    return sample.path.name[:4]


def write_set(folder: Path, without: dict[str, str]) -> None:
    dataset = load_dataset(DATA / "seaships")
    train, val = (
        [sample for sample in dataset.splits[split] if day_of(sample) not in without]
        for split in ("train", "val")
    )
    kept = val[::VALIDATION_SHARE]
    splits = {
        "train": train + [sample for sample in val if sample not in kept],
        "val": kept,
        "test": dataset.splits["test"],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for split, samples in splits.items():
        (folder / f"{split}.txt").write_text("".join(f"{each.path}\n" for each in samples))
    lists = {split: f"{split}.txt" for split in splits}
    (folder / "data.yaml").write_text(yaml.safe_dump(lists | {"names": list(dataset.classes)}))


if __name__ == "__main__":
    write_set(RUNS / "SeaShips", without={})
    write_set(RUNS / "SeaShips-less-two-days", without=UNSEEN_DAYS)
