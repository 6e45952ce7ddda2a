"""Checking an exported file against the unfolded network."""

from pathlib import Path

import numpy as np
import torch

from hullsight.core.cores import usable_cores
from hullsight.core.errors import InputError
from hullsight.media.scene import harbour_picture
from hullsight.models.folding import Predictor
from hullsight.models.network import Network
from hullsight.runtime.onnx_backend import OnnxBackend
from hullsight.runtime.onnx_runtime import OnnxRuntimeEngine

BOX_TOLERANCE_PX = 0.1
SCORE_TOLERANCE = 1e-3
# Unlike the traced example in batch, width and height, so that a baked-in shape shows.
CHECKED_SHAPE = (352, 224)


@torch.no_grad()
def check_parity(network: Network, path: Path) -> None:
    backend = OnnxBackend(path, OnnxRuntimeEngine(path, usable_cores(), "cpu"))
    width, height = backend.fixed_shape or CHECKED_SHAPE
    images = np.stack([harbour_picture(seed, width, height)[0] for seed in (0, 1)])
    expected = Predictor(network).eval()(torch.from_numpy(images))
    box_error, score_error = (
        float(abs(ours.numpy() - exported).max())
        for ours, exported in zip(expected, backend(images), strict=True)
    )
    if not (box_error <= BOX_TOLERANCE_PX and score_error <= SCORE_TOLERANCE):
        raise InputError(
            f"The exported {backend.card.name} disagrees with PyTorch, by {box_error:.3g} px and "
            f"{score_error:.3g} in score, so no file was written. The safetensors file still runs."
        )
