"""Running a network in PyTorch."""

from pathlib import Path

import torch

from hullsight.core.arrays import Floats, Pixels
from hullsight.core.card import ModelCard
from hullsight.models.devices import choose_device
from hullsight.models.folding import Predictor, fold
from hullsight.models.network import Network
from hullsight.models.weights import load_network


class TorchBackend:
    def __init__(self, network: Network, card: ModelCard, device: torch.device) -> None:
        self.card, self.device = card, device
        self.predictor = Predictor(fold(network)).to(device)

    @classmethod
    def open(cls, path: Path, device: str = "auto") -> "TorchBackend":
        return cls(*load_network(path), choose_device(device))

    @torch.inference_mode()
    def __call__(self, images: Pixels) -> tuple[Floats, Floats]:
        boxes, scores = self.predictor(torch.tensor(images, device=self.device))
        return boxes.cpu().numpy(), scores.cpu().numpy()
