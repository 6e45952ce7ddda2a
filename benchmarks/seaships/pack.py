"""Puts a run of one of the papers' models into the package, and scores it on the test split.

python -m benchmarks.seaships.pack runs/seaships/msc-yolo
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts
import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.seaships.days import figures
from benchmarks.seaships.sets import RUNS
from hullsight import evaluate
from hullsight.core.card import ModelCard
from hullsight.export.onnx_file import export_onnx, save_with_card
from hullsight.inference.model_files import BUNDLED
from hullsight.models.weights import load_network, save_network

CREDIT = "SeaShips (Shao et al. 2018, Wuhan University): 2,313 pictures of its 7,000"
NOTES = (
    "Distilled from the bundled model, after that was fine-tuned on the same pictures.",
    "Scores are on a test split whose frames lie seconds from training frames.",
    "It knows a few river and coast cameras by day, and leaves moored boats unmarked. To count on "
    "a new camera, use the bundled model or fine-tune this one.",
)
SMALLEST_HALVED = 4096
DATA = RUNS / "SeaShips" / "data.yaml"
OVERLAPS = (0.5, 0.6, 0.7)


def store_in_half(graph: onnx.GraphProto) -> None:
    """Keep large weights as float16. An engine casts them back once, as it loads the file."""
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= SMALLEST_HALVED:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def with_thresholds(card: ModelCard, model: Path) -> ModelCard:
    """Choose the overlap for suppression and the score threshold on the validation split.

    mAP50 decides, as mAP50-95 rewards a second box on one hull.
    """
    tried = {iou: evaluate(DATA, model, split="val", iou=iou) for iou in OVERLAPS}
    iou = max(tried, key=lambda each: tried[each].map50)
    return replace(card, iou=iou, conf=round(tried[iou].best_conf, 2))


def main(run: Path, folder: Path = BUNDLED.parent) -> None:
    network, card = load_network(run / "last.safetensors")
    card = replace(card, training_data=(CREDIT,), notes=NOTES)
    weights, shipped = (folder / (card.name + end) for end in (".safetensors", ".onnx"))
    save_network(weights, network.half(), card)
    with TemporaryDirectory() as scratch:
        # Winograd's kernels are larger, and lose too much when rounded.
        export_onnx(*load_network(weights), exact := Path(scratch, "exact.onnx"), winograd=False)
        model = onnx.load(exact)
    store_in_half(model.graph)
    save_with_card(model, card, shipped)

    card = with_thresholds(card, shipped)
    scores = evaluate(DATA, shipped, split="test", iou=card.iou, conf=card.conf)
    print(f"{card.name} with iou {card.iou} and conf {card.conf}:", figures(scores))
    card = replace(card, scores={"map50": scores.map50, "map50_95": scores.map50_95})
    save_network(weights, network, card)
    save_with_card(model, card, shipped)


if __name__ == "__main__":
    cyclopts.run(main)
