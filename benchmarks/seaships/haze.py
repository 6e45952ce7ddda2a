"""Tries dehazing and contrast before detection, on SeaShips' hazy day.

python -m benchmarks.seaships.haze MODEL    # one that has not trained on day 0822
"""

from pathlib import Path

import cv2
import cyclopts
import numpy as np

from benchmarks.seaships.days import figures
from benchmarks.seaships.sets import RUNS, day_of
from hullsight.core.arrays import Pixels
from hullsight.datasets.read.load import load_dataset
from hullsight.evaluation.evaluate import scoring_detector
from hullsight.evaluation.metrics import score
from hullsight.inference.options import DetectorOptions
from hullsight.media.images import read_image

HAZY_DAY = "0822"


def stretched(pixels: Pixels) -> Pixels:
    low, high = np.percentile(pixels[::4, ::4], [1, 99], axis=(0, 1))
    return ((pixels - low) * 255 / (high - low)).clip(0, 255).astype(np.uint8)


def equalised(pixels: Pixels) -> Pixels:
    """Apply CLAHE to the lightness."""
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB)
    lab[..., 0] = cv2.createCLAHE(2.0, (8, 8)).apply(lab[..., 0])
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


def dehazed(pixels: Pixels) -> Pixels:
    """Apply the dark channel prior (He et al. 2009), with a blur in place of its matting."""
    patch = np.ones((15, 15), np.uint8)
    dark = cv2.erode(pixels.min(2), patch)
    air = pixels[dark >= np.percentile(dark, 99.9)].mean(0)
    passed = 1 - 0.8 * cv2.blur(cv2.erode((pixels / air).min(2), patch), (41, 41))
    return ((pixels - air) / passed.clip(0.3)[..., None] + air).clip(0, 255).astype(np.uint8)


def main(model: Path) -> None:
    dataset = load_dataset(RUNS / "SeaShips" / "data.yaml")
    samples = [sample for sample in dataset.splits["test"] if day_of(sample) == HAZY_DAY]
    detector = scoring_detector(DetectorOptions(model))
    for change in np.asarray, stretched, equalised, dehazed:
        found = [detector(change(read_image(sample.path))) for sample in samples]
        print(change.__name__, figures(score(samples, found, dataset.classes)), sep=" | ")


if __name__ == "__main__":
    cyclopts.run(main)
