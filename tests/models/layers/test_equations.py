"""Each of the papers' modules against its equations, written out again in NumPy."""

import math

import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates
from scipy.special import erf, expit, softmax
from torch.nn import functional as F
from torchvision.ops import deform_conv2d

from hullsight.core.architecture import Architecture
from hullsight.models.layers.akconv import AKConv, start_points
from hullsight.models.layers.attention import AreaAttention
from hullsight.models.layers.cpg import WideClassifier
from hullsight.models.layers.dsam import DSAM
from hullsight.models.layers.hyperace import Hypergraph
from hullsight.models.layers.msam import MSAM
from hullsight.models.layers.sampling import DeformableConv
from hullsight.models.layers.sda import BranchMean, weighed
from hullsight.models.layers.upsampling import CARAFE, DySample
from tests.support.weights import numbers, shaken


@pytest.fixture
def x():
    torch.manual_seed(1)
    return torch.randn(1, 32, 4, 6)


def assert_same(tensor, expected):
    np.testing.assert_allclose(numbers(tensor[0]), expected, atol=1e-4)


def affine(layer, values):
    """A 1x1 convolution or linear layer on [C, ...]."""
    result = np.tensordot(numbers(layer.weight.flatten(1)), values, 1)
    return result if layer.bias is None else (result.T + numbers(layer.bias)).T


def bilinear(plane, row, column):
    return map_coordinates(plane, [[row], [column]], order=1, mode="nearest")[0]


def test_msam(x):
    msam, values = shaken(MSAM(32)), numbers(x[0])
    hidden = np.maximum(affine(msam.background[1], values.mean((1, 2))), 0)
    background = expit(affine(msam.background[3], hidden))[:, None, None]
    fields = np.concatenate([numbers(conv(x)[0]) for conv in list(msam.structure.children())[:2]])
    enhancement = softmax(affine(msam.structure.mix, fields), axis=0)
    alpha, beta = msam.alpha.item(), msam.beta.item()
    assert_same(msam(x), alpha * values * (1 - background) + beta * values * enhancement + values)


def test_deformable_convolution_equals_torchvisions(x):
    layer = shaken(DeformableConv(32))
    interleaved = layer.offsets(x).unflatten(1, (2, 9)).transpose(1, 2).flatten(1, 2)
    theirs = deform_conv2d(x, interleaved, layer.mix.conv.weight.view(32, 32, 3, 3), padding=1)
    torch.testing.assert_close(layer(x), F.silu(layer.mix.norm(theirs)), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("switches", "points"),
    [
        ({}, [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0)]),
        ({"akconv_points": 3, "akconv_shape": "line"}, [(0, -1), (0, 0), (0, 1)]),
        ({"akconv_shape": ((-2, 0.5), (1, 1))}, [(-2, 0.5), (1, 1)]),
    ],
)
def test_akconv(x, switches, points):
    layer, count = shaken(AKConv(32, Architecture(**switches))), len(points)
    offsets, values = numbers(layer.offsets(x)[0]), numbers(x[0])
    kernel = numbers(layer.mix.conv.weight).reshape(32, 32, count)
    summed = np.zeros_like(values)
    for n, i, j in np.ndindex(count, 4, 6):
        at = i + points[n][0] + offsets[n, i, j], j + points[n][1] + offsets[count + n, i, j]
        summed[:, i, j] += kernel[:, :, n] @ [bilinear(plane, *at) for plane in values]
    assert_same(layer(x), numbers(F.silu(layer.mix.norm(torch.tensor(summed).float()[None]))[0]))


def test_akconv_start_shapes():
    np.testing.assert_allclose(np.mean(start_points(7, "centred"), 0), 0, atol=1e-9)
    ring = [(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)]
    np.testing.assert_allclose(start_points(5, "ring"), ring, atol=1e-9)
    assert start_points(1, "ring") == [(0, 0)]


