import math
from dataclasses import replace

import pytest
import torch

import hullsight
from hullsight.core.architecture import preset
from hullsight.core.card import ModelCard
from hullsight.datasets.read.load import load_dataset
from hullsight.inference import model_files
from hullsight.models.network import Network
from hullsight.models.weights import load_network, save_network
from hullsight.studies.plan import read_plan
from hullsight.training.run import ActiveRun
from hullsight.training.start import InitWeights, Start, start_network
from tests.support.blocks import write_blocks
from tests.support.weights import shaken

IMAGES = torch.rand(1, 3, 64, 64)


@pytest.fixture
def typed(tmp_path):
    """A model that finds any vessel, and says of each whether it is red or yellow."""
    classes = "vessel", "red", "yellow"
    card = ModelCard("typed", classes, 96, preset("yolo11n"), iou=0.55, general_class="vessel")
    save_network(
        path := tmp_path / "typed.safetensors", shaken(Network(card.architecture, 3)), card
    )
    return path


@pytest.mark.parametrize("classes", [("red",), ("red", "yellow")])
def test_every_class_starts_from_the_general_one(typed, tmp_path, classes):
    dataset = load_dataset(write_blocks(tmp_path / "data", classes=classes))
    network = start_network(preset("yolo11n"), dataset, InitWeights.read(typed), True).eval()
    vessel = load_network(typed)[0](IMAGES).class_logits[..., :1]
    shared_out = (vessel - math.log(len(classes))).expand(-1, -1, len(classes))
    torch.testing.assert_close(network(IMAGES).class_logits, shared_out)


def test_a_general_class_teaches_one_class_and_its_overlap_is_kept(typed, tmp_path, monkeypatch):
    monkeypatch.setattr(ActiveRun, "export_and_report", lambda *_: None)
    data = write_blocks(tmp_path / "data", classes=("red",))
    run = hullsight.train(data, out=tmp_path / "run", init=typed, teacher=typed, epochs=1)
    assert run.history[0].train_losses["teacher"] > 0
    card = load_network(run.folder / "best.safetensors")[1]
    assert (card.classes, card.general_class, card.iou) == (("red",), None, 0.55)


def test_dsam_added_to_a_trained_model_starts_with_its_answers(typed, tmp_path):
    dataset = load_dataset(write_blocks(tmp_path / "data"))
    plain, refined = (
        start_network(replace(preset("yolo11n"), dsam=dsam), dataset, InitWeights.read(typed), True)
        for dsam in (False, True)
    )
    torch.testing.assert_close(vars(refined.eval()(IMAGES)), vars(plain.eval()(IMAGES)))


def test_a_shipped_model_is_found_by_its_name(typed, tmp_path, monkeypatch):
    monkeypatch.setattr(model_files, "BUNDLED", tmp_path / "weights/fast.onnx")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").mkdir()
    shipped = typed.rename(tmp_path / "weights/msc-yolo.safetensors")
    shipped.with_suffix(".onnx").touch()
    assert model_files.find_model("msc-yolo") == shipped.with_suffix(".onnx")
    assert Start.chosen(None, {}, "msc-yolo").weights.path == shipped
    assert Start.chosen("msc-yolo", {}, None).weights is None

    (tmp_path / "msc-yolo").mkdir()
    (own := tmp_path / "msc-yolo/best.onnx").touch()
    assert model_files.find_model("msc-yolo").resolve() == own

    # A study's names are read beside its file, whatever the working folder holds.
    plan = tmp_path / "weights/plan.toml"
    plan.write_text('variant = [{name="a", model="fast", init="msc-yolo"}]')
    assert model_files.find_weights(read_plan(plan).variants[0].init) == shipped
    assert read_plan(plan.rename(tmp_path / "plan.toml")).variants[0].init == own.parent


def test_a_study_in_another_folder_can_start_from_random_weights(tmp_path):
    (plan := tmp_path / "plan.toml").write_text('variant = [{name="a", model="fast", init="none"}]')
    assert Start.chosen("fast", {}, read_plan(plan).variants[0].init).weights is None
