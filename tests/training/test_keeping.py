import numpy as np
import pytest
import torch

import hullsight
from hullsight.core.architecture import preset
from hullsight.core.card import ModelCard
from hullsight.core.errors import InputError
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.read.load import load_dataset
from hullsight.inference.model_files import find_weights
from hullsight.models.predictions import Predictions, anchor_grid
from hullsight.models.weights import load_network, read_tensors
from hullsight.training import keeping
from hullsight.training.checkpoint import Checkpoint
from hullsight.training.data.loader import TrainLoader
from hullsight.training.data.targets import CROWD, REHEARSED, Targets
from hullsight.training.distributed import Distributed
from hullsight.training.losses.keeping import KeepingLoss
from hullsight.training.recipe import Recipe
from hullsight.training.run import ActiveRun
from tests.support.blocks import write_blocks

TYPED = ModelCard("typed", ("vessel", "cargo", "sailing"), general_class="vessel")


@pytest.fixture
def no_export(monkeypatch):
    monkeypatch.setattr(ActiveRun, "export_and_report", lambda *_: None)


@pytest.mark.parametrize(
    ("card", "given", "classes", "general", "ids"),
    [
        (TYPED, ["Boat"], TYPED.classes, "vessel", [0]),
        (TYPED, ["pilot", "Cargo", "vessel"], (*TYPED.classes, "pilot"), "vessel", [3, 1, 0]),
        (ModelCard("one", ("vessel",)), ["ship"], ("vessel",), None, [0]),
        (ModelCard("one", ("vessel",)), ["tug"], ("vessel", "tug"), "vessel", [1]),
        (
            ModelCard("two", ("tug", "buoy")),
            ["ferry", "tug"],
            ("tug", "buoy", "ferry"),
            None,
            [2, 0],
        ),
    ],
)
def test_the_data_s_classes_join_the_model_s(tmp_path, card, given, classes, general, ids):
    count = len(given)
    sample = Sample(tmp_path, 9, 9, np.ones((count, 4)), np.arange(count), np.zeros(count, bool))
    dataset = Dataset(tmp_path, tuple(given), {"train": [sample]})
    card = keeping.with_new_classes(card, dataset)
    assert (card.classes, card.general_class) == (classes, general)
    assert keeping.relabelled(dataset, classes).splits["train"][0].class_ids.tolist() == ids


def pulls(rows):
    """Which way the loss draws each anchor's scores, which are 0.5. The teacher's are 0.9."""
    grid = anchor_grid(64, 64, torch.zeros(1))
    sides = torch.zeros(1, 84, 4, 16)
    sides[..., 2] = 9
    logits = torch.zeros(1, 84, 4, requires_grad=True)
    taught = torch.tensor([0.9, 0.9, 0.7, 0.01]).logit().expand(1, 84, 4)
    ours, theirs = (Predictions(sides, each, None, None, *grid) for each in (logits, taught))
    loss = KeepingLoss(preset("fast"), 1, general=True, known=3)
    sum(loss(ours, Targets.of([np.array(rows)]), (64, 64), None, theirs).values()).backward()
    return -logits.grad[0].sign(), grid[0]


@pytest.mark.parametrize(
    ("class_id", "types"),
    [
        (0, [1, 1, -1]),  # No type is told, so the teacher's hold.
        (2, [-1, 1, -1]),
        (3, [1, -1, 1]),  # Under a new type, the old ones go to 0.54 and 0.42.
    ],
)
def test_a_box_teaches_its_type_and_the_teacher_the_rest(class_id, types):
    ways, centres = pulls([[12, 12, 44, 44, class_id]])
    assert ways[27].tolist() == [1, *types]  # The anchor at 28, 28.
    assert (ways[centres[:, 0] > 44] == torch.tensor([-1, 0, 0, 0])).all()


def test_the_teacher_rules_rehearsed_regions_and_nobody_ignored_ones():
    ways, centres = pulls([[0, 0, 32, 32, REHEARSED], [32, 0, 64, 32, CROWD]])
    is_left, is_top = (centres < 32).T
    assert (ways[is_left & is_top] == torch.tensor([1, 1, 1, -1])).all()
    assert (ways[~is_left & is_top] == 0).all()
    assert (ways[~is_top] == torch.tensor([-1, 0, 0, 0])).all()


def test_an_ignored_region_stays_ignored_however_little_of_it_shows(tmp_path):
    [plain] = load_dataset(write_blocks(tmp_path, count=1)).splits["train"]
    ignored = np.array([[0, 0, 2000, 1200]], np.float32)
    box = np.array([[900, 600, 930, 620]], np.float32)
    sample = Sample(plain.path, 2000, 1200, box, plain.class_ids, plain.crowd, ignored)
    recipe = Recipe(batch=1, shift=0).settled(starts_trained=True)
    loader = TrainLoader([sample], 2000, recipe, Distributed(torch.device("cpu")))
    for number in range(8):
        [(images, targets)] = loader.epoch(number, lambda: 0.99)
        whole = torch.tensor([[0.0, 0, images.shape[3], images.shape[2]]])
        torch.testing.assert_close(targets[targets.class_ids == CROWD].xyxy, whole)


@pytest.mark.slow
def test_a_small_set_adds_to_the_bundled_model_and_says_so(cli, tmp_path):
    data, out = write_blocks(tmp_path / "data"), tmp_path / "run"
    said = cli("train", data, "--out", out, "--epochs", 60, "--no-adaptive-canvas").out
    assert "and added red, yellow" in said and "Now: 4 of 4 vessels found" in said
    old, new = hullsight.Detector(), hullsight.Detector(out)
    assert new.card.classes == (*old.card.classes, "red", "yellow")
    assert (new.card.general_class, new.card.conf) == ("vessel", old.card.conf)
    pictures = sorted((tmp_path / "data/images/val").iterdir())
    assert [new(path).labels[0] for path in pictures] == ["red", "yellow"] * 2
    score = cli("eval", data, "--model", out, "--json").json["map50"]
    assert score == pytest.approx(new.card.scores["map50"], abs=1e-3)
    before, after = (read_tensors(find_weights(each))[0] for each in (None, out))
    for name in (name for name in before if ".running_" in name):
        torch.testing.assert_close(after[name], before[name].float())


def test_the_result_is_a_mix_and_resumes_exactly(tmp_path, no_export):
    data = write_blocks(tmp_path / "data", classes=("red",))
    options = {"epochs": 3, "learning_rate": 0.02}
    hullsight.train(data, out=tmp_path / "whole", **options)

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hullsight.train(data, out=tmp_path / "broken", callbacks=[stop], **options)
    hullsight.train(data, out=tmp_path / "broken", resume=True)
    tensors = Checkpoint.read(tmp_path / "whole").tensors
    torch.testing.assert_close(
        Checkpoint.read(tmp_path / "broken").tensors, tensors, atol=0, rtol=0
    )

    name = "head.levels.0.classify.weight"
    start = load_network(find_weights(None))[0].state_dict()[name]
    trained = tensors[f"training/network/{name}"]
    mixed = start + (1 - keeping.START_SHARE) * (trained[:8] - start)
    assert (trained[:8] - start).abs().max() > 0.01
    torch.testing.assert_close(tensors[name], torch.cat([mixed, trained[8:]]), atol=1e-4, rtol=0)


def test_only_a_whole_model_can_be_kept(tmp_path):
    with pytest.raises(InputError, match="--keep needs"):
        hullsight.train(
            write_blocks(tmp_path / "data"), out=tmp_path / "run", model="yolo11n", keep=1
        )