def test_akconv_can_damp_the_gradient_of_its_offsets(x):
    gradients = []
    for factor in (1, 0.1):
        torch.manual_seed(0)
        layer = shaken(AKConv(32, Architecture(akconv_offset_gradient=factor))).train()
        layer(x).square().sum().backward()
        gradients.append(layer.offsets.bias.grad)
    torch.testing.assert_close(gradients[1], 0.1 * gradients[0], atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("dynamic", [True, False])
def test_dysample(x, dynamic):
    layer, values = shaken(DySample(32, dynamic)), numbers(x[0])
    scope = 0.5 * expit(affine(layer.scope, values)) if dynamic else 0.25
    offsets = (scope * affine(layer.offsets, values)).reshape(2, 4, 2, 2, 4, 6)
    expected = np.zeros((32, 8, 12))
    for channel, i, j in np.ndindex(expected.shape):
        across, down = offsets[:, channel // 8, i % 2, j % 2, i // 2, j // 2]
        at = (i + 0.5) / 2 + down - 0.5, (j + 0.5) / 2 + across - 0.5
        expected[channel, i, j] = bilinear(values[channel], *at)
    assert_same(layer(x), expected)


def test_dysample_without_offsets_is_bilinear(x):
    layer = DySample(32)
    torch.nn.init.zeros_(layer.offsets.weight)
    torch.testing.assert_close(layer(x), F.interpolate(x, scale_factor=2, mode="bilinear"))


def test_carafe(x):
    layer = shaken(CARAFE(32))
    kernels = softmax(numbers(F.pixel_shuffle(layer.kernels(x), 2)[0]), axis=0)
    padded = np.pad(numbers(x[0]), [(0, 0), (2, 2), (2, 2)])
    expected = np.zeros((32, 8, 12))
    for i, j in np.ndindex(8, 12):
        window = padded[:, i // 2 : i // 2 + 5, j // 2 : j // 2 + 5]
        expected[:, i, j] = window.reshape(32, 25) @ kernels[:, i, j]
    assert_same(layer(x), expected)


@pytest.mark.parametrize("mix", [False, True])
def test_dsam(x, mix):
    layer, detail = shaken(DSAM(16, 32, mix)), torch.randn(1, 16, 16, 24)
    logits = affine(layer.attention, numbers(x[0]))[0]
    at = (np.indices((16, 24)) + 0.5) / 4 - 0.5
    attention = torch.tensor(expit(map_coordinates(logits, at, order=1, mode="nearest"))).float()
    streams = [branch(detail * attention) for branch in layer.foreground]
    streams += [branch(detail * (1 - attention)) for branch in layer.background]
    merged = layer.merge(torch.cat(streams, 1))
    both = torch.cat([merged, detail] if mix else [detail, merged], 1)
    expected = layer.leave(both) if mix else both
    assert [branch.depthwise.dilation[0] for branch in layer.background[1:]] == [3, 5, 7]
    assert_same(layer(detail, x), numbers(expected[0]))


def test_sda_branches_have_equal_weights(x):
    layer, values = BranchMean(30, 5, branches=3), numbers(x[0, :30])
    outputs = [affine(conv, values[10 * i : 10 * i + 10]) for i, conv in enumerate(layer.parts)]
    assert_same(layer(x[:, :30]), sum(outputs) / 3)


def test_learnt_sda_weights_replace_the_thirds(x):
    layer, values = BranchMean(30, 5, branches=3), numbers(x[0, :30])
    for conv in layer.parts:
        torch.nn.init.zeros_(conv.bias)
    outputs = [affine(conv, values[10 * i : 10 * i + 10]) for i, conv in enumerate(layer.parts)]
    sizes = torch.randn(1, 3, 4, 6)
    expected = (softmax(numbers(sizes[0]), 0)[:, None] * outputs).sum(0)
    assert_same(layer(weighed(x[:, :30], sizes)), expected)


@pytest.mark.parametrize("training", [False, True])
def test_cpg(x, training):
    layer = shaken(WideClassifier(32, 3, branches=1, guided=True)).train(training)
    prototypes = torch.randn(3, 256)
    p, expected = numbers(prototypes), np.zeros((3, 4, 6))
    for i, j in np.ndindex(4, 6):
        f = affine(layer.feature.parts[0], numbers(x[0, :, i, j]))
        z = np.maximum(affine(layer.project, f), 0)
        s = p @ z / np.linalg.norm(z) / np.linalg.norm(p, axis=1)
        f[:256] += layer.alpha.item() * s @ p
        expected[:, i, j] = affine(layer.classify, f)
    assert_same(layer(x, prototypes), expected)


def test_area_attention():
    layer, x = shaken(AreaAttention(64, areas=4)), torch.randn(1, 64, 4, 6)
    query, key = numbers(layer.query_key(x)[0]).reshape(2, 2, 32, 24)
    value = numbers(layer.value(x)[0]).reshape(2, 32, 24)
    attended = np.zeros_like(value)
    for head, area in np.ndindex(2, 4):
        own = np.s_[head, :, 6 * area : 6 * area + 6]
        attended[own] = value[own] @ softmax(query[own].T @ key[own] / math.sqrt(32), axis=1).T
    mixed = torch.tensor(attended).float().view_as(x) + layer.position(layer.value(x))
    assert_same(layer(x), numbers(layer.leave(mixed)[0]))


def test_hypergraph(x):
    def gelu(values):
        return values * (1 + erf(values / math.sqrt(2))) / 2

    layer, tokens = Hypergraph(32, edges=3).eval(), numbers(x[0]).reshape(32, 24)
    context = affine(layer.context, np.concatenate([tokens.mean(1), tokens.max(1)]))
    queries, keys = (
        numbers(layer.prototypes) + context.reshape(3, 32),
        affine(layer.project, tokens),
    )
    by_head = [queries[:, head] @ keys[head] / 4 for head in (np.s_[:16], np.s_[16:])]
    membership = softmax(np.mean(by_head, 0), axis=1)
    edges = gelu(affine(layer.to_edges, tokens @ membership.T))
    expected = tokens + gelu(affine(layer.to_tokens, edges @ membership))
    assert_same(layer(x), expected.reshape(32, 4, 6))
