from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hullsight import Detector
from hullsight.inference.predictor import Predictor
from hullsight.inference.promising import detect_where_promising
from hullsight.inference.tiling import finer_passes
from tests.inference.test_tiling import Myopic, boxes_of, harbour
from tests.support.graphs import CARD, our_model, picture


def passes_of(backend):
    """What it was shown, in whole-frame passes."""
    return sum(width * height for width, height in backend.shapes) / (640 * 384)


def detect(pixels, backend=None, **options):
    regions = finer_passes(pixels.shape[1::-1], 640)
    return detect_where_promising(Predictor(backend or Myopic(), **options), pixels, regions)


def with_land(pixels):
    """Rippled water, and below it rough ground whose details are as sharp as any boat."""
    rng = np.random.default_rng(0)
    pixels[..., 2] = rng.integers(100, 120, pixels.shape[:2])
    pixels[720:, :, 2] = rng.integers(0, 256, (90, 480)).repeat(4, 0).repeat(4, 1)
    return pixels


@settings(max_examples=8)
@given(st.integers(0, 1910), st.integers(0, 640))
def test_a_lone_boat_that_only_full_resolution_shows_is_found_for_under_six_passes(left, top):
    boat, backend = (left, top, left + 10, top + 4), Myopic()
    pixels = with_land(harbour(boat))
    assert len(Predictor(Myopic())(pixels)) == 0
    assert np.array_equal(boxes_of(detect(pixels, backend)), [boat])
    assert passes_of(backend) < 6


@pytest.mark.parametrize("shape", [(721, 1283), (2160, 3840), (40, 9001), (3001, 30)])
def test_boats_in_the_corners_are_found_at_any_shape(shape):
    height, width = shape
    boats = (0, 0, 10, 4), (width - 10, height - 4, width, height)
    assert np.array_equal(boxes_of(detect(harbour(*boats, shape=shape))), boats)


def test_a_large_ship_stays_whole_while_a_tiny_boat_is_added():
    ship, boat = (300, 600, 1500, 900), (1700, 400, 1712, 406)
    found = detect(harbour(ship, boat, bridge=(400, 620, 460, 680)))
    assert boxes_of(found) == pytest.approx(np.array([ship, boat]), abs=1)


@pytest.mark.parametrize("limit", [300, 5])
def test_a_marina_gets_a_closer_look_at_every_boat_that_is_known_of(limit):
    places = [(x, y) for x in range(30, 1800, 300) for y in range(30, 1000, 150)]
    boats = [
        box for x, y in places for box in ((x, y, x + 22, y + 12), (x + 23, y, x + 45, y + 12))
    ]
    assert len(Predictor(Myopic())(harbour(*boats))) == len(places)  # Each pair blurs into one.
    found = detect(harbour(*boats), max_detections=limit)
    assert len(found) == min(limit, len(boats))
    assert {*map(tuple, found.xyxy.tolist())} <= {*boats}


class Doubtful(Myopic):
    """Has only a faint idea of what it sees in the first two passes."""

    def __call__(self, images):
        boxes, scores = super().__call__(images)
        return boxes, scores / (100 if len(self.shapes) <= 2 else 1)


def test_a_faint_box_leads_to_a_boat_that_does_not_stand_out():
    boat = (900, 900, 930, 912)
    pixels = with_land(harbour(boat) // 255 * 180)
    pixels[100:600:200, 100:1800:600, 2] = 255  # Buoys, which would take all the windows.
    found = detect(pixels, Doubtful())
    assert np.array_equal(boxes_of(found), [boat])
    assert found.scores == pytest.approx([0.9])


@pytest.mark.parametrize("shape", [(1080, 1920), (720, 1280)])
def test_a_blank_picture_gets_only_the_first_finer_pass(shape):
    assert len(detect(harbour(shape=shape), backend := Myopic())) == 0
    assert len(backend.shapes) == 2


@pytest.mark.parametrize(("tiles", "passes"), [(None, range(5, 6)), (True, range(11, 15))])
def test_only_asking_for_tiles_covers_the_whole_picture(tmp_path, tiles, passes):
    model = our_model(tmp_path / "m.onnx", replace(CARD, size=640, tile_stills=True))
    detector = Detector(model, tiles=tiles)
    detector.predictor.backend = backend = Myopic()
    detector(with_land(picture(1920, 1080)))
    assert int(passes_of(backend)) in passes
