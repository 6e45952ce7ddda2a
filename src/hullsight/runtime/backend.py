"""What runs a network."""

from typing import Protocol

from hullsight.core.arrays import Floats, Pixels
from hullsight.core.card import ModelCard


class Backend(Protocol):
    @property
    def card(self) -> ModelCard: ...

    def __call__(self, images: Pixels) -> tuple[Floats, Floats]:
        """From uint8 RGB [N, H, W, 3] to xyxy boxes [N, A, 4] and probabilities [N, A, K]."""
        ...
