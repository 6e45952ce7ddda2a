"""Rebuild src/hullsight/weights/embedder.onnx, in about seven minutes on one core.

    python -m benchmarks.examples.train
    python -m benchmarks.examples.train --steps 0 --out untuned.onnx   # it learns no type

The bundled detector's backbone is tuned on crops, so that two views of one vessel, and vessels of
one type, lie close together. Its output is then whitened by how one vessel's views differ.
"""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import cyclopts
import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.bundled.conditions import degraded
from benchmarks.peers import DATA
from hullsight.core.arrays import Floats, Pixels
from hullsight.datasets.read.load import load_dataset
from hullsight.export.onnx_file import OPSET
from hullsight.inference.model_files import find_weights
from hullsight.media.images import read_image
from hullsight.media.letterbox import resize
from hullsight.models.network import normalised
from hullsight.models.weights import load_network
from hullsight.watch.examples.embedder import EMBEDDER, INPUT_SHAPE

LEARNED_DAYS = "0103|0104|0805|0818|0819"
"""Of SeaShips. Its other days, and all of `web-types`, are kept to score on."""
SHARES = {"seaships": 0.5, "pixabay-boats": 0.22, "ship-types": 0.16, "split-port": 0.12}
CREDIT = (
    "Tuned from Hullsight's bundled model, whose backbone began as timm's mobilenetv4_conv_small "
    f"(Apache-2.0), on {', '.join(SHARES)}. docs/bundled-model.md credits those sets."
)
BATCH, LEARNING_RATE, TEMPERATURE = 32, 1e-3, 0.1
MARGIN, LEAST_SIDE = 0.12, 24
WHITENED_ON, SHRINKAGE, STRETCH = 2400, 0.5, 0.25


@dataclass(frozen=True, eq=False)
class Vessel:
    pixels: Pixels
    """With a margin."""
    xyxy: Floats
    folder: str
    label: str


class Embedding(nn.Module):
    """From uint8 RGB [B, H, W, 3] to the backbone's two deepest maps, pooled and whitened."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = load_network(find_weights(None))[0].backbone.float()
        self.width = sum(self.backbone.widths[1:3])
        self.whiten = nn.Linear(self.width, self.width)

    def pooled(self, images: Tensor) -> Tensor:
        return torch.cat([each.mean((2, 3)) for each in self.backbone(images)[1:3]], 1)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.whiten(self.pooled(normalised(pixels)))


def vessels_of(folder: str) -> list[Vessel]:
    dataset, vessels = load_dataset(DATA / folder), []
    samples = dataset.splits["train"]
    if folder == "seaships":
        everything = (sample for split in dataset.splits.values() for sample in split)
        samples = [it for it in everything if re.match(LEARNED_DAYS, it.path.name)]
    for sample in samples:
        pixels = read_image(sample.path)
        for xyxy, class_id in zip(sample.xyxy, sample.class_ids, strict=True):
            sides = xyxy[2:] - xyxy[:2]
            if sides.max() >= LEAST_SIDE and sides.min() >= LEAST_SIDE / 3:
                left, top = (xyxy[:2] - MARGIN * sides).clip(0).astype(int)
                right, bottom = (xyxy[2:] + MARGIN * sides).astype(int) + 1
                crop, label = pixels[top:bottom, left:right].copy(), dataset.classes[class_id]
                vessels.append(Vessel(crop, xyxy - (left, top, left, top), folder, label))
    return vessels


def random_view(vessel: Vessel, rng: Generator) -> Pixels:
    """As a detector might box it: loosely, from afar, heading either way, or half in view."""
    sides = np.tile(vessel.xyxy[2:] - vessel.xyxy[:2], 2)
    xyxy = vessel.xyxy + sides * rng.uniform(-0.7, 1, 4) * MARGIN * (-1, -1, 1, 1)
    if rng.random() < 0.25:
        edge = rng.choice([0, 2])
        xyxy[edge] += (1 - edge) * sides[0] * rng.uniform(0, 0.4)
    left, top, right, bottom = xyxy.clip(0).round().astype(int)
    view = np.ascontiguousarray(vessel.pixels[top:bottom, left:right][:, :: rng.choice([-1, 1])])
    if rng.random() < 0.3 and (scale := rng.uniform(40, 130) / view.shape[1]) < 1:
        view = resize(view, *(max(round(side * scale), 8) for side in view.shape[1::-1]))
    return resize(view, *INPUT_SHAPE)


class Pairs:
    """Draws two views of each of some vessels. Rare types come up more than their share."""

    def __init__(self, rng: Generator) -> None:
        self.rng, self.vessels = rng, [it for folder in SHARES for it in vessels_of(folder)]
        names = [f"{it.folder}/{it.label}" for it in self.vessels]
        self.types, self.ids, counts = np.unique(names, return_inverse=True, return_counts=True)
        folders = np.array([name.partition("/")[0] for name in self.types])
        self.are_rivals = torch.from_numpy(folders[:, None] == folders)
        """Sets name one vessel differently, so a type competes only with its own set's."""
        self.odds = counts[self.ids] ** -0.5
        for folder, share in SHARES.items():
            own = folders[self.ids] == folder
            self.odds[own] *= share / self.odds[own].sum()

    def draw(self) -> tuple[Tensor, Tensor]:
        chosen = np.tile(self.rng.choice(len(self.ids), BATCH, replace=False, p=self.odds), 2)
        views = np.stack([random_view(self.vessels[index], self.rng) for index in chosen])
        images = degraded(normalised(torch.from_numpy(views)), self.rng)
        ids = torch.from_numpy(self.ids[chosen])
        return images.contiguous(memory_format=torch.channels_last), ids


