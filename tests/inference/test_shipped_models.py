"""The papers' models whose weights come with the package."""

import subprocess
import sys

import numpy as np
import pytest

import hullsight
from hullsight.inference.model_files import SHIPPED, find_model, find_weights

pytestmark = pytest.mark.parametrize("name", SHIPPED)


@pytest.fixture
def sample(real_data):
    """Eight pictures of the published SeaShips, at three times the size that was trained on."""
    return real_data / "seaships-sample"


def test_it_detects_by_its_name_without_pytorch(name):
    program = (
        "import sys, numpy, hullsight;"
        f"detector = hullsight.Detector('{name}');"
        "found = detector(numpy.full((360, 640, 3), 120, 'uint8'));"
        "print(detector.card.name, len(found.classes), len(found), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == [name, "6", "0", "False"]


def test_it_finds_and_names_real_ships(name, sample):
    assert hullsight.evaluate(sample, name).map50 > 0.85


def test_its_two_files_give_the_same_boxes(name, sample):
    picture = sample / "JPEGImages" / "000001.jpg"
    exported, own = (hullsight.Detector(find(name))(picture) for find in (find_model, find_weights))
    assert exported.labels == own.labels == ["ore carrier"]
    np.testing.assert_allclose(exported.xyxy, own.xyxy, atol=1)


@pytest.mark.slow
def test_a_run_that_starts_from_it_knows_ships_at_once(name, sample, tmp_path):
    run = hullsight.train(sample, out=tmp_path / "run", init=name, steps=2, size=512)
    assert run.scores.map50 > 0.7
