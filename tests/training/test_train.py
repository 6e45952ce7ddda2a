import json
import time
from contextlib import suppress

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hullsight
from hullsight.core.errors import InputError
from hullsight.media.images import write_image
from hullsight.models.weights import load_network, read_tensors
from hullsight.training import run as running
from hullsight.training.checkpoint import Checkpoint
from hullsight.training.learner import Learner
from tests.support.blocks import write_blocks

pytestmark = pytest.mark.slow

STILL = {"mosaic": 0, "zoom": 0, "shift": 0, "flip": 0, "hue": 0, "saturation": 0, "brightness": 0}


@pytest.fixture
def data(tmp_path):
    return write_blocks(tmp_path / "data")


@pytest.fixture
def no_export(monkeypatch):
    """Exporting and reporting take longer than these runs do."""
    monkeypatch.setattr(running.ActiveRun, "export_and_report", lambda *_: None)


@pytest.mark.parametrize("model", ["fast", "yolo11n", "yolov13n", "msc-yolo", "ak-dsam-yolov13"])
def test_every_model_overfits_a_few_pictures(data, tmp_path, monkeypatch, no_export, model):
    monkeypatch.setattr(Checkpoint, "write", lambda *_: None)
    recipe = {"epochs": 50, "optimiser": "adamw", "adaptive_canvas": False, "keep": 0, **STILL}
    run = hullsight.train(data, out=tmp_path / "run", model=model, validate_every=50, **recipe)
    assert run.scores.map50 > 0.99
    assert run.scores.map50_95 > 0.8


def test_the_default_recipe_learns(data, tmp_path, monkeypatch, no_export):
    monkeypatch.setattr(Checkpoint, "write", lambda *_: None)
    run = hullsight.train(data, out=tmp_path / "run")
    assert len(run.history) == 100
    assert run.scores.map50 > 0.9


def test_the_command_leaves_a_model_that_scores_as_it_said(cli, data, tmp_path):
    out = tmp_path / "run"
    options = ["--epochs", 30, "--validate-every", 30, "--no-adaptive-canvas", "--mosaic", 0]
    trained = cli("train", data, "--out", out, *options, "--keep", 0, "--json").json
    assert trained["map50"] > 0.3
    assert cli("eval", data, "--model", out, "--json").json["map50"] == pytest.approx(
        trained["map50"], abs=1e-3
    )
    card = hullsight.Detector(out).card
    assert (card.name, card.classes, card.size) == ("fast", ("red", "yellow"), 96)
    assert (out / "report.html").exists()

    again = cli("train", data, "--out", out)
    assert again.status == 1
    assert "holds an earlier run" in again.err


@pytest.mark.parametrize(
    "options",
    [
        {"model": "yolov13n", "switches": {"box_loss": "wiou"}, "mixup": 0.5, "weather": 0.5},
        {"model": "yolo11n", "recipe": "msc-yolo", "size": 96, "nominal_batch": 4},
    ],
)
def test_a_resumed_run_ends_with_the_same_weights(data, tmp_path, monkeypatch, no_export, options):
    options = {"epochs": 3, "batch": 2, **options}
    hullsight.train(data, out=tmp_path / "unbroken", **options)

    update = Learner.update

    def interrupted(learner):
        if learner.updates == 3:
            raise KeyboardInterrupt
        update(learner)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Learner, "update", interrupted)
        hullsight.train(data, out=tmp_path / "broken", **options)
    hullsight.train(data, out=tmp_path / "broken", resume=True)

    for name in ("last.safetensors", "best.safetensors"):
        unbroken, resumed = (
            read_tensors(tmp_path / run / name)[0] for run in ("unbroken", "broken")
        )
        torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_resuming_refuses_other_settings_or_data(data, tmp_path, no_export):
    out = tmp_path / "run"
    hullsight.train(data, out=out, model="yolo11n", epochs=1)
    with pytest.raises(InputError, match="began with epochs 1, not 5"):
        hullsight.train(data, out=out, resume=True, epochs=5)
    with pytest.raises(InputError, match="began with base yolo11, not fast"):
        hullsight.train(data, out=out, resume=True, model="fast")
    with pytest.raises(InputError, match="not the data"):
        hullsight.train(write_blocks(tmp_path / "more", count=5), out=out, resume=True)