def tune(network: Embedding, pairs: Pairs, steps: int) -> None:
    """Telling single vessels apart keeps the details that the types at hand do not need."""
    width = network.width
    norm, types = nn.BatchNorm1d(width, affine=False), nn.Linear(width, len(pairs.types), False)
    project = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 128))
    groups = [network.backbone.parameters(), [*types.parameters(), *project.parameters()]]
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], fused=True)
    rates = [LEARNING_RATE, 3 * LEARNING_RATE]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.1)
    network.train().to(memory_format=torch.channels_last)
    body = network.backbone.body
    for early in (body.conv_stem, body.bn1, body.blocks[:2]):  # They cost most, and see only edges.
        early.eval().requires_grad_(False)
    for step in range(steps):
        images, ids = pairs.draw()
        features = norm(network.pooled(images))
        odds = F.normalize(features) @ F.normalize(types.weight).T / TEMPERATURE
        type_loss = F.cross_entropy(odds.masked_fill(~pairs.are_rivals[ids], -1e4), ids)
        first, second = F.normalize(project(features)).chunk(2)
        pair_loss = F.cross_entropy(first @ second.T / TEMPERATURE, torch.arange(BATCH))
        optimiser.zero_grad()
        (type_loss + pair_loss).backward()
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            print(f"{step}: types {type_loss.item():.2f}, pairs {pair_loss.item():.2f}", flush=True)


@torch.no_grad()
def whiten(network: Embedding, pairs: Pairs) -> None:
    """Shrink the directions in which one vessel's views differ, and stretch those of vessels."""
    network.eval()
    drawn = [network.pooled(pairs.draw()[0]).chunk(2) for _ in range(WHITENED_ON // BATCH)]
    first, second = (torch.cat(each).double() for each in zip(*drawn, strict=True))
    deviations = first.std(0) + 1e-6
    variances, directions = torch.linalg.eigh(((first - second) / deviations).T.cov())
    weight = (directions / (variances + SHRINKAGE * variances.mean()).sqrt()).T / deviations
    weight = stretching((first - first.mean(0)) @ weight.T) @ weight
    network.whiten.weight.copy_(weight)
    network.whiten.bias.copy_(-weight @ first.mean(0))


def stretching(whitened: Tensor) -> Tensor:
    variances, directions = torch.linalg.eigh(whitened.T.cov())
    return (directions * variances.clamp(min=0) ** STRETCH).T


def export(network: Embedding, out: Path) -> None:
    example = torch.zeros(1, *INPUT_SHAPE[::-1], 3, dtype=torch.uint8)
    names = {"input_names": ["views"], "output_names": ["embeddings"]}
    axes = {"views": {0: "batch"}, "embeddings": {0: "batch"}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network, (example,), out, **names, dynamic_axes=axes, opset_version=OPSET, dynamo=False
        )
    model = onnx.load(out)
    onnx.helper.set_model_props(model, {"credit": CREDIT})
    onnx.save(model, out)


def main(steps: int = 1500, out: Path = EMBEDDER, seed: int = 0) -> None:
    torch.manual_seed(seed)
    network, pairs = Embedding(), Pairs(np.random.default_rng(seed))
    if steps:
        tune(network, pairs, steps)
    whiten(network, pairs)
    export(network, out)


if __name__ == "__main__":
    cyclopts.run(main)
