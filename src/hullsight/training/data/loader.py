"""Turns samples into augmented batches, decoding pictures ahead in threads."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np
import torch
from numpy.random import Generator

from hullsight.core.arrays import Pixels
from hullsight.core.detections import Detections
from hullsight.core.size import STRIDE, Size, canvas_shape, fitted_shape
from hullsight.core.threads import ahead, usable_cores
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.inference.predictor import shape_of
from hullsight.media.effects import EFFECTS, apply_effect
from hullsight.media.images import Still
from hullsight.training.data.augment import augment
from hullsight.training.data.canvas import Framing, suitable_size
from hullsight.training.data.layout import Labelled, Viewport
from hullsight.training.data.pasting import Cutout, cut_out, paste
from hullsight.training.data.rehearsal import REHEARSAL_SHARE, rehearsed
from hullsight.training.data.targets import CROWD, Batch, labelled_boxes
from hullsight.training.distributed import Distributed
from hullsight.training.recipe import Recipe

CACHE_BYTES = 2 << 30
SORTED_BATCHES = 8
KEPT_CUTOUTS = 4096
"""Of this many pictures, since an outline takes longer than a step's share of training."""
DONORS = 6
"""Pictures in which a ship to paste is sought, since most have none with a clear outline."""
PASTED_LENGTHS = (0.2, 1.5)
SPARE_EPOCHS = 2**31
"""Numbers from here on seed batches that are not trained on."""

Item = TypeVar("Item")
Loaded = TypeVar("Loaded")


class PictureCache:
    """Pictures scaled to fit `size`. The first 2 GB are kept, and the rest are read each time."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self._kept: dict[Sample, Pixels] = {}
        self._bytes = 0

    def __call__(self, sample: Sample) -> Pixels:
        if (pixels := self._kept.get(sample)) is None:
            shape = fitted_shape(sample.width, sample.height, self.size)
            pixels = Still(sample.path).pixels(shape)
            if self._bytes < CACHE_BYTES:
                self._kept[sample] = pixels
                self._bytes += pixels.nbytes
        return pixels


def shuffled_batches(samples: Sequence[Sample], batch: int, rng: Generator) -> list[list[Sample]]:
    """Deal full batches of like-shaped pictures. The last one is filled with repeats."""
    order = np.resize(rng.permutation(len(samples)), math.ceil(len(samples) / batch) * batch)
    batches: list[list[Sample]] = []
    for start in range(0, len(order), SORTED_BATCHES * batch):
        run = [samples[index] for index in order[start : start + SORTED_BATCHES * batch]]
        run.sort(key=lambda sample: round(sample.width / sample.height, 1))
        batches += (run[first : first + batch] for first in range(0, len(run), batch))
    return [batches[index] for index in rng.permutation(len(batches))]


def balanced(samples: Sequence[Sample], power: float, rng: Generator) -> list[Sample]:
    """Draw as many again, each by the rarity of its rarest class, as LVIS does (Gupta et al.)."""
    classes = [set(sample.class_ids[~sample.crowd].tolist()) for sample in samples]
    pictures = Counter(each for own in classes for each in own)
    commonest = max(pictures.values())
    rarest = np.array([min(map(pictures.__getitem__, own), default=commonest) for own in classes])
    # Evenly spaced draws, so that a picture is repeated no more often than it must be.
    ends = np.cumsum(rarest ** -float(power))
    draws = (np.arange(len(samples)) + rng.random()) * ends[-1] / len(samples)
    return [samples[index] for index in np.searchsorted(ends, draws)]


def loaded_ahead(
    batches: Iterable[Sequence[Item]], load: Callable[[Item], Loaded], count: int = 3
) -> Iterator[list[Loaded]]:
    """Load `count` batches ahead, in threads: decoding releases the interpreter's lock."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        for futures in ahead(([pool.submit(load, item) for item in b] for b in batches), count):
            yield [future.result() for future in futures]


