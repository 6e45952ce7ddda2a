"""Writing a network as a self-describing ONNX file."""

import warnings
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from hullsight.core.card import ModelCard
from hullsight.core.errors import InputError
from hullsight.core.files import replacing
from hullsight.core.size import canvas_shape
from hullsight.export.options import OnnxLayout
from hullsight.export.parity import check_parity
from hullsight.export.winograd import use_winograd
from hullsight.models.folding import DecodedNetwork, fold
from hullsight.models.network import Network

OPSET = 17
_FREE_AXES = {
    "images": {0: "batch", 1: "height", 2: "width"},
    "boxes": {0: "batch", 1: "anchors"},
    "scores": {0: "batch", 1: "anchors"},
}


class YoloLayout(nn.Module):
    """From RGB [N, 3, H, W] in 0 to 1, to [N, 4 + K, A]: centre, size, then probabilities.

    With a general class, a box has its score in the column of its label, and 0 in the others.
    """

    def __init__(self, network: Network, card: ModelCard) -> None:
        super().__init__()
        self.network, self.card = network, card

    def forward(self, images: Tensor) -> Tensor:
        predictions = self.network(images)
        low, high = predictions.boxes().chunk(2, -1)
        scores = predictions.scores()
        if self.card.general_class:
            vessel, types = scores[..., :1], scores[..., 1:]
            # Just below, so that a type wins from `type_conf` on however an engine breaks ties.
            choices = torch.cat([torch.full_like(vessel, self.card.type_conf - 1e-6), types], -1)
            scores = vessel * (choices.argmax(-1, keepdim=True) == torch.arange(choices.shape[-1]))
        return torch.cat([(low + high) / 2, high - low, scores], -1).transpose(1, 2)


def export_onnx(
    network: Network,
    card: ModelCard,
    path: Path,
    layout: OnnxLayout = "hullsight",
    fixed: bool = False,
    winograd: bool = True,
) -> None:
    """Fold, write and check. Nothing is left at `path` if the file disagrees with PyTorch.

    The graph takes any batch and any sides that are multiples of 32, unless it is `fixed` to one
    picture of the card's size, as YOLO's layout always is. `winograd` speeds it up on a CPU, but
    cannot be quantised. Fixed graphs, which often go to accelerators, never have it.
    """
    width, height = canvas_shape(1, 1, card.size)
    if layout == "yolo":
        graph: nn.Module = YoloLayout(fold(network), card)
        example = torch.zeros(1, 3, height, width)
        outputs, free_axes = ["output0"], None
    else:
        graph = DecodedNetwork(fold(network))
        if winograd and not fixed:
            use_winograd(graph)
        example = torch.zeros(1, height, width, 3, dtype=torch.uint8)
        outputs, free_axes = ["boxes", "scores"], None if fixed else _FREE_AXES

    with replacing(path) as scratch:
        try:
            # The tracing exporter is ten times as quick as its successor, and parity is checked.
            with warnings.catch_warnings(action="ignore"):
                torch.onnx.export(
                    graph.eval(),
                    (example,),
                    scratch,
                    input_names=["images"],
                    output_names=outputs,
                    dynamic_axes=free_axes,
                    opset_version=OPSET,
                    dynamo=False,
                )
        except torch.onnx.OnnxExporterError as error:
            raise InputError(
                f"{card.name} cannot be written as ONNX: {str(error).partition('. ')[0]}. Its "
                "weights are intact: rewrite that layer, and export or --resume."
            ) from error
        model = onnx.load(scratch)
        if layout == "hullsight":
            _absorb_scaling(model.graph)
        save_with_card(model, card, scratch)
        check_parity(network, scratch)


def save_with_card(model: onnx.ModelProto, card: ModelCard, path: Path) -> None:
    onnx.helper.set_model_props(model, card.to_metadata())
    onnx.save(model, path, format="protobuf")


def _absorb_scaling(graph: onnx.GraphProto) -> None:
    """Spare a pass over the picture, by moving its division by 255 into the first weights.

    A network that does anything else with its input first is left as it is.
    """
    division = next(node for node in graph.node if node.op_type == "Div")
    readers = [node for node in graph.node if division.output[0] in node.input]
    weights = {tensor.name: tensor for tensor in graph.initializer}
    if [node.op_type for node in readers] != ["Conv"] or readers[0].input[1] not in weights:
        return
    [conv] = readers
    kernel = weights[conv.input[1]]
    kernel.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(kernel) / 255, kernel.name))
    conv.input[0] = division.input[0]
    graph.node.remove(next(node for node in graph.node if division.input[1] in node.output))
    graph.node.remove(division)
