import colorsys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hullsight.datasets.dataset import Sample
from hullsight.media.images import write_image
from hullsight.training.data.augment import augment, recolour
from hullsight.training.data.canvas import Framing, suitable_size
from hullsight.training.data.layout import Labelled, Viewport
from hullsight.training.data.loader import TrainLoader, balanced, shuffled_batches
from hullsight.training.distributed import Distributed
from hullsight.training.recipe import Recipe

CPU = torch.device("cpu")
SAME_COLOURS = {"hue": 0, "saturation": 0, "brightness": 0}


def block_on_black(rng, class_id):
    """A block in the colour channel of its class."""
    pixels = np.zeros((rng.integers(70, 97), rng.integers(100, 161), 3), np.uint8)
    left, top, width, height = rng.integers([0, 0, 20, 20], [50, 30, 50, 40])
    pixels[top : top + height, left : left + width, class_id] = 255
    return Labelled(pixels, np.array([[left, top, left + width, top + height, class_id]], float))


@given(st.integers(0, 10_000), st.booleans(), st.booleans(), st.sampled_from([0, 20]))
def test_boxes_stay_on_what_they_mark(seed, plain, windowed, rotation):
    rng = np.random.default_rng(seed)
    batch = [block_on_black(rng, class_id) for class_id in range(3)]
    if windowed:
        batch = [picture.part(np.array([90, 70]), rng) for picture in batch]
    view = Viewport((64, 64) if windowed else (160, 96), 1, windowed)
    recipe = Recipe(mosaic=1, rotation=rotation, **SAME_COLOURS)
    images, targets = augment(batch, view, recipe, plain, rng, CPU)

    unmarked = images > 0.8
    for xyxy, class_id, picture in zip(
        targets.xyxy, targets.class_ids, targets.pictures, strict=True
    ):
        x1, y1, x2, y2 = xyxy.round().int().tolist()
        inner = images[picture, class_id, y1 + 1 : y2 - 1, x1 + 1 : x2 - 1]
        assert rotation or (inner > 0.9).all()
        unmarked[picture, class_id, max(y1 - 1, 0) : y2 + 1, max(x1 - 1, 0) : x2 + 1] = False
    # Only slivers, under a tenth of a block, may go without a box.
    assert unmarked.sum((1, 2, 3)).max() < 0.1 * 50 * 40 * 1.5**2 * 2


def test_without_randomness_a_sample_is_its_picture():
    pixels = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    recipe = Recipe(zoom=0, shift=0, flip=1, **SAME_COLOURS)
    batch, view = (
        [Labelled(pixels, np.array([[10.0, 20, 30, 50, 2]]))],
        Viewport((96, 64), 1, False),
    )
    images, targets = augment(batch, view, recipe, True, np.random.default_rng(0), CPU)
    np.testing.assert_allclose(images[0].permute(1, 2, 0) * 255, pixels[:, ::-1], atol=0.01)
    assert targets.xyxy.tolist() == [[66, 20, 86, 50]]


def test_mixup_blends_two_samples_and_unites_their_boxes():
    batch = [
        Labelled(np.full((64, 64, 3), level, np.uint8), np.array([[8.0, 8, 40, 40, index]]))
        for index, level in enumerate((0, 255))
    ]
    recipe = Recipe(zoom=0, shift=0, mosaic=0, mixup=1, **SAME_COLOURS)
    view, rng = Viewport((64, 64), 1, False), np.random.default_rng(0)
    images, targets = augment(batch, view, recipe, False, rng, CPU)
    assert ((images > 0.3) & (images < 0.7)).all()
    assert targets.class_ids.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("change", [(0, -0.5, 0), (0, 0.3, -0.2), (1 / 3, 0, 0), (0.015, 0, 0)])
def test_colour_changes_follow_hsv(change):
    hue, saturation, value = colorsys.rgb_to_hsv(*(rgb := (0.6, 0.4, 0.3)))
    changed = hue + change[0], saturation * (1 + change[1]), value * (1 + change[2])
    result = recolour(torch.tensor(rgb).view(1, 3, 1, 1), np.array([change]))
    assert result.flatten().tolist() == pytest.approx(colorsys.hsv_to_rgb(*changed), abs=0.015)


def sample(width, height, side=50):
    xyxy = np.array([[0, 0, side, side]], float)
    return Sample(Path(), width, height, xyxy, np.zeros(1, int), np.zeros(1, bool))


def test_batches_hold_every_picture_and_keep_shapes_together():
    samples = [sample(160, 90) for _ in range(8)] + [sample(90, 160) for _ in range(7)]
    batches = shuffled_batches(samples, 4, np.random.default_rng(0))
    assert [len(batch) for batch in batches] == [4] * 4
    assert {each for batch in batches for each in batch} == set(samples)
    assert sum(len({each.width for each in batch}) > 1 for batch in batches) <= 1


def test_the_canvas_suits_the_ships():
    near, far = [sample(1920, 1080, 900)], [sample(1920, 1080, 20)]
    assert [suitable_size(each) for each in (near, far, [sample(384, 256)])] == [640, 1280, 384]
    assert Framing.suited_to(near, 640) == Framing(start_scale=0.5, window=450, band=450)
    assert Framing.suited_to(far, 1280) == Framing(start_scale=1, window=320, band=128)


def test_long_low_ships_are_learnt_from_bands_and_then_from_whole_frames(tmp_path):
    write_image(path := tmp_path / "river.png", np.zeros((360, 640, 3), np.uint8))
    barge = Sample(
        path, 640, 360, np.array([[50.0, 250, 550, 310]]), np.zeros(1, int), np.zeros(1, bool)
    )
    recipe = Recipe(batch=16, zoom=0).settled(starts_trained=True)
    loader = TrainLoader([barge] * 16, 640, recipe, Distributed(CPU))
    band, targets = next(loader.epoch(0, lambda: 0.74))
    assert band.shape[2:] == (128, 640)
    assert len(targets.xyxy) >= 10  # Three bands in four are placed on the ship.
    assert next(loader.epoch(0, lambda: 0.76))[0].shape[2:] == (384, 640)


@pytest.mark.parametrize(("power", "rare"), [(0, 10), (0.5, 25), (1, 50)])
def test_balance_draws_rare_classes_more_often(power, rare):
    tugs = [replace(sample(160, 90), class_ids=np.ones(1, int)) for _ in range(10)]
    drawn = balanced([sample(160, 90) for _ in range(90)] + tugs, power, np.random.default_rng(0))
    assert len(drawn) == 100
    assert sum(each in tugs for each in drawn) == rare
