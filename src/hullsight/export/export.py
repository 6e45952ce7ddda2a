"""Exporting a model to ONNX, in float or INT8."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hullsight.core.errors import InputError, require_extra
from hullsight.core.files import refuse_existing, write_file
from hullsight.core.size import parse_size
from hullsight.datasets.options import DataOptions
from hullsight.export.frigate import frigate_files, write_frigate_files
from hullsight.export.options import ExportOptions
from hullsight.inference.model_files import find_model, find_weights

if TYPE_CHECKING:
    from hullsight.evaluation.metrics import Scores


def export(
    model: Path | str | None,
    out: Path | str,
    data_options: DataOptions | None = None,
    **options: Any,
) -> dict[str, "Scores"]:
    """Write `model` to the ONNX file `out`. `options` are the fields of `ExportOptions`.

    With `int8`, return the scores of the `float` and the `int8` model.
    """
    chosen, weights, out = ExportOptions(**options), find_weights(model), Path(out).expanduser()
    if out.suffix.lower() != ".onnx":
        raise InputError(f"{out} does not end in .onnx. Give the name of the file to write.")
    for_frigate = frigate_files(out) if chosen.layout == "yolo" else ()
    refuse_existing(out, *for_frigate, overwrite=chosen.overwrite)
    if model is None and chosen == ExportOptions(overwrite=chosen.overwrite):
        write_file(out, find_model(None).read_bytes())  # It ships in this very form.
        return {}

    require_extra("train")
    from hullsight.export.onnx_file import export_onnx
    from hullsight.models.weights import load_network

    network, card = load_network(weights)
    if chosen.size is not None:
        card = replace(card, size=parse_size(chosen.size), one_pass=True)
    if chosen.data is None:
        export_onnx(network, card, out, chosen.layout, chosen.fixed)
        if for_frigate:
            write_frigate_files(out, card)
        return {}

    from hullsight.export.int8 import export_int8  # Scoring takes half a second to import.

    reading = data_options or DataOptions()
    return export_int8(network, card, out, chosen.fixed, Path(chosen.data), reading)
