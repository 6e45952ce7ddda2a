"""Takes one step of training, and holds all that the steps change."""

import math
from collections.abc import Iterable
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from hullsight.models.cuda_graphs import CudaGraphs, Runner
from hullsight.models.devices import keep_depthwise_in_float32, training_precision
from hullsight.models.network import Network
from hullsight.models.predictions import Predictions
from hullsight.models.weights import EXTRA
from hullsight.training.data.targets import Batch, Targets
from hullsight.training.distributed import Distributed
from hullsight.training.losses.detection import DetectionLoss
from hullsight.training.optimisers import Optimisers, freeze_backbone
from hullsight.training.recipe import Recipe

MAX_GRADIENT_NORM = 10
QUICK_NORM_UPDATES, QUICK_NORM_MOMENTUM = 60, 0.3
"""At their usual pace, batch norms still hold their starting values at the end of a short run."""


class Learner:
    def __init__(
        self,
        network: Network,
        loss: DetectionLoss,
        recipe: Recipe,
        batch: int,
        distributed: Distributed,
        teacher: Network | None = None,
        compiled: bool = False,
    ) -> None:
        """`batch` counts the pictures of all processes."""
        self.distributed, self.device, self.batch = distributed, distributed.device, batch
        self.network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.ema: Network = deepcopy(network).eval().requires_grad_(False)
        """The running average of the weights, which is what gets validated and kept."""
        self.teacher = teacher and teacher.to(self.device)
        self.loss = loss.to(self.device)
        self.accumulation = max(round(recipe.nominal_batch / batch), 1)
        self.updates = 0

        frozen = freeze_backbone(network, recipe.freeze) if recipe.freeze else []
        network.train()
        if recipe.keep:  # The statistics of one camera suit no other.
            frozen += (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d))
        for layer in frozen:
            layer.eval()
        self.optimisers = Optimisers(network, recipe, batch * self.accumulation)
        self.precision = training_precision(self.device, bool(recipe.bfloat16))
        if self.device.type == "cpu" and recipe.bfloat16:
            keep_depthwise_in_float32(network)
        self.scaler = torch.GradScaler(self.device.type, enabled=self.precision == torch.float16)
        self._ddp = DistributedDataParallel(network) if distributed.size > 1 else None
        module = self._ddp or network
        self._run = cast(nn.Module, torch.compile(module)) if compiled else module
        self._graphs = CudaGraphs(self.device) if self._run is network else None
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        norms = (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d))
        self._usual_momenta = {norm: norm.momentum for norm in norms}
        self._values, self._ema_values = (
            [value for value in each.state_dict().values() if value.is_floating_point()]
            for each in (network, self.ema)
        )
        self._mixed_in: tuple[list[Tensor], list[Tensor]] | None = None

    def mix_in(self, others: dict[str, Tensor], shares: dict[str, Tensor]) -> None:
        """Make the average that of a mix, in which each of `others` has its share."""
        names = [k for k, v in self.network.state_dict().items() if v.is_floating_point()]
        self._mixed_in = (
            [others[name].to(self.device) for name in names],
            [shares[name].to(self.device) for name in names],
        )

    def autocast(self) -> torch.autocast:
        mixed = self.precision != torch.float32
        return torch.autocast(self.device.type, self.precision if mixed else None, mixed)

    def backward(self, images: Tensor, targets: Targets, last: bool = True) -> dict[str, Tensor]:
        """Add a batch's gradients, and return its losses. `last` before an update shares them."""
        settled = self.updates >= QUICK_NORM_UPDATES
        for norm, usual in self._usual_momenta.items():
            norm.momentum = usual if settled else QUICK_NORM_MOMENTUM
        with nullcontext() if last or self._ddp is None else self._ddp.no_sync():
            # The loss has as many rows as there are boxes, so it stays out of the recordings.
            run = self._graphs.runner(images.shape) if settled and self._graphs else Runner()
            predictions, learned, teacher_output = run(self._forward, images)
            shape = images.shape[2:]
            terms = self.loss(predictions, targets, shape, self.distributed, teacher_output)
            total = self.scaler.scale(self.batch * torch.stack([*terms.values()]).sum())
            run(self._backward, *torch.autograd.grad(total, learned, materialize_grads=True))
        return {name: value.detach() for name, value in terms.items()}

    def _forward(self, images: Tensor) -> tuple[Predictions, list[Tensor], Predictions | None]:
        """Predictions that are cut off from the network, those to be learned, and the teacher's."""
        with self.autocast():
            predictions = self._run(images)
            teacher_output = None if self.teacher is None else self.teacher(images)
        parts = vars(predictions).items()
        outputs = {name: part for name, part in parts if part is not None and part.requires_grad}
        self._outputs = list(outputs.values())
        cut = {name: part.detach().requires_grad_() for name, part in outputs.items()}
        return replace(predictions, **cut), list(cut.values()), teacher_output

    def _backward(self, *gradients: Tensor) -> None:
        torch.autograd.backward(self._outputs, gradients)
        self._outputs = []

    def update(self) -> None:
        for optimiser in self.optimisers.all:
            self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self._weights, MAX_GRADIENT_NORM)
        for optimiser in self.optimisers.all:
            self.scaler.step(optimiser)
        self.scaler.update()
        # In place, since recordings add to them where they lie.
        torch._foreach_zero_([weight.grad for weight in self._weights if weight.grad is not None])
        self.updates += 1
        decay = 0.9999 * (1 - math.exp(-self.updates / 2000))
        mix = self._mixed_in
        values = torch._foreach_lerp(self._values, *mix) if mix else self._values
        torch._foreach_lerp_(self._ema_values, list(values), 1 - decay)

    @torch.no_grad()
    def refresh_norms(self, batches: Iterable[Batch]) -> None:
        """Measure the average's batch-norm statistics afresh, but for those that are frozen.

        Averaged statistics belong to other weights, and early in a run to smaller canvases.
        """
        pairs = zip(self.ema.modules(), self.network.modules(), strict=True)
        norms = [norm for norm, own in pairs if isinstance(norm, nn.BatchNorm2d) and own.training]
        for count, (images, _) in enumerate(batches, start=1):
            for norm in norms:
                norm.train().momentum = 1 / count
            with self.autocast():
                self.ema(images)
        self.ema.eval()
        for statistic in (each for norm in norms for each in norm.buffers() if each.ndim):
            statistic.copy_(self.distributed.total(statistic) / self.distributed.size)

    def state(self) -> dict[str, Tensor]:
        """Collect every tensor. The average keeps its own names, so that it opens as a model."""
        counters = {"updates": self.updates, **self.scaler.state_dict()}
        parts = {
            "network": self.network.state_dict(),
            "loss": self.loss.state_dict(),
            "optimisers": self.optimisers.state(),
            "counters": {name: torch.tensor(value) for name, value in counters.items()},
        }
        rest = {f"{EXTRA}{part}/{k}": v for part, own in parts.items() for k, v in own.items()}
        return self.ema.state_dict() | rest

    def restore(self, state: dict[str, Tensor]) -> None:
        """Take up all of an earlier `state` but the average, which the learner was built on."""

        def part(name: str) -> dict[str, Tensor]:
            prefix = f"{EXTRA}{name}/"
            return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

        self.network.load_state_dict(part("network"))
        self.loss.load_state_dict(part("loss"))
        self.optimisers.restore(part("optimisers"))
        counters = {name: value.item() for name, value in part("counters").items()}
        self.updates = int(counters.pop("updates"))
        if counters:
            self.scaler.load_state_dict(counters)
