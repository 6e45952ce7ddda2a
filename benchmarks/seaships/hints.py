"""Draws a pupil's feature maps towards a teacher's, as FitNets do (Romero et al. 2015).

A box teaches ten anchors and a hint teaches all of them, so random weights learn much sooner.
"""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from hullsight.models.network import Network

MEMORY = 0.9
RIDGE = 0.01


class Hint:
    """One map's lesson: a linear map of the pupil's channels should give the teacher's."""

    def __init__(self) -> None:
        self.taught = torch.empty(0)
        self._moments: list[Tensor] = []

    def added_to(self, gradient: Tensor, own: Tensor, strength: float) -> Tensor:
        """Add the lesson's gradient, scaled to `strength` times the length of the one given."""
        pupil, teacher = _standard_rows(own), _standard_rows(self.taught)
        latest = [pupil.T @ pupil / len(pupil), pupil.T @ teacher / len(pupil)]
        earlier = self._moments or latest
        self._moments = [new.lerp(old, MEMORY) for new, old in zip(latest, earlier, strict=True)]
        gram, cross = self._moments
        # Least squares gives the best map at once, so it needs no optimiser and no checkpoint.
        best = torch.linalg.solve(gram + RIDGE * torch.eye(len(gram)), cross)
        pull = (pupil @ best - teacher) @ best.T
        pull *= strength * gradient.float().norm() / pull.norm().clamp(min=1e-12)
        return gradient + pull.to(gradient).view_as(own.movedim(1, -1)).movedim(-1, 1)


def _standard_rows(features: Tensor) -> Tensor:
    """A row for each place, with each channel's mean taken off and a mean variance of 1."""
    rows = features.movedim(1, -1).flatten(0, 2).float()
    rows = rows - rows.mean(0)
    return rows / (rows.norm() / rows.numel() ** 0.5)


def give_hints(pupil: Network, teacher: Network, strength: Callable[[], float]) -> None:
    """Hint at what the backbone gives and at what the head gets, in every backward pass."""
    hints = [Hint() for _ in range(2 * len(pupil.architecture.strides))]

    def learn(hint: Hint, features: Tensor) -> None:
        if features.requires_grad and strength() > 0:
            own = features.detach()
            features.register_hook(partial(hint.added_to, own=own, strength=strength()))

    def teach(hint: Hint, features: Tensor) -> None:
        hint.taught = features

    _watch(pupil, hints, learn)
    _watch(teacher, hints, teach)


def _watch(network: Network, hints: Sequence[Hint], see: Callable[[Hint, Tensor], None]) -> None:
    def show(own: Sequence[Hint], pyramid: Sequence[Tensor]) -> None:
        for hint, features in zip(own, pyramid, strict=True):
            see(hint, features)

    def after_backbone(_: nn.Module, __: object, pyramid: Sequence[Tensor]) -> None:
        show(hints[::2], pyramid)

    network.backbone.register_forward_hook(after_backbone)
    network.head.register_forward_pre_hook(lambda _, given: show(hints[1::2], given[0]))
