import numpy as np
import pytest

from hullsight.media.effects import EFFECTS, apply_effect

RAMP = np.broadcast_to(np.arange(256, dtype=np.uint8)[None, :, None], (40, 256, 3)).copy()


def under(name, strength):
    return apply_effect(RAMP, name, strength, np.random.default_rng(0))


@pytest.mark.parametrize("name", EFFECTS)
def test_no_strength_changes_nothing_and_more_changes_more(name):
    changes = [abs(under(name, strength) - RAMP.astype(int)).mean() for strength in (0, 0.3, 0.9)]
    assert 0 == changes[0] < changes[1] < changes[2]
    assert under(name, 1).dtype == np.uint8
    assert RAMP[0, :, 0].tolist() == list(range(256))


def test_fog_takes_most_contrast_from_the_distance():
    foggy = under("fog", 0.6)
    assert foggy[0].std() < foggy[-1].std() < RAMP.std() / 2


def test_low_light_takes_seven_stops():
    assert under("low-light", 1)[:, -1].mean() == pytest.approx(255 * 2 ** (-7 / 2.2), abs=2)


def test_overexposure_clips_the_highlights():
    assert (under("overexposure", 0.5)[:, 140:] == 255).all()
