import numpy as np

from hullsight.tracking.changes import ChangeDetector

rng = np.random.default_rng(0)


def water(waves=20):
    """Calm above, with ripples below."""
    pixels = np.full((100, 200, 3), 100, np.uint8)
    pixels[60:] += rng.integers(0, waves, (40, 200, 1), np.uint8)
    return pixels


def learnt(waves=20):
    changes = ChangeDetector(water(waves))
    for _ in range(20):
        changes.take(water(waves))
    return changes


def test_usual_ripples_are_no_change_and_a_faint_boat_on_calm_water_is():
    changes, picture = learnt(), water()
    assert not changes.changed(picture).any()
    picture[30, 50, 2] += 12
    picture[80, 90] += 60
    assert np.argwhere(changes.changed(picture)).tolist() == [[30, 50], [80, 90]]


def test_surf_is_always_a_change():
    assert learnt(waves=120).changed(water(120)).any()


def test_a_passing_cloud_does_not_hide_the_next_boat():
    changes, picture = learnt(), water() - 50
    changes.take(picture.copy())
    picture[30, 50] += 16
    assert changes.changed(picture).sum() == 1
