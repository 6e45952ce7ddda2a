"""Which weights are trained, by what, and at what rate at each point of a run."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from hullsight.core.errors import InputError
from hullsight.models.head import CLASS_ROWS
from hullsight.models.network import Network
from hullsight.training.muon import Muon
from hullsight.training.recipe import DEFAULT_RATES, Recipe

FINAL_RATE = 0.01
WARMUP_MOMENTUM, WARMUP_BIAS_RATE = 0.8, 0.1


def freeze_backbone(network: Network, stride: int) -> list[nn.Module]:
    """Fix the layers that work at `stride` or finer, and return them."""
    side, frozen = 64, []

    def note(layer: nn.Module, _: object, output: Tensor) -> None:
        if output.shape[-1] * stride >= side and output.ndim == 4:
            frozen.append(layer.requires_grad_(False))

    kinds = nn.Conv2d | nn.BatchNorm2d
    layers = [layer for layer in network.backbone.modules() if isinstance(layer, kinds)]
    hooks = [layer.register_forward_hook(note) for layer in layers]
    network.backbone.eval()(next(network.parameters()).new_zeros(1, 3, side, side))
    for hook in hooks:
        hook.remove()
    return frozen


class Optimisers:
    def __init__(self, network: Network, recipe: Recipe, pictures_per_update: int) -> None:
        self.recipe = recipe
        self.peak_rate = recipe.learning_rate or (0.01 if recipe.optimiser == "sgd" else 0.003)
        # YOLO11 starts its biases at a high rate. YOLOv13 does not.
        self.bias_boost = recipe.optimiser == "sgd" and network.architecture.base != "yolov13"
        decay = recipe.weight_decay
        if recipe.optimiser == "sgd":
            decay *= pictures_per_update / recipe.nominal_batch

        grouped = defaultdict(list)
        for name, share in _shares(network, recipe).items():
            if (weight := network.get_parameter(name)).requires_grad:
                grouped[_role(name, weight), share].append(weight)
        groups: list[dict[str, Any]] = [
            {"params": weights, "role": role, "share": share, "weight_decay": decay}
            | ({"weight_decay": 0} if role in ("bias", "gain") else {})
            for (role, share), weights in grouped.items()
        ]

        self.all: list[torch.optim.Optimizer] = []
        if recipe.optimiser == "sgd":
            nesterov = recipe.momentum > 0
            self.all.append(torch.optim.SGD(groups, momentum=recipe.momentum, nesterov=nesterov))
            return
        if recipe.optimiser == "muon":
            self.all.append(
                Muon([g for g in groups if g["role"] == "hidden"], recipe.momentum, decay)
            )
            groups = [group for group in groups if group["role"] != "hidden"]
        self.all.append(torch.optim.AdamW(groups, betas=(recipe.momentum, 0.99), fused=True))

    def schedule(self, progress: float, warmth: float) -> float:
        """Set and return the rate. Both the run's progress and its warm-up's go from 0 to 1."""
        fall = progress if self.recipe.decay == "linear" else (1 - math.cos(math.pi * progress)) / 2
        rate = self.peak_rate * (1 - (1 - FINAL_RATE) * fall)
        for group in (group for optimiser in self.all for group in optimiser.param_groups):
            start = WARMUP_BIAS_RATE if self.bias_boost and group["role"] == "bias" else 0
            group["lr"] = group["share"] * (start + (rate - start) * warmth)
            if self.recipe.optimiser == "sgd":
                cold = min(WARMUP_MOMENTUM, self.recipe.momentum)
                group["momentum"] = cold + (self.recipe.momentum - cold) * warmth
        return rate * warmth

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}/{index}/{name}": value
            for number, optimiser in enumerate(self.all)
            for index, values in optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states: list[dict[str, Any]] = [
            optimiser.state_dict() | {"state": {}} for optimiser in self.all
        ]
        weights = [[w for group in each.param_groups for w in group["params"]] for each in self.all]
        for key, value in tensors.items():
            number, index, name = key.split("/")
            weight = weights[int(number)][int(index)]
            # Fused AdamW takes the state to lie in memory as the weight does.
            value = value if name == "step" else torch.empty_like(weight).copy_(value)
            states[int(number)]["state"].setdefault(int(index), {})[name] = value
        for optimiser, state in zip(self.all, states, strict=True):
            optimiser.load_state_dict(state)


def _shares(network: Network, recipe: Recipe) -> dict[str, float]:
    """Give each weight's share of the rate. Where it is in several groups, they multiply."""
    names = [name for name, _ in network.named_parameters()]
    backbone_share = recipe.backbone_rate or 1
    shares = {name: backbone_share if name.startswith("backbone.") else 1 for name in names}
    for group, share in (recipe.rates or {}).items():
        members = [name for name in names if f".{group}." in f".{name}."]
        if not members and group not in DEFAULT_RATES:
            raise InputError(
                f"No weight of this model has '{group}' in its name, so it can have no rate. Give "
                f"whole parts of names such as {names[-1]}."
            )
        shares |= {name: shares[name] * share for name in members}
    return shares


def _role(name: str, weight: Tensor) -> str:
    """Sort a weight by how it learns. Muon suits hidden matrices, not depthwise or output ones."""
    if name.endswith("bias"):
        return "bias"
    if weight.ndim < 2 or name == "head.prototypes":
        return "gain"
    is_output = CLASS_ROWS.search(name) or any(
        p in name for p in (".offsets.", ".scope.", ".sides.")
    )
    return "outer" if is_output or min(weight.shape[:2]) < 8 else "hidden"