def test_minutes_fit_the_whole_schedule(data, tmp_path, monkeypatch, no_export):
    now, update = [0.0], Learner.update

    def ten_second_update(learner):
        now[0] += 10
        update(learner)

    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(Learner, "update", ten_second_update)
    history = hullsight.train(data, out=tmp_path / "run", model="yolo11n", minutes=1).history
    assert len(history) == 6
    assert history[-1].learning_rate == pytest.approx(0.003 * (1 - 0.99 * 5 / 6))
    assert history[-1].map50 is not None


def test_early_stopping_keeps_the_best_epoch(data, tmp_path, monkeypatch, no_export):
    scores, validate = iter([0.1, 0.5, 0.4, 0.3]), running.validate

    def scripted(*arguments):
        result = validate(*arguments)
        object.__setattr__(result.scores, "map50_95", next(scores))
        return result

    monkeypatch.setattr(running, "validate", scripted)
    run = hullsight.train(data, out=tmp_path / "run", model="yolo11n", patience=2, validate_every=1)
    assert (len(run.history), run.scores.map50_95) == (4, 0.3)
    best, last = (load_network(run.folder / f"{name}.safetensors") for name in ("best", "last"))
    assert (best[1].scores, last[1].scores["map50_95"]) == ({}, 0.3)
    assert not torch.equal(*(next(network.parameters()) for network, _ in (best, last)))


