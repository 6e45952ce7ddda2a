"""Turns views of a vessel into a vector that lies near those of vessels like it.

It has a network of its own, so examples mean the same whichever model detects.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hullsight.core.arrays import Floats, Pixels
from hullsight.inference.backends.engines import OnnxRuntimeEngine
from hullsight.inference.model_files import BUNDLED
from hullsight.media.letterbox import resize

EMBEDDER = BUNDLED.with_name("embedder.onnx")
INPUT_SHAPE = 192, 64


class Embedder:
    """Any thread may call it."""

    def __init__(self, path: Path = EMBEDDER) -> None:
        self._engine = OnnxRuntimeEngine(path, threads=1, device="cpu")

    def __call__(self, view: Pixels) -> Floats:
        """A unit vector, which is the same whichever way the vessel heads."""
        squeezed = resize(view, *INPUT_SHAPE)
        [both_ways] = self._engine(np.stack([squeezed, squeezed[:, ::-1]]))
        return mean_direction(list(unit(both_ways)))


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9))


def mean_direction(vectors: Sequence[Floats]) -> Floats:
    return unit(np.mean(vectors, axis=0))
