"""Quantising an exported model to 8 bits. Offsets, predictors and decoding stay in float."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx

from hullsight.core.arrays import Pixels
from hullsight.core.card import ModelCard
from hullsight.core.files import replacing
from hullsight.core.usage_reports import turn_off_usage_reports
from hullsight.datasets.options import DataOptions
from hullsight.evaluation.evaluate import evaluate_on
from hullsight.evaluation.ground_truth import load_ground_truth
from hullsight.evaluation.metrics import Scores
from hullsight.evaluation.options import EvaluateOptions
from hullsight.export.onnx_file import export_onnx, save_with_card
from hullsight.media.images import read_image
from hullsight.media.letterbox import letterbox
from hullsight.models.network import Network

CALIBRATION_PICTURES = 100
_FLOAT_LAYERS = ("/offsets/", "/scope/", "/sides/", "/classify/")
_PASSING = ("Add", "Relu", "Resize")


def export_int8(
    network: Network, card: ModelCard, out: Path, fixed: bool, data: Path, options: DataOptions
) -> dict[str, Scores]:
    """Calibrate on pictures of `data`, and score the `float` and the `int8` model on it."""
    truth = load_ground_truth(data, None, options)
    samples = truth.dataset.splits.get("train") or next(iter(truth.dataset.splits.values()))
    drawn = np.random.default_rng(0).permutation(len(samples))[:CALIBRATION_PICTURES]
    canvases = (letterbox(read_image(samples[index].path), card.size) for index in drawn)
    with TemporaryDirectory() as folder:
        exact = Path(folder, out.name)
        export_onnx(network, card, exact, fixed=fixed, winograd=False)
        before, _ = evaluate_on(truth, EvaluateOptions(model=exact))
        quantise(exact, card, canvases, out)
    return {"float": before, "int8": evaluate_on(truth, EvaluateOptions(model=out))[0]}


def quantise(source: Path, card: ModelCard, canvases: Iterable[Pixels], path: Path) -> None:
    """`canvases` are inputs of the network, [H, W, 3], that show the range of each activation."""
    turn_off_usage_reports()
    from onnxruntime import quantization

    model = onnx.load(source)
    feeds = ({"images": canvas[None]} for canvas in canvases)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Any] | None:
            return next(feeds, None)

    with replacing(path) as scratch:
        # It gives advice through the root logger, which would then print every notice again.
        logging.root.addHandler(silence := logging.NullHandler())
        try:
            quantization.quantize_static(
                model,
                scratch,
                Reader(),
                nodes_to_quantize=_integer_nodes(model.graph),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                # With all 8 bits of the weights, sums overflow on processors without VNNI.
                reduce_range=True,
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.root.removeHandler(silence)
        note = "INT8. Any scores on this card are the float model's."
        save_with_card(onnx.load(scratch), replace(card, notes=(*card.notes, note)), scratch)


def _integer_nodes(graph: onnx.GraphProto) -> list[str]:
    """The convolutions, and the simple steps that lie between them."""
    names, integer = [], set[str]()
    for node in graph.node:
        if node.op_type == "Conv":
            chosen = not any(layer in node.name for layer in _FLOAT_LAYERS)
        else:
            maps = node.input if node.op_type == "Add" else node.input[:1]
            chosen = node.op_type in _PASSING and integer.issuperset(maps)
        if chosen:
            names.append(node.name)
            integer.update(node.output)
    return names
