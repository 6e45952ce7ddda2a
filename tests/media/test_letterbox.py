import numpy as np
import pytest

from hullsight.media.letterbox import letterbox, resize


@pytest.mark.parametrize("source_width", [1280, 1920, 2592, 3840, 4001])
def test_no_column_is_skipped_or_moved_when_shrinking(source_width):
    # Each row has one bright column, so every phase of the sampling is tried at once.
    columns = np.arange(1000, 1024)
    picture = np.zeros((24, source_width, 3), np.uint8)
    picture[np.arange(24), columns] = 255
    small = resize(picture, 640, 24)[..., 0].astype(float)
    scale = 640 / source_width
    assert small.sum(axis=1).min() > 0.4 * 255 * scale
    centres = (small * (np.arange(640) + 0.5)).sum(axis=1) / small.sum(axis=1)
    assert centres == pytest.approx((columns + 0.5) * scale, abs=0.5)


def test_the_picture_sits_at_the_top_left_of_a_grey_canvas():
    canvas = letterbox(np.full((1080, 1920, 3), 7, np.uint8), 640)
    assert canvas.shape == (384, 640, 3)
    assert (canvas[:360] == 7).all() and (canvas[360:] == 114).all()
