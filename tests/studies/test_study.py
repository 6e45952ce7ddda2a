import csv
import json
import logging
import pickle
import shutil

import numpy as np
import pytest

from hullsight import InputError
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.options import DataOptions
from hullsight.evaluation.eval_set import EvalSet
from hullsight.evaluation.ground_truth import GroundTruth, load_ground_truth
from hullsight.evaluation.history import write_history
from hullsight.inference.model_files import find_weights
from hullsight.media.images import write_image
from hullsight.models.weights import load_network
from hullsight.studies import run as study_run
from hullsight.studies import study
from hullsight.studies.options import StudyOptions
from hullsight.studies.plan import BUILT_IN, Variant, read_plan
from hullsight.synthetic.scene import harbour_picture
from hullsight.training.recipe import Recipe
from tests.support.coco_cases import by_pycocotools, random_coco, save, square_set

pytestmark = pytest.mark.slow

TRAINED = """
[training]
size = 64
epochs = 2
batch = 4

[[variant]]
name = "{name}"
model = "yolo11n"
"""


def test_a_study_resumes_and_shares_its_runs(tmp_path, cli, monkeypatch):
    data, out = square_set(tmp_path / "set", splits=("train", "val", "test")), tmp_path / "out"
    for name in ("first", "second"):
        (tmp_path / f"{name}.toml").write_text(TRAINED.format(name=name))
    monkeypatch.setattr(study, "_BENCH_SECONDS", 0)

    class StopAfterAnEpoch(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("Epoch 1"):
                raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(logging.getLogger("hullsight.training.run"), "handlers", [StopAfterAnEpoch()])
        logging.getLogger("hullsight").setLevel(logging.INFO)
        study.run_study(tmp_path / "first.toml", [data], StudyOptions(out), DataOptions(), {})

    thresholds, score = [], EvalSet.score
    monkeypatch.setattr(EvalSet, "score", lambda s, conf: thresholds.append(conf) or score(s, conf))
    first = cli("study", tmp_path / "first.toml", data, "--out", out, "--json")
    assert "Resuming after epoch 1" in first.err
    assert "test split" in first.json["protocols"]["set"]
    (row,) = first.json["rows"]
    assert row["parameters"] == pytest.approx(2.59e6, rel=0.01) and row["latency_ms"] > 0

    (run,) = out.glob("**/best.safetensors")
    assert thresholds == [load_network(run)[1].conf]  # From val, and not tuned on test.

    monkeypatch.setattr(study_run, "train", lambda *_, **__: pytest.fail("trained again"))
    perfect = [
        {"image_id": f"test{i}", "category_id": i % 2, "bbox": [16, 16, 32, 32], "score": 0.9}
        for i in range(4)
    ]
    rival = f"rival={save(tmp_path / 'rival.json', perfect)}"
    second = cli("study", tmp_path / "second.toml", data, "--out", out, "--row", rival, "--json")
    assert second.json["rows"][0]["runs"] == row["runs"]
    assert second.json["rows"][1]["map50_95"] == 1
    assert (out / "second/plots/detections-1.pdf").exists()

    longer = cli("study", tmp_path / "first.toml", data, "--out", out, "--epochs", 3)
    assert longer.status == 1 and "--overwrite" in longer.err


def test_outside_predictions_alone_make_a_study_over_two_sets(tmp_path, cli):
    rows, expected = [], []
    for seed, name in enumerate(["north", "south"]):
        truth, predictions = random_coco(seed, pictures=40)
        save(tmp_path / name / "val.json", truth)
        for variant, kept in ("all", predictions), ("=half_&<b>", predictions[::3]):
            file = save(tmp_path / f"{len(rows)}.json", kept).name
            rows.append(f'[[variant]]\nname="{variant}"\ndata="{name}"\npredictions="{file}"\n')
            expected.append(by_pycocotools(truth, kept).stats[0])
    (tmp_path / "rivals.toml").write_text("gflops = 8.7\n".join(rows))
    sets = tmp_path / "north/val.json", tmp_path / "south"
    assert cli("study", tmp_path / "rivals.toml", *sets, "--out", tmp_path / "out").status == 0

    folder = tmp_path / "out/rivals"
    with (folder / "tables.csv").open(encoding="utf-8-sig") as file:
        table = list(csv.DictReader(file))
    assert [float(row["map50_95"]) for row in table] == pytest.approx(expected)
    assert (table[1]["variant"], table[1]["map50_verdict"]) == ("'=half_&<b>", "loss")
    assert r"=half\_\&$<$b$>$ &" in (folder / "tables.tex").read_text()
    assert "<b>" not in (folder / "report.html").read_text()
    assert len(json.loads((folder / "results.json").read_text())["rows"]) == 4


@pytest.fixture
def folder_of(tmp_path):
    data = square_set(tmp_path / "set")

    def folder(variant, **recipe):
        study_data = study_run.StudyData.of(load_ground_truth(data, None, DataOptions()), tmp_path)
        # Through pickle, as a run travels to a Ray worker.
        return pickle.loads(pickle.dumps(study_data.run(variant, Recipe(**recipe), False))).folder

    return folder


def test_a_run_is_named_by_what_decides_its_weights(tmp_path, folder_of):
    msc = Variant(name="a", model="msc-yolo")
    spelt = Variant(
        name="b", model="yolo11n", switches=dict.fromkeys(["msam", "cpg", "sda_head"], 1)
    )
    usual = folder_of(msc)
    assert folder_of(spelt) == usual
    assert usual not in (folder_of(msc, seed=1), folder_of(msc, mixup=0.1))
    (tmp_path / "set/labels/train/train0.txt").write_text("0 0.5 0.5 0.5 0.25\n")
    assert folder_of(msc) != usual


def test_the_built_in_studies_have_the_papers_rows_and_share_runs(folder_of):
    runs = {
        name: {folder_of(v, **v.training) for v in read_plan(path).variants if v.model != "fast"}
        for name, path in BUILT_IN.items()
    }
    assert {name: len(own) for name, own in runs.items()} == {
        "msc-ablation": 8, "ak-dsam-ablation": 8, "losses": 6, "upsamplers": 5,
        "small-objects": 3, "models": 4, "weather": 2,
    }  # fmt: skip
    assert len(runs["losses"] & runs["ak-dsam-ablation"]) == 2
    assert runs["models"] < runs["msc-ablation"] | runs["ak-dsam-ablation"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('model = "yolo11n"\nswitches = { msamm = true }', "'b'.*no switch 'msamm'"),
        ('model = "yolo11n"\ntraining = { epoch = 3 }', "'b'.*epoch"),
        ('model = "yolo11n"\nmsam = true', "msam"),
        ('model = "yolo11n"\ngflops = 3', "no use for gflops"),
        ('predictions = "absent.json"', "no file .*absent.json"),
        ('model = "yolo11n"\ndata = "elsewhere"', "no data set"),
        ("model = yolo11n", "not valid TOML"),
        ("", "either a model or predictions"),
    ],
)
def test_a_faulty_study_is_refused_before_any_training(tmp_path, row, message):
    plan, data = tmp_path / "plan.toml", square_set(tmp_path / "set")
    plan.write_text(f'{TRAINED.format(name="a")}\n[[variant]]\nname = "b"\n{row}')
    with pytest.raises(InputError, match=message):
        study.run_study(plan, [data], StudyOptions(tmp_path / "out"), DataOptions(), {})
    assert not (tmp_path / "out").exists()


def test_a_run_that_keeps_is_scored_on_the_classes_of_the_data(tmp_path, monkeypatch):
    def train(*_, out, **__):
        shutil.copy(find_weights(None), out / "last.safetensors")
        write_history(out / "history.json", [])

    monkeypatch.setattr(study_run, "train", train)
    pixels, xyxy = harbour_picture(3)
    write_image(picture := tmp_path / "a.png", pixels)
    ids, crowd = np.zeros(len(xyxy), int), np.zeros(len(xyxy), bool)
    dataset = Dataset(tmp_path, ("ship",), {"val": [Sample(picture, 640, 360, xyxy, ids, crowd)]})
    data = study_run.StudyData.of(GroundTruth(dataset, "val"), tmp_path / "runs")
    run = data.run(Variant(name="kept", model="fast"), Recipe(keep=1), weather=False)
    run.complete("cpu")
    assert run.scored().scores.classes["ship"].map50 > 0.5
