"""The loop on its own, with a caller's batches, network and loss."""

from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pytest
import torch

from hullsight.core.architecture import preset
from hullsight.core.errors import InputError
from hullsight.models.network import Network
from hullsight.models.predictions import Predictions
from hullsight.training.data.targets import Targets
from hullsight.training.distributed import Distributed
from hullsight.training.learner import Learner
from hullsight.training.losses.detection import DetectionLoss
from hullsight.training.recipe import Recipe
from hullsight.training.trainer import BatchStream, Trainer

BATCH = torch.rand(2, 3, 64, 64), Targets.of([np.array([[8, 8, 40, 40, 0]])] * 2)


@dataclass(frozen=True)
class WithGuess(Predictions):
    guess: torch.Tensor


class Guessing(Network):
    def __init__(self):
        super().__init__(preset("yolo11n"), 1)
        self.guess = torch.nn.Parameter(torch.tensor(0.0))

    def forward(self, images):
        return WithGuess(**vars(super().forward(images)), guess=self.guess + 0)


class GuessingLoss(DetectionLoss):
    def forward(self, predictions, *others):
        return super().forward(predictions, *others) | {"guess": (predictions.guess - 1) ** 2}


def plain_trainer(network, **changes):
    loss = DetectionLoss(network.architecture, None, 0.5)
    recipe, stream = Recipe(steps=2, nominal_batch=2, **changes), BatchStream(repeat(BATCH), 2)
    return Trainer(network, stream, loss, recipe, Distributed(torch.device("cpu")))


def trainer_of(batches, steps):
    network = Guessing()
    loss = GuessingLoss(network.architecture, None, 0.5)
    recipe = Recipe(steps=steps, nominal_batch=2, optimiser="adamw")
    stream = BatchStream(batches, batch=2, epoch_steps=2)
    return Trainer(network, stream, loss, recipe, Distributed(torch.device("cpu")))


def test_an_extra_head_learns_from_an_extra_term_for_the_given_steps():
    trainer = trainer_of(repeat(BATCH), steps=5)
    epochs = list(trainer.epochs())
    assert ([epoch.epoch for epoch in epochs], trainer.learner.updates) == ([1, 2, 3], 5)
    assert epochs[-1].learning_rate == pytest.approx(0.003 * (1 - 0.99 * 4 / 5))
    assert epochs[-1].train_losses["guess"] < epochs[0].train_losses["guess"]
    assert trainer.learner.ema.guess > 0


def test_training_ends_with_its_batches():
    trainer = trainer_of([BATCH] * 3, steps=100)
    assert (len(list(trainer.epochs())), trainer.steps) == (2, 3)


def test_a_diverged_network_with_offsets_ends_in_an_error_and_not_a_crash():
    network = Network(preset("ak-dsam-yolov13"), 1)
    for weight in network.parameters():
        torch.nn.init.constant_(weight, torch.nan)
    with pytest.raises(InputError, match="stopped being a number"):
        list(plain_trainer(network).epochs())


def test_in_bfloat16_on_a_cpu_depthwise_layers_keep_their_exact_weights():
    learner = plain_trainer(Network(preset("yolov13n"), 1), bfloat16=True).learner
    depthwise = learner.network.backbone.to_p4[0].depthwise
    with torch.no_grad(), learner.autocast():
        depthwise.weight.zero_()[..., 1, :2] = torch.tensor([1 + 2**-12, -1])
        # The first weight would round to 1 in bfloat16, which leaves nothing.
        assert depthwise(torch.ones(1, 128, 4, 4))[0, 0, 1, 1] == 2**-12


def test_each_levels_share_of_the_ships_is_recorded():
    tiny = BATCH[0], Targets.of([np.array([[2, 2, 6, 6, 0]])] * 2)
    first, second = trainer_of([BATCH] * 2 + [tiny] * 2, steps=4).epochs()
    assert list(first.level_shares) == ["8", "16", "32"]
    assert sum(first.level_shares.values()) == pytest.approx(1)
    # Widened to 16 px, the tiny box holds no centre of a 32 px cell.
    assert second.level_shares["32"] == 0 and second.level_shares["8"] > 0


def test_fresh_statistics_are_those_of_the_given_batches_but_frozen_ones_stay():
    network = Network(preset("yolo11n"), 1)
    loss, cpu = DetectionLoss(network.architecture, None, 0.5), Distributed(torch.device("cpu"))
    learner = Learner(network, loss, Recipe(freeze=2), 2, cpu)
    frozen, free = learner.ema.backbone.to_p3[:2]
    images = torch.rand(3, 2, 3, 64, 64) * torch.tensor([1, 5, 20]).view(3, 1, 1, 1, 1)
    learner.refresh_norms((each, None) for each in images)
    maps = [free.conv(frozen(each)) for each in images]
    torch.testing.assert_close(free.norm.running_mean, torch.cat(maps).mean((0, 2, 3)))
    torch.testing.assert_close(free.norm.running_var, sum(x.var((0, 2, 3)) for x in maps) / 3)
    assert not frozen.norm.running_mean.any() and not free.norm.training
