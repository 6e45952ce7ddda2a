"""Muon (Jordan et al. 2024): momentum, made orthogonal, so that weak directions learn too.

PyTorch's own takes no convolution kernels, and works in bfloat16, which most CPUs emulate.
"""

from collections import defaultdict

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ADAM_STEP_RMS = 0.2
"""Steps are scaled to the size of AdamW's, so that the two can share a learning rate."""


def orthogonalised(matrices: Tensor) -> Tensor:
    """[N, rows, columns] with every singular value moved close to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    # Iterating on the small Gram matrix spares most products with the wide one.
    gram = matrices @ matrices.mT
    identity = torch.eye(gram.shape[1], device=gram.device)
    a, b, c = NEWTON_SCHULZ
    total = None
    for remaining in reversed(range(5)):
        factor = torch.baddbmm(gram, gram, gram, beta=b, alpha=c).add_(identity, alpha=a)
        total = factor if total is None else factor @ total
        if remaining:
            gram = factor @ gram @ factor
    assert total is not None
    return total @ matrices


class Muon(torch.optim.Optimizer):
    def __init__(self, params: ParamsT, momentum: float, weight_decay: float) -> None:
        super().__init__(params, {"lr": 0.0, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self._update(weights, group["lr"], group["momentum"], group["weight_decay"])

    def _update(self, weights: list[Tensor], rate: float, momentum: float, decay: float) -> None:
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["velocity"] = torch.zeros_like(weight)
        velocities = [self.state[weight]["velocity"] for weight in weights]
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        torch._foreach_lerp_(velocities, gradients, 1 - momentum)
        nesterov = torch._foreach_lerp(gradients, velocities, momentum)
        # With channels last, as the kernels lie in memory.
        ahead = torch.stack([direction.movedim(1, -1) for direction in nesterov])
        matrices = ahead.flatten(2)
        steps = orthogonalised(matrices).reshape(ahead.shape).movedim(-1, 2).unbind()
        torch._foreach_mul_(weights, 1 - rate * decay)
        torch._foreach_add_(
            weights, steps, alpha=-rate * ADAM_STEP_RMS * max(matrices.shape[1:]) ** 0.5
        )
