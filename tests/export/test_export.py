from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch

import hullsight
from hullsight.core.card import ModelCard
from hullsight.core.errors import InputError
from hullsight.export import onnx_file
from hullsight.export.export import export
from hullsight.inference.backends.engines import OnnxRuntimeEngine
from hullsight.inference.backends.onnx_backend import OnnxBackend
from hullsight.inference.model_files import BUNDLED
from hullsight.inference.nms import likeliest_types
from hullsight.media.images import write_image
from hullsight.models.folding import DecodedNetwork, fold
from hullsight.models.network import Network, normalised
from hullsight.models.switches import with_switches
from hullsight.synthetic.scene import harbour_picture
from tests.support.weights import EVERYTHING, shaken

pytestmark = pytest.mark.slow


def take_batch_statistics(network):
    scenes = np.stack([harbour_picture(seed, 160, 96)[0] for seed in range(4)])
    torch.optim.swa_utils.update_bn([normalised(torch.tensor(scenes))], network)


def network_and_card(model, **switches):
    architecture = with_switches(model, switches)
    network = shaken(Network(architecture, 2))
    if architecture.backbone:  # Or its activations grow from layer to layer beyond any tolerance.
        take_batch_statistics(network)
    return network, ModelCard(model, ("a", "渡船"), 96, architecture)


@pytest.mark.parametrize(
    ("model", "switches"),
    [
        ("msc-yolo", {}),
        ("ak-dsam-yolov13", {"akconv_shape": ((0, 0), (-1.5, 2))}),
        ("fast", EVERYTHING | {"upsampler": "carafe"}),
        ("fast", {"upsampler": "bicubic", "backbone": "resnet18.a1_in1k"}),
    ],
)
def test_an_export_is_plain_onnx_that_takes_any_size(tmp_path, model, switches):
    network, card = network_and_card(model, **switches)
    onnx_file.export_onnx(network, card, path := tmp_path / "model.onnx")
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    backend = OnnxBackend(path)
    assert backend.card == card
    images = np.stack([harbour_picture(seed, 64, 160)[0] for seed in range(3)])
    for ours, exported in zip(
        DecodedNetwork(network)(torch.tensor(images)), backend(images), strict=True
    ):
        np.testing.assert_allclose(exported, ours.detach(), atol=1e-2, rtol=1e-3)


def test_a_layer_that_onnx_lacks_is_named(tmp_path):
    network, card = network_and_card("yolo11n")
    network.backbone.to_p3.insert(0, torch.nn.AdaptiveAvgPool2d((None, 96)))
    with pytest.raises(InputError, match=r"^yolo11n cannot be .*adaptive.* or --resume\.$"):
        onnx_file.export_onnx(network, card, tmp_path / "model.onnx")
    assert list(tmp_path.iterdir()) == []


def test_a_network_that_magnifies_rounding_errors_still_exports(tmp_path):
    network, card = network_and_card("msc-yolo")
    take_batch_statistics(network)
    onnx_file.export_onnx(network, card, tmp_path / "model.onnx")
    assert OnnxBackend(tmp_path / "model.onnx").card == card


def test_an_export_that_disagrees_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_file, "fold", lambda network: fold(shaken(fold(network), seed=1)))
    with pytest.raises(InputError, match="disagrees with PyTorch"):
        onnx_file.export_onnx(*network_and_card("fast"), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_yolos_layout_finds_the_same_ships(cli, tmp_path):
    path = tmp_path / "frigate.onnx"
    assert cli("export", "--out", path, "--layout", "yolo", "--size", "640x384").status == 0
    graph = onnx.load(path).graph
    shapes = [
        [axis.dim_value for axis in end.type.tensor_type.shape.dim]
        for end in (*graph.input, *graph.output)
    ]
    assert shapes == [[1, 3, 384, 640], [1, 4 + 8, 5040]]
    pixels = harbour_picture(3)[0]
    usual = hullsight.Detector(size=640)(pixels)
    assert len(usual)
    np.testing.assert_allclose(hullsight.Detector(path)(pixels).xyxy, usual.xyxy, atol=0.01)
    assert "is there already" in cli("export", "--out", path).err


def test_the_bundled_file_is_copied_and_is_what_its_weights_would_give(tmp_path):
    export(None, copied := tmp_path / "copied.onnx")
    export(BUNDLED.with_suffix(".safetensors"), traced := tmp_path / "traced.onnx")
    assert copied.read_bytes() == BUNDLED.read_bytes()
    one, other = (hullsight.Detector(path) for path in (copied, traced))
    assert one.card == other.card
    pixels = harbour_picture(3)[0]
    found = one(pixels)
    assert len(found)
    np.testing.assert_allclose(other(pixels).xyxy, found.xyxy, atol=0.01)


def test_another_size_gives_one_pass_and_is_tiled_as_before_when_asked(tmp_path):
    export(None, path := tmp_path / "smaller.onnx", size=320)
    pixels = harbour_picture(3)[0]
    for tiles in (None, True):
        expected = hullsight.Detector(size=320, tiles=tiles)(pixels)
        found = hullsight.Detector(path, tiles=tiles)(pixels)
        assert len(found)
        np.testing.assert_allclose(found.scores, expected.scores, atol=1e-3)


def test_yolos_layout_puts_a_vessels_score_in_the_column_of_its_label(tmp_path):
    network, card = network_and_card("yolo11n")
    network = shaken(Network(card.architecture, 3))
    images = harbour_picture(0, 96, 96)[0][None]
    scores = DecodedNetwork(network.eval())(torch.tensor(images))[1][0].detach().numpy()
    likeliest = np.sort(scores[:, 1:].max(axis=1))
    gap = np.diff(likeliest)[20:-20].argmax() + 20  # So that some boxes get a type and some none.
    type_conf = float(likeliest[gap : gap + 2].mean())
    card = replace(card, classes=("vessel", "a", "b"), general_class="vessel", type_conf=type_conf)
    onnx_file.export_onnx(network, card, path := tmp_path / "m.onnx", "yolo")

    labels = [1 + row[1:].argmax() if row[1:].max() >= type_conf else 0 for row in scores]
    [output] = OnnxRuntimeEngine(path, 1)(images.transpose(0, 3, 1, 2) / np.float32(255))
    np.testing.assert_allclose(output[0, 4:].T, np.eye(3)[labels] * scores[:, :1], rtol=1e-3)
    read_back = OnnxBackend(path)(images)[1][0]
    np.testing.assert_allclose(read_back[:, 0], scores[:, 0], rtol=1e-3)
    assert likeliest_types(read_back, type_conf).tolist() == labels


def test_int8_is_smaller_and_reports_its_cost(cli, tmp_path):
    (data := tmp_path / "scenes").mkdir()
    (data / "classes.txt").write_text("vessel")
    for seed in range(8):
        pixels, xyxy = harbour_picture(seed)
        write_image(data / f"{seed}.png", pixels)
        rows = np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])
        np.savetxt(data / f"{seed}.txt", np.insert(rows / [640, 360, 640, 360], 0, 0, 1), "%g")
    path = tmp_path / "int8.onnx"
    report = cli("export", "--out", path, "--int8", "--data", data, "--json").json
    assert report["int8"]["map50"] > report["float"]["map50"] - 0.1 > 0.5
    assert path.stat().st_size < 2e6
