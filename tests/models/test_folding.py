import pytest
import torch

from hullsight.core.architecture import preset
from hullsight.models.folding import fold
from hullsight.models.layers.conv import Conv, SeparableConv
from hullsight.models.layers.msam import MSAM
from hullsight.models.layers.sampling import DeformableConv
from hullsight.models.layers.sda import Branches, BranchMean
from hullsight.models.network import Network, measure
from hullsight.models.switches import with_switches
from tests.support.weights import shaken

LAYERS = {
    "conv": lambda: Conv(48, 8, 3),
    "separable": lambda: SeparableConv(48, 8, 7),
    "msam": lambda: MSAM(48),
    "branches": lambda: Branches(48),
    "branch mean": lambda: BranchMean(48, 8, 3),
    "deformable": lambda: DeformableConv(48),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_folded_layer_gives_the_same_map(name):
    layer, x = shaken(LAYERS[name]()), torch.randn(2, 48, 5, 7)
    folded = fold(layer)
    torch.testing.assert_close(folded(x), layer(x), atol=2e-5, rtol=1e-5)
    assert not any(isinstance(part, torch.nn.BatchNorm2d) for part in folded.modules())


@pytest.mark.parametrize("on", ["sda_head cpg", "sda_head", "cpg", "sda_head sda_weights cpg"])
def test_a_folded_head_gives_the_same_logits(on):
    head = shaken(Network(with_switches("yolo11n", dict.fromkeys(on.split(), True)), 6).head)
    features = [torch.randn(2, 64 << level, 8 >> level, 12 >> level) for level in range(3)]
    before, after = head(features), fold(head)(features)
    torch.testing.assert_close(after.class_logits, before.class_logits, atol=2e-5, rtol=0)
    torch.testing.assert_close(after.side_logits, before.side_logits, atol=2e-5, rtol=0)


def test_folding_msc_yolo_leaves_the_expected_size():
    cost = measure(
        fold(Network(preset("msc-yolo"), 6)).to("meta"), torch.empty(1, 3, 640, 640, device="meta")
    )
    assert cost.parameters == pytest.approx(7.14e6, rel=0.002)
    assert cost.gflops == pytest.approx(12.99, rel=0.002)
