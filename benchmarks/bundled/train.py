"""Train the bundled model. Run it again after an interruption, and it goes on.

    python -m benchmarks.bundled.train --epochs 30 --final-epochs 8

The first stage leaves two cameras and one photo set out, to be judged on. The second goes on from
it with everything. Each epoch is 1,600 samples.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cyclopts
import numpy as np
from torch import Tensor

from benchmarks.bundled.sources import CREDITS, Sources
from benchmarks.peers import DATA
from hullsight.core import boxes as geometry
from hullsight.core.architecture import preset
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.media.letterbox import resize
from hullsight.training.augment import augment
from hullsight.training.checkpoint import Checkpoint
from hullsight.training.feed import Feed
from hullsight.training.layout import Labelled, View
from hullsight.training.loader import PictureCache
from hullsight.training.recipe import Recipe
from hullsight.training.session import Session
from hullsight.training.start import Donor
from hullsight.training.targets import Targets, labelled_boxes
from hullsight.training.team import Team, joined

STEPS = 100
SMALL_CANVAS, LARGE_CANVAS = (256, 160), (608, 384)
LARGE_EVERY = 16
"""One batch in this many is large, or ships that fill a frame would never be seen whole."""


@dataclass(frozen=True)
class Stream:
    """A share of every batch, at a long side drawn from one of two ranges."""

    samples: Sequence[Sample]
    small_share: float
    small_sides: tuple[int, int]
    large_share: float
    large_sides: tuple[int, int]


class MixedFeed(Feed):
    """Every batch mixes cameras and photos at many scales, so batch norm sees them as one."""

    def __init__(self, sources: Sources, recipe: Recipe, team: Team) -> None:
        super().__init__(sources.photos, 640, recipe, team)
        self.streams = [
            Stream(sources.cameras, 0.40, (640, 2200), 0.15, (640, 1920)),
            Stream(sources.port, 0.13, (560, 1500), 0.05, (640, 1280)),
            Stream(sources.photos, 0.40, (80, 320), 0.75, (380, 680)),
            Stream(sources.scenes, 0.07, (400, 900), 0.05, (600, 960)),
        ]
        self.caches: dict[Sample, PictureCache] = {}

    def __len__(self) -> int:
        return STEPS

    def epoch(self, number: int, progress: Callable[[], float]) -> Iterator[tuple[Tensor, Targets]]:
        rng = np.random.default_rng([self.recipe.seed, number])
        for step in range(STEPS):
            large = step % LARGE_EVERY == LARGE_EVERY // 2
            view = View(LARGE_CANVAS if large else SMALL_CANVAS, 1, windowed=True)
            pictures = [self._draw(large, view, rng) for _ in range(self.batch)]
            yield augment(pictures, view, self.recipe, large, rng, self.team.device)

    def _draw(self, large: bool, view: View, rng: np.random.Generator) -> Labelled:
        shares = [stream.large_share if large else stream.small_share for stream in self.streams]
        picture = self._part(self.streams[rng.choice(len(shares), p=shares)], large, view, rng)
        if (picture.shape < view.canvas).all():
            picture = _pasted(picture, self._part(self.streams[0], large, view, rng), rng)
        return picture

    def _part(self, stream: Stream, large: bool, view: View, rng: np.random.Generator) -> Labelled:
        sample = stream.samples[rng.integers(len(stream.samples))]
        side = max(sample.width, sample.height)
        sides = stream.large_sides if large else stream.small_sides
        scale = np.exp(rng.uniform(*np.log(sides))) / side

        pixels = self.caches.setdefault(sample, PictureCache(side))(sample)
        reach = np.divide(view.canvas, scale * (1 - self.recipe.zoom))
        part = Labelled(pixels, labelled_boxes(sample, side)).part(reach, rng)
        shape = np.maximum(part.shape * scale, 1).round().astype(int)
        rows = part.rows * np.append(np.tile(shape / part.shape, 2), 1)
        return Labelled(resize(part.pixels, *shape.tolist()), rows)


def _pasted(photo: Labelled, ground: Labelled, rng: np.random.Generator) -> Labelled:
    """A small photo on a camera's view, which teaches more than grey around it would."""
    if (photo.shape > ground.shape).any():
        return photo
    left, top = corner = rng.integers(ground.shape - photo.shape + 1)
    right, bottom = (corner + photo.shape).astype(int)
    pixels = ground.pixels.copy()
    pixels[top:bottom, left:right] = photo.pixels
    covered = geometry.intersections(ground.rows[:, :4], np.array([[left, top, right, bottom]]))
    visible = ground.rows[covered[:, 0] < geometry.areas(ground.rows[:, :4]) / 2]
    return Labelled(pixels, np.vstack([visible, photo.rows + np.array([left, top, left, top, 0])]))


def train_stage(sources: Sources, recipe: Recipe, out: Path, donor: Path | None) -> Path:
    # The loop wants something to validate. Scores come from benchmarks.bundled.score instead.
    dataset = Dataset(DATA, ("vessel",), {"train": sources.photos, "val": sources.scenes[:8]})
    with joined("auto") as team:
        session = Session(dataset, out, team, time.monotonic())
        if (last := out / "last.safetensors").exists():
            loop = session.resume(Checkpoint.read(last))
        else:
            loop = session.begin("fast", preset("fast"), recipe, donor and Donor.read(donor), None)
        loop.feed = MixedFeed(sources, loop.state.recipe, team)
        loop.clock.steps_per_epoch, loop.clock.steps = STEPS, STEPS * len(loop.state.history)
        loop.card = replace(loop.card, training_data=CREDITS, notes=())
        loop.run()
    return last


def main(epochs: int = 30, final_epochs: int = 8, out: Path = Path("runs/bundled")) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    sources = Sources.read()
    recipe = Recipe(
        size="640", adaptive_canvas=False, mosaic=0.5, zoom=0.15, shift=0.05, backbone_rate=0.5
    )
    first = train_stage(sources, recipe.changed({"epochs": epochs}), out / "held-out", None)
    final = {"epochs": final_epochs, "learning_rate": 0.0015, "seed": 1}
    train_stage(sources.with_unseen(), recipe.changed(final), out / "final", first)


if __name__ == "__main__":
    cyclopts.run(main)
