"""Train the bundled model. Run it again after an interruption, and it goes on.

    python -m benchmarks.bundled.train

Three stages: cheap small windows; whole frames; and whole frames again with the two cameras and the
photo set that the first two leave out to be judged on. An epoch is 100 batches.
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


@dataclass(frozen=True)
class Stream:
    """A share of a batch from one field of `Sources`, scaled to a long side within `sides`."""

    source: str
    share: float
    sides: tuple[int, int]


@dataclass(frozen=True)
class Mix:
    """A kind of batch. Each mixes cameras and photos, so that batch norm sees them as one."""

    canvas: tuple[int, int]
    mosaic: bool
    streams: tuple[Stream, ...]


WINDOWS = Mix(
    (256, 160),
    True,
    (
        Stream("cameras", 0.40, (640, 2200)),
        Stream("port", 0.13, (560, 1500)),
        Stream("photos", 0.40, (80, 320)),
        Stream("scenes", 0.07, (400, 900)),
    ),
)
LARGE_SHIPS = Mix(
    (608, 384),
    False,
    (
        Stream("cameras", 0.15, (640, 1920)),
        Stream("port", 0.05, (640, 1280)),
        Stream("photos", 0.75, (380, 680)),
        Stream("scenes", 0.05, (600, 960)),
    ),
)
FRAMES = Mix(
    (640, 384),
    False,
    (
        Stream("cameras", 0.36, (640, 1920)),
        Stream("port", 0.08, (640, 1280)),
        Stream("photos", 0.48, (280, 760)),
        Stream("scenes", 0.08, (600, 800)),
    ),
)


class MixedFeed(Feed):
    def __init__(self, sources: Sources, cycle: Sequence[Mix], recipe: Recipe, team: Team) -> None:
        super().__init__(sources.photos, 640, recipe, team)
        self.sources, self.cycle = sources, cycle
        self.caches: dict[Sample, PictureCache] = {}

    def __len__(self) -> int:
        return STEPS

    def epoch(self, number: int, progress: Callable[[], float]) -> Iterator[tuple[Tensor, Targets]]:
        rng = np.random.default_rng([self.recipe.seed, number])
        for step in range(STEPS):
            mix = self.cycle[step % len(self.cycle)]
            pictures = [self._draw(mix, rng) for _ in range(self.batch)]
            view = View(mix.canvas, 1, windowed=True)
            yield augment(pictures, view, self.recipe, not mix.mosaic, rng, self.team.device)

    def _draw(self, mix: Mix, rng: np.random.Generator) -> Labelled:
        chosen = rng.choice(len(mix.streams), p=[stream.share for stream in mix.streams])
        picture = self._part(mix.streams[chosen], mix.canvas, rng)
        if (picture.shape < mix.canvas).all():
            picture = _pasted(picture, self._part(mix.streams[0], mix.canvas, rng), rng)
        return picture

    def _part(self, stream: Stream, canvas: tuple[int, int], rng: np.random.Generator) -> Labelled:
        samples = getattr(self.sources, stream.source)
        sample = samples[rng.integers(len(samples))]
        side = max(sample.width, sample.height)
        scale = np.exp(rng.uniform(*np.log(stream.sides))) / side

        pixels = self.caches.setdefault(sample, PictureCache(side))(sample)
        reach = np.divide(canvas, scale * (1 - self.recipe.zoom))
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


def train_stage(
    sources: Sources, cycle: Sequence[Mix], recipe: Recipe, out: Path, donor: Path | None
) -> Path:
    # The loop wants something to validate. Scores come from benchmarks.bundled.score instead.
    dataset = Dataset(DATA, ("vessel",), {"train": sources.photos, "val": sources.scenes[:8]})
    with joined("auto") as team:
        session = Session(dataset, out, team, time.monotonic())
        if (last := out / "last.safetensors").exists():
            loop = session.resume(Checkpoint.read(last))
        else:
            loop = session.begin("fast", preset("fast"), recipe, donor and Donor.read(donor), None)
        loop.feed = MixedFeed(sources, cycle, loop.state.recipe, team)
        loop.clock.steps_per_epoch, loop.clock.steps = STEPS, STEPS * len(loop.state.history)
        loop.card = replace(loop.card, training_data=CREDITS, notes=())
        loop.run()
    return last


def main(epochs: tuple[int, int, int] = (30, 3, 2), out: Path = Path("runs/bundled")) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    sources = Sources.read()
    recipe = Recipe(
        size="640", adaptive_canvas=False, mosaic=0.5, zoom=0.15, shift=0.05, backbone_rate=0.5
    )
    cycle = [WINDOWS] * 8 + [LARGE_SHIPS] + [WINDOWS] * 7
    last = train_stage(sources, cycle, recipe.changed({"epochs": epochs[0]}), out / "windows", None)
    recipe = recipe.changed({"epochs": epochs[1], "batch": 8, "nominal_batch": 8})
    recipe = recipe.changed({"learning_rate": 0.002, "seed": 1})
    last = train_stage(sources, [FRAMES], recipe, out / "held-out", last)
    recipe = recipe.changed({"epochs": epochs[2], "learning_rate": 0.0012, "seed": 2})
    train_stage(sources.with_unseen(), [FRAMES], recipe, out / "final", last)


if __name__ == "__main__":
    cyclopts.run(main)