def test_init_matches_classes_by_name_and_a_teacher_teaches(data, tmp_path, no_export):
    first = hullsight.train(data, out=tmp_path / "first", model="yolo11n", epochs=1)
    swapped = write_blocks(tmp_path / "swapped", classes=("yellow", "red"))
    second = hullsight.train(
        swapped, out=tmp_path / "second", init=first, epochs=1, learning_rate=1e-9, keep=0
    )
    before, after = (load_network(run.folder / "best.safetensors")[0] for run in (first, second))
    rows = [network.head.levels[0].classify.weight for network in (before, after)]
    torch.testing.assert_close(rows[1], rows[0].flip(0))

    taught = hullsight.train(data, out=tmp_path / "taught", teacher=first, epochs=1)
    assert taught.history[0].train_losses["teacher"] > 0
    with pytest.raises(InputError, match="not the classes"):
        hullsight.train(swapped, out=tmp_path / "wrong", teacher=first)
    with pytest.raises(InputError, match="does not fit"):
        hullsight.train(data, out=tmp_path / "wrong", init=first, model="fast")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--epochs", 3, "--minutes", 1], "not both"),
        (["--size", "big"], "not a usable size"),
        (["--recipe", "paper"], "no recipe 'paper'"),
        (["--switch", "msam=perhaps"], "msam: Input should be a valid boolean"),
        (["--init", "nowhere.safetensors"], "no weights at"),
        (["--device", "tpu"], "no device 'tpu'"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(cli, data, tmp_path, options, cause):
    outcome = cli("train", data, "--out", tmp_path / "run", *options)
    assert outcome.status != 0
    assert cause in " ".join(outcome.err.replace("│", "").split())
    assert not (tmp_path / "run").exists()


def test_a_run_replaces_neither_its_inputs_nor_a_report(data, tmp_path, no_export):
    options = {"model": "yolo11n", "epochs": 1}
    run = hullsight.train(data, out=tmp_path / "run", **options)
    with pytest.raises(InputError, match="would replace its input"):
        hullsight.train(data, out=run.folder, init=run.folder, overwrite=True, **options)
    assert (run.folder / "best.safetensors").exists()
    with pytest.raises(InputError, match="lies in the data set's folder"):
        hullsight.train(data, out=data.parent / "images" / "train" / "run", **options)
    (tmp_path / "scores.json").write_text("{}")
    with pytest.raises(InputError, match="no checkpoint to resume"):
        hullsight.train(data, out=tmp_path, resume=True, **options)


def test_pictures_that_were_cut_short_are_left_out(cli, data, tmp_path, no_export):
    for split in ("train", "val"):
        noise = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
        write_image(path := data.parent / "images" / split / "cut.jpg", noise)
        path.write_bytes(path.read_bytes()[:2000])
        (data.parent / "labels" / split / "cut.txt").write_text("0 0.5 0.5 0.2 0.2")
    options = "--model", "yolo11n", "--epochs", 1, "--rates.neck.out3", 0.5, "--json"
    outcome = cli("train", data, "--out", tmp_path / "run", *options)
    assert outcome.json["images"] == 4
    assert outcome.status == 1 and "2 of the pictures could not be read" in outcome.err
    assert Checkpoint.read(tmp_path / "run").state.recipe.rates["neck.out3"] == 0.5


def test_checkpoints_can_be_rarer_than_epochs(data, tmp_path, monkeypatch, no_export):
    saved = []
    monkeypatch.setattr(Checkpoint, "write", lambda own: saved.append(len(own.state.history)))
    options = {"model": "yolo11n", "steps": 5, "save_every": 2, "validate_every": 9}
    hullsight.train(data, out=tmp_path / "run", **options)
    assert saved == [2, 4, 5]


@pytest.mark.parametrize("resumed", [False, True])
def test_the_report_describes_the_epoch_in_best_onnx(data, tmp_path, monkeypatch, resumed):
    validate, out = running.validate, tmp_path / "run"

    def stop(epoch, network):
        if epoch.epoch == 2 and resumed:
            raise KeyboardInterrupt

    def first_is_best(learner, *others):
        """Scores the weights: those that were saved first get 0.9."""
        result, best = validate(learner, *others), out / "best.safetensors"
        stem = next(learner.ema.parameters())
        is_first = not best.exists() or torch.equal(stem, next(load_network(best)[0].parameters()))
        object.__setattr__(result.scores, "map50_95", 0.9 if is_first else 0.1)
        return result

    monkeypatch.setattr(running, "validate", first_is_best)
    monkeypatch.setattr(running, "export_onnx", lambda *_: None)
    options = {"out": out, "model": "yolo11n", "epochs": 3, "validate_every": 1, "resume": True}
    with suppress(KeyboardInterrupt):
        run = hullsight.train(data, callbacks=[stop], **options)
    if resumed:
        run = hullsight.train(data, **options)
    assert (run.scores.map50_95, run.best_scores.map50_95) == (0.1, 0.9)
    assert json.loads((out / "scores.json").read_text())["map50_95"] == 0.9
    assert "best.onnx (epoch 1)" in (out / "report.html").read_text()


def test_tensorboard_and_callbacks_get_each_epoch_once(data, tmp_path, no_export):
    seen = []

    def stop_once(epoch, network):
        seen.append((epoch.epoch, network.training))
        if len(seen) == 1:
            raise KeyboardInterrupt

    options = {"out": tmp_path / "run", "model": "yolo11n", "epochs": 3, "validate_every": 2}
    options |= {"resume": True, "tensorboard": True, "callbacks": [stop_once]}
    with pytest.raises(KeyboardInterrupt):
        hullsight.train(data, **options)
    history = hullsight.train(data, **options).history
    assert seen == [(1, False), (2, False), (3, False)]
    log = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload()
    assert [(event.step, event.value) for event in log.Scalars("train/box")] == [
        (epoch.epoch, pytest.approx(epoch.train_losses["box"])) for epoch in history
    ]
    assert [event.step for event in log.Scalars("scores/map50")] == [2, 3]


def test_a_stride_4_level_takes_the_smallest_ships(data, tmp_path, no_export):
    for labels in data.parent.glob("labels/*/*.txt"):
        labels.write_text("0 0.5 0.5 0.08 0.1")
    run = hullsight.train(data, out=tmp_path / "run", switches={"stride4": True}, epochs=2)
    shares = run.history[-1].level_shares
    assert list(shares) == ["4", "8", "16", "32"] and shares["4"] > 0.5
    with pytest.raises(InputError, match="other levels"):
        hullsight.train(data, out=tmp_path / "taught", teacher=run, epochs=1)
