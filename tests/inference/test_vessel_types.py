"""Models whose first class is any vessel, and whose other classes are its types."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hullsight import Detector, InputError, evaluate
from hullsight.datasets.options import DataOptions
from hullsight.inference.predictor import Predictor
from hullsight.inference.regions import Region, detect_with_regions
from hullsight.media.images import write_image
from tests.support.graphs import TYPED_CARD, our_model, picture, typed_model

BOXES = {"red": [40, 20, 120, 60], "green": [20, 100, 80, 140], "blue": [140, 100, 200, 150]}
SCENE = picture(**BOXES)


@pytest.fixture
def model(tmp_path):
    return typed_model(tmp_path / "typed.onnx")


def test_the_vessel_score_finds_a_box_and_the_types_name_it(model):
    ships = Detector(model)(SCENE)
    assert ships.labels == ["cargo", "tanker", "vessel"]
    assert ships.xyxy.tolist() == list(BOXES.values())
    assert ships.scores == pytest.approx([1, 230 / 255, 0.8])
    assert ships[2].probabilities == pytest.approx(np.array([[0.8, 0.4, 0.3]]))
    assert len(Detector(model)(picture())) == 0
    assert Detector(model, conf=0.85)(SCENE).labels == ["cargo", "tanker"]
    assert Detector(model, every_class=True)(SCENE).labels == ships.labels


def test_the_card_says_how_likely_a_type_must_be(tmp_path):
    path = typed_model(tmp_path / "m.onnx", replace(TYPED_CARD, type_conf=0.35))
    assert Detector(path)(SCENE).labels == ["cargo", "tanker", "cargo"]


def test_the_general_class_must_come_first():
    with pytest.raises(InputError, match="not its first class"):
        replace(TYPED_CARD, general_class="cargo")


def test_other_models_give_no_probabilities(tmp_path):
    assert Detector(our_model(tmp_path / "m.onnx"))(SCENE).probabilities is None


def test_a_hull_that_is_taken_for_two_types_gets_one_box(model):
    assert Detector(model)(picture(red=BOXES["red"], green=BOXES["red"])).labels == ["cargo"]


@pytest.mark.parametrize("tiles", [False, True])
@pytest.mark.parametrize(
    ("only", "labels"),
    [(["Vessel"], ["cargo", "tanker", "vessel"]), (["tanker"], ["tanker"])],
)
def test_only_vessel_is_every_box_and_only_a_type_is_its_boxes(model, only, labels, tiles):
    assert Detector(model, only=only, tiles=tiles)(SCENE).labels == labels


def test_probabilities_stay_with_their_boxes_through_tiles(model):
    ships = Detector(model, tiles=True)(picture(512, 256, red=[50, 30, 52, 32], blue=BOXES["blue"]))
    assert ships.labels == ["cargo", "vessel"]
    assert ships.probabilities == pytest.approx(np.array([[1, 0.95, 0.6], [0.8, 0.4, 0.3]]))


class Wavering:
    """Takes one large ship for a cargo ship from afar, and for a tanker from close by."""

    card = replace(TYPED_CARD, tile_stills=True)

    def __call__(self, images):
        scale = images.shape[2] / 128
        scores = [0.8, 0.9, 0] if scale == 1 else [0.6, 0, 0.9]
        return np.float32([[[10, 10, 60, 30]]]) * scale, np.float32([[scores]])


@pytest.mark.parametrize(("only", "scores"), [("cargo", [0.7]), ("tanker", [])])
def test_only_chooses_among_the_merged_boxes(only, scores):
    predictor = Predictor(Wavering(), only=[only])
    found = detect_with_regions(predictor, picture(), [Region(0, 0, 256, 160)])
    assert found.scores == pytest.approx(scores)


def test_pre_labels_have_one_box_a_vessel_in_the_class_of_its_label(model, cli, tmp_path):
    write_image(tmp_path / "in/a.png", SCENE)
    formats = "--format", "yolo", "--format", "coco"
    cli("detect", tmp_path / "in", "--model", model, "--out", out := tmp_path / "out", *formats)
    assert (out / "yolo/classes.txt").read_text().split() == ["vessel", "cargo", "tanker"]
    assert np.loadtxt(out / "yolo/labels/a.txt")[:, 0].tolist() == [1, 2, 0]
    boxes = json.loads((out / "coco/annotations.json").read_text())["annotations"]
    assert [(box["category_id"], box["score"]) for box in boxes] == [(2, 1), (3, 0.902), (1, 0.8)]


def labelled(folder: Path, *names):
    """The scene, with its red, green and blue boxes under these names."""
    write_image(folder / "a.png", SCENE)
    classes = list(dict.fromkeys(names))
    (folder / "classes.txt").write_text("\n".join(classes))
    rows = (
        f"{classes.index(name)} {(x1 + x2) / 512} {(y1 + y2) / 320} {(x2 - x1) / 256} "
        f"{(y2 - y1) / 160}\n"
        for name, (x1, y1, x2, y2) in zip(names, BOXES.values(), strict=True)
    )
    (folder / "a.txt").write_text("".join(rows))
    return folder


@pytest.mark.parametrize(
    ("names", "scored"),
    [
        (["vessel"] * 3, ["vessel"]),
        (["boat"] * 3, ["vessel"]),
        (["cargo", "dredger", "tug"], ["vessel"]),
        (["vessel", "cargo", "pilot boat"], ["vessel"]),
        (["Cargo", "Tanker", "vessel"], ["Cargo", "Tanker", "vessel"]),
    ],
)
def test_eval_scores_types_only_if_the_model_knows_them_all(model, tmp_path, names, scored):
    data, out = labelled(tmp_path / "set", *names), tmp_path / "out"
    scores = evaluate(data, model, conf=0.3)
    assert (list(scores.classes), scores.boxes, scores.recall) == (scored, 3, 1)
    # By type, red's 1 x 0.6 as a tanker outranks the true one's 0.9 x 0.5.
    assert scores.map50 == pytest.approx(1 if len(scored) == 1 else (1 + 0.5 + 1) / 3)
    if names[0] == "cargo":
        evaluate(data, model, out=out)
        assert evaluate(data, predictions=out / "predictions.json").map50 == 1


def test_eval_scores_typed_labels_as_vessels_when_asked(model, tmp_path):
    data = labelled(tmp_path / "set", "tanker", "cargo", "cargo")
    as_one = DataOptions(rename=("*=vessel",))
    assert evaluate(data, model).map50 < 0.9 < evaluate(data, model, data_options=as_one).map50
