"""Trains one of the papers' models, with `fast` as its teacher. It resumes.

python -m benchmarks.seaships.distil msc-yolo runs/seaships/teacher runs/seaships/msc-1 --minutes 35
"""

import logging
import time
from dataclasses import replace
from pathlib import Path

import cyclopts

from benchmarks.seaships.hints import give_hints
from benchmarks.seaships.sets import RUNS
from hullsight.datasets.read.load import load_dataset
from hullsight.models.devices import tuned_for
from hullsight.training.checkpoint import Checkpoint
from hullsight.training.distributed import joined
from hullsight.training.first_checkpoint import first_checkpoint
from hullsight.training.recipe import Recipe
from hullsight.training.run import ActiveRun
from hullsight.training.start import Start

RECIPE = Recipe(
    size="448",
    learning_rate=0.004,
    class_gain=1,
    backbone_rate=1,
    freeze=0,
    mosaic=0,
    plain_share=0.1,
    zoom=0.25,
    saturation=0.3,
    brightness=0.25,
    balance=0.5,
)


def main(
    model: str,
    teacher: Path,
    out: Path,
    minutes: float,
    init: Path | None = None,
    start_scale: float = 0.6,
    seed: int = 0,
    bfloat16: bool = False,
) -> None:
    """Start from random weights or from `init`, on pictures at `start_scale` of their size."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    started = time.monotonic()
    dataset = load_dataset(RUNS / "SeaShips" / "data.yaml")
    out.mkdir(exist_ok=True)
    with joined("auto") as distributed, tuned_for(distributed.device):
        if (out / "last.safetensors").exists():
            checkpoint = Checkpoint.read(out)
        else:
            start = Start.chosen(model, {}, init)
            recipe = RECIPE.changed({"minutes": minutes, "seed": seed, "bfloat16": bfloat16})
            checkpoint = first_checkpoint(dataset, out, start, recipe, teacher / "last.safetensors")
        run = ActiveRun(dataset, checkpoint, distributed)
        run.loader.framing = replace(run.loader.framing, start_scale=start_scale)
        trainer, learner = run.trainer, run.trainer.learner
        assert learner.teacher is not None
        give_hints(learner.network, learner.teacher, strength=lambda: 1 - trainer.progress)
        run.train(started, callbacks=())


if __name__ == "__main__":
    cyclopts.run(main)
