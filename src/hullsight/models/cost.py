"""The size of a network, and the arithmetic it does."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from hullsight.core.architecture import Architecture
from hullsight.models.network import Network


@dataclass(frozen=True)
class Cost:
    parameters: int
    gflops: float
    """Twice the multiply-accumulates of the convolutions and linear layers, in billions."""


def cost_of(architecture: Architecture, classes: int) -> Cost:
    """At 640x640, before folding."""
    with torch.device("meta"):
        return measure(Network(architecture, classes).eval(), torch.empty(1, 3, 640, 640))


def measure(network: nn.Module, images: Tensor) -> Cost:
    products = []

    def count(layer: nn.Conv2d | nn.Linear, _: object, output: Tensor) -> None:
        products.append(output.numel() * layer.weight[0].numel())

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]
    hooks = [layer.register_forward_hook(count) for layer in layers]
    with torch.no_grad():
        network(images)
    for hook in hooks:
        hook.remove()
    return Cost(sum(weight.numel() for weight in network.parameters()), 2 * sum(products) / 1e9)
