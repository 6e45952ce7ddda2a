"""Reading a data set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from hullsight.core import boxes
from hullsight.core.text import read_text
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.options import DataOptions


def load_dataset(
    sources: Path | str | Sequence[Path | str], options: DataOptions = DataOptions()
) -> Dataset:
    source = Path(sources if isinstance(sources, Path | str) else sources[0])
    source = source / "data.yaml" if source.is_dir() else source
    config = yaml.safe_load(read_text(source, options.encoding))
    splits = {
        name: [_sample(path) for path in sorted((source.parent / folder).iterdir())]
        for name in ("train", "val", "test")
        if (folder := config.get(name, "").removeprefix("../"))
    }
    return Dataset(source, tuple(config["names"]), splits)


def _sample(path: Path) -> Sample:
    with Image.open(path) as image:
        width, height = image.size
    label = Path(str(path).replace("/images/", "/labels/")).with_suffix(".txt")
    lines = label.read_text().splitlines() if label.exists() else []
    rows = np.array([row.split() for row in dict.fromkeys(lines) if row], float).reshape(-1, 5)
    xyxy = boxes.clip(boxes.from_cxcywh(rows[:, 1:]) * ([width, height] * 2), width, height)
    crowd = np.zeros(len(rows), bool)
    return Sample(path, width, height, xyxy.astype(np.float32), rows[:, 0].astype(int), crowd)
