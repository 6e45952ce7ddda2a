"""Exporting a model to ONNX, in float or INT8."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hullsight.core.errors import InputError, require_extra
from hullsight.core.files import refuse_existing
from hullsight.core.size import parse_size
from hullsight.datasets.options import DataOptions
from hullsight.evaluation.evaluate import evaluate_on
from hullsight.evaluation.ground_truth import load_ground_truth
from hullsight.evaluation.metrics import Scores
from hullsight.evaluation.options import EvaluateOptions
from hullsight.export.frigate import frigate_files, write_frigate_files
from hullsight.export.options import ExportOptions
from hullsight.inference.model_files import find_weights
from hullsight.media.images import read_image
from hullsight.media.letterbox import letterbox

CALIBRATION_PICTURES = 100


def export(
    model: Path | str | None,
    out: Path | str,
    data_options: DataOptions | None = None,
    **options: Any,
) -> dict[str, Scores]:
    """Write `model` to the ONNX file `out`. `options` are the fields of `ExportOptions`.

    With `int8`, return the scores of the `float` and the `int8` model.
    """
    chosen, weights, out = ExportOptions(**options), find_weights(model), Path(out).expanduser()
    if out.suffix.lower() != ".onnx":
        raise InputError(f"{out} does not end in .onnx. Give the name of the file to write.")
    for_frigate = frigate_files(out) if chosen.layout == "yolo" else ()
    refuse_existing(out, *for_frigate, overwrite=chosen.overwrite)
    require_extra("train")
    from hullsight.export.int8 import quantise
    from hullsight.export.onnx_file import export_onnx
    from hullsight.models.weights import load_network

    network, card = load_network(weights)
    if chosen.size is not None:
        card = replace(card, size=parse_size(chosen.size), tile_stills=False)
    if chosen.data is None:
        export_onnx(network, card, out, chosen.layout, chosen.fixed or chosen.layout == "yolo")
        if for_frigate:
            write_frigate_files(out, card)
        return {}

    truth = load_ground_truth(Path(chosen.data), None, data_options or DataOptions())
    samples = truth.dataset.splits.get("train") or next(iter(truth.dataset.splits.values()))
    drawn = np.random.default_rng(0).permutation(len(samples))[:CALIBRATION_PICTURES]
    canvases = (letterbox(read_image(samples[index].path), card.size) for index in drawn)
    with TemporaryDirectory() as folder:
        exact = Path(folder, out.name)
        export_onnx(network, card, exact, fixed=chosen.fixed, winograd=False)
        before, _ = evaluate_on(truth, EvaluateOptions(model=exact))
        quantise(exact, card, canvases, out)
    return {"float": before, "int8": evaluate_on(truth, EvaluateOptions(model=out))[0]}
