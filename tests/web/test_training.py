"""Training from the console, through its routes."""

import shutil
import subprocess
import sys

import pytest

from hullsight.core import errors
from hullsight.inference.model_files import find_model, find_weights
from hullsight.watch.backup import back_up, restore
from hullsight.watch.reloading import reload_site
from hullsight.watch.retraining import trainings
from hullsight.watch.retraining.record import Stage, Training, read_trainings
from tests.support.console import running_console
from tests.support.rig import until
from tests.support.teaching_site import label_rafts, running_site, write_raft_site

pytestmark = pytest.mark.slow
NORTH = {"camera": "north/1"}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(trainings, "NICENESS", 0)  # Or the other tests would starve it.
    return write_raft_site(tmp_path)


def listed(client):
    return client.get("/trainings").json()["trainings"]


def ended(client):
    until(lambda: not Stage(listed(client)[0]["stage"]).is_running)
    return listed(client)[0]


def plant(folder, name, stage=Stage.DONE, started_s=0):
    """A training whose model is the bundled one."""
    models = folder / "passages.db-models"
    Training(
        id=name, **NORTH, started_s=started_s, steps=1, base=None, old_model="old", stage=stage
    ).write(models)
    for path in find_model(None), find_weights(None):
        shutil.copy(path, models / name / f"best{path.suffix}")
    return models / name


def test_it_says_why_it_cannot_train(tmp_path, monkeypatch):
    with running_console(tmp_path) as console:
        client = console.client
        assert "needs 5 frames" in client.post("/trainings", json=NORTH).text
        assert "no camera" in client.post("/trainings", json={"camera": "south"}).text
        assert client.post("/trainings", json=NORTH | {"steps": 0}).status_code == 422
        assert "no such training" in client.put("/trainings/other/use").text
        label_rafts(console.service)
        assert "Put colours.safetensors beside" in client.post("/trainings", json=NORTH).text
        (tmp_path / "colours.safetensors").touch()
        monkeypatch.setattr(trainings, "SCRATCH_BYTES", shutil.disk_usage(tmp_path).total)
        assert "Make room on the disk" in client.post("/trainings", json=NORTH).text
        monkeypatch.setitem(errors.EXTRAS, "train", ("no_such_library",))
        assert "hullsight[train]" in client.get("/trainings").json()["unavailable"]
        assert "hullsight[train]" in client.post("/trainings", json=NORTH).text
        assert not listed(client)


def test_a_model_is_switched_to_backed_up_and_left_again(site, tmp_path):
    plant(tmp_path, "a"), plant(tmp_path, "b", started_s=1)
    typed = site.read_text()
    with running_site(site) as (service, client):
        assert "does not use" in client.delete("/trainings/a/use").text
        for name in "ab":
            client.put(f"/trainings/{name}/use").raise_for_status()
        assert service.cameras["north/1"].detector.conf == 0.25
        back_up(site, tmp_path / "backup.zip")
        for name in "ba":
            client.delete(f"/trainings/{name}/use").raise_for_status()
        assert service.cameras["north/1"].detector.conf == 0.3
        assert "model =" not in site.read_text() and "model =" not in typed

    restore(tmp_path / "backup.zip", new := tmp_path / "new")
    shutil.copy(tmp_path / "clip.mp4", new)
    with running_site(new / "site.toml") as (service, client):
        shown = [(it["id"], it["in_use"], it["way_back"]) for it in listed(client)]
        assert shown == [("b", True, "a"), ("a", False, None)]
        client.delete("/trainings/b/use").raise_for_status()
        assert [it["in_use"] for it in listed(client)] == [False, True]


@pytest.mark.parametrize("while_running", [True, False])
def test_a_renamed_camera_can_still_go_back(site, tmp_path, while_running):
    plant(tmp_path, "a"), plant(tmp_path, "b", started_s=1)
    with running_site(site) as (service, client):
        for name in "ab":
            client.put(f"/trainings/{name}/use").raise_for_status()
        site.write_text(site.read_text().replace("north/1", "quay"))
        if while_running:
            reload_site(service)
            assert [it["camera"] for it in listed(client)] == ["quay", "quay"]
    with running_site(site) as (service, client):
        for name in "ba":
            client.delete(f"/trainings/{name}/use").raise_for_status()
        assert "model =" not in site.read_text()


def test_cancelling_leaves_nothing_and_only_unneeded_models_are_deleted(site, tmp_path):
    for number in range(8):
        plant(tmp_path, str(number), started_s=number)
    cut_short = plant(tmp_path, "killed", Stage.TRAINING, 9)
    with running_site(site) as (service, client):
        assert "service stopped" in listed(client)[0]["fault"]
        assert [path.name for path in cut_short.iterdir()] == ["training.json"]
        assert "has no model" in client.put("/trainings/killed/use").text
        for name in "01":
            client.put(f"/trainings/{name}/use").raise_for_status()
        label_rafts(service)
        name = client.post("/trainings", json=NORTH).json()["id"]
        assert "is running" in client.post("/trainings", json=NORTH).text
        until(lambda: (cut_short.with_name(name) / "scratch/log.txt").exists())
        client.post(f"/trainings/{name}/cancel").raise_for_status()
        assert ended(client)["stage"] == "cancelled"
        until(lambda: not cut_short.exists())
        kept = read_trainings(cut_short.parent)
        assert [it.id for it in kept] == [*"0134567", name]
        assert kept[-1].base is None  # It began from the bundled model, as the one in use did.
        assert [path.name for path in cut_short.with_name(name).iterdir()] == ["training.json"]


def test_a_process_that_dies_is_told_of(site, monkeypatch):
    popen, dying = subprocess.Popen, [sys.executable, "-c", "input(); exit(9)"]
    monkeypatch.setattr(subprocess, "Popen", lambda _, **options: popen(dying, **options))
    with running_site(site) as (service, client):
        label_rafts(service)
        client.post("/trainings", json=NORTH).raise_for_status()
        assert "ended with status 9" in ended(client)["fault"]