class TrainLoader:
    """Makes each epoch's batches from the seed and its number alone, so a run resumes exactly."""

    def __init__(
        self, samples: Sequence[Sample], size: Size, recipe: Recipe, distributed: Distributed
    ) -> None:
        self.samples, self.size, self.recipe, self.distributed = samples, size, recipe, distributed
        self.batch = -(-min(recipe.batch, len(samples)) // distributed.size) * distributed.size
        self.epoch_steps = -(-len(samples) // self.batch)
        self.framing = Framing.suited_to(samples, size) if recipe.adaptive_canvas else Framing()
        self.cache = PictureCache(size)
        self._cutouts = lru_cache(KEPT_CUTOUTS)(self._cut_out)

    def epoch(self, number: int, progress: Callable[[], float]) -> Iterator[Batch]:
        """Yield this process's share of each batch. `progress` is that of the run, from 0 to 1."""
        order = np.random.default_rng([self.recipe.seed, number])
        power = self.recipe.balance
        drawn = balanced(self.samples, power, order) if power else self.samples
        batches = shuffled_batches(drawn, self.batch, order)
        rng = np.random.default_rng([self.recipe.seed, number, 1 + self.distributed.rank])
        torch.manual_seed(rng.integers(2**63))  # For dropout.
        shares = [[(s, rng.integers(2**63)) for s in self.distributed.share(b)] for b in batches]
        for pictures in loaded_ahead(shares, self._load):
            growth = self._growth(progress())
            view = self._viewport(pictures, growth)
            if view.windowed:  # No more than a window can show goes to the device.
                reach = np.divide(view.canvas, view.scale * (1 - self.recipe.zoom))
                pictures = [picture.part(reach, rng) for picture in pictures]
            yield augment(pictures, view, self.recipe, growth >= 1, rng, self.distributed.device)

    def like_the_last(self) -> Iterator[Batch]:
        """Yield batches such as the run ends on, at full size, without end."""
        for number in itertools.count(SPARE_EPOCHS):
            yield from self.epoch(number, lambda: 0.999)

    def work_done(self, progress: float) -> float:
        """The share of the run's time that has passed, given that small pictures are quicker."""
        if self.recipe.minutes:
            return progress
        points = np.linspace(0, 1, 101)
        canvas = canvas_shape(self.samples[0].width, self.samples[0].height, self.size)
        work = np.cumsum([0, *(self.framing.area(*canvas, self._growth(at)) for at in points[1:])])
        return float(np.interp(progress, points, work / work[-1]))

    def _growth(self, progress: float) -> float:
        """The progress of the pictures' growth, which ends where the plain part begins."""
        busy_share = 1 - self.recipe.plain_share
        return progress / busy_share if busy_share else 1

    def _load(self, seeded: tuple[Sample, np.integer]) -> Labelled:
        sample, rng = seeded[0], np.random.default_rng(seeded[1])
        picture = self._labelled(sample)
        if self.recipe.keep and rng.random() < REHEARSAL_SHARE * self.recipe.keep:
            picture = rehearsed(picture, rng)
        elif self.recipe.paste:
            picture = self._with_pasted(picture, self.recipe.paste, rng)
        if rng.random() < self.recipe.weather:
            effect = rng.choice(list(EFFECTS)), rng.uniform(0.1, 0.9)
            picture = replace(picture, pixels=apply_effect(picture.pixels, *effect, rng))
        return picture

    def _with_pasted(self, picture: Labelled, tries: float, rng: Generator) -> Labelled:
        picture = replace(picture, pixels=picture.pixels.copy())
        for done in range(math.ceil(tries)):
            if rng.random() < tries - done:
                drawn = (self.samples[at] for at in rng.integers(len(self.samples), size=DONORS))
                if cutouts := next(filter(None, map(self._cutouts, drawn)), None):
                    cutout = cutouts[rng.integers(len(cutouts))]
                    picture = paste(picture, cutout, rng, PASTED_LENGTHS)
        return picture

    def _labelled(self, sample: Sample) -> Labelled:
        return Labelled(self.cache(sample), labelled_boxes(sample, self.size))

    def _cut_out(self, sample: Sample) -> list[Cutout]:
        picture = self._labelled(sample)
        ships = picture.rows[picture.rows[:, 4] != CROWD]
        return [each for row in ships if (each := cut_out(picture, row[:4], int(row[4])))]

    def _viewport(self, pictures: Sequence[Labelled], growth: float) -> Viewport:
        width, height = np.max([canvas_shape(*shape_of(p.pixels), self.size) for p in pictures], 0)
        scale, shown = self.framing.scale(growth), self.framing.shown(width, height, growth)
        # Two cells a side, so that batch norm has several values even from one picture.
        columns, rows = (max(round(side * scale / STRIDE), 2) for side in shown)
        return Viewport((columns * STRIDE, rows * STRIDE), scale, shown != (width, height))


def augmented_samples(dataset: Dataset, count: int) -> list[tuple[Pixels, Detections]]:
    """Up to `count` samples of the default recipe, each with its true boxes."""
    samples = dataset.splits.get("train") or next(iter(dataset.splits.values()))
    recipe = Recipe(batch=count).settled(starts_trained=True)
    loader = TrainLoader(samples, suitable_size(samples), recipe, Distributed(torch.device("cpu")))
    images, targets = next(loader.epoch(0, lambda: 0.7))
    shown = []
    for index, image in enumerate(images):
        own = targets[(targets.pictures == index) & (targets.class_ids != CROWD)]
        scores = torch.ones(len(own.xyxy)).numpy()
        boxes = Detections(own.xyxy.numpy(), scores, own.class_ids.numpy(), dataset.classes)
        shown.append(((image.permute(1, 2, 0) * 255).round().byte().contiguous().numpy(), boxes))
    return shown
