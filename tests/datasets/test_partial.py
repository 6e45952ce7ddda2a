import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

from hullsight.core.detections import Detections
from hullsight.core.errors import InputError
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.options import DataOptions
from hullsight.datasets.read.load import load_dataset
from hullsight.datasets.write import write_dataset
from hullsight.evaluation.eval_set import match_classes
from hullsight.evaluation.ground_truth import load_ground_truth
from tests.support.datasets import BOX, ROW, make

LEFT = [0, 0, 110, 100]
MAY_DAY_S = 1_777_593_600.25


def written(root, to="yolo", names=("whole", "part")):
    make(root, {"whole.jpg": None, "part.jpg": None})
    box = np.array([BOX], np.float32), np.zeros(1, int), np.zeros(1, bool)
    samples = {
        "whole": Sample(root / "whole.jpg", 200, 100, *box, camera="=quay, 船", time_s=MAY_DAY_S),
        "part": Sample(root / "part.jpg", 200, 100, *box, np.array([LEFT]), "bay", 0.0),
    }
    dataset = Dataset(root, ("tug", "ferry"), {"train": [samples[name] for name in names]})
    write_dataset(dataset, root / "out", to)
    return root / "out"


def test_other_tools_are_shown_only_the_whole_pictures(tmp_path):
    out = written(tmp_path)
    train = yaml.safe_load((out / "data.yaml").read_text())["train"]
    assert [path.name for path in (out / train).rglob("*")] == ["whole.jpg"]
    whole, part = load_dataset(out).splits["train"]
    assert not whole.is_partial
    assert part.ignored.round(2).tolist() == [LEFT]
    assert part.xyxy.round(2).tolist() == [BOX]


def test_a_set_may_have_no_whole_picture(tmp_path):
    [part] = load_dataset(written(tmp_path, names=["part"])).splits["train"]
    assert part.is_partial


@pytest.mark.parametrize("to", ["yolo", "voc", "coco"])
def test_cameras_and_times_are_kept(tmp_path, to):
    samples = load_dataset(written(tmp_path, to)).samples()
    assert {(it.camera, it.time_s) for it in samples} == {("=quay, 船", MAY_DAY_S), ("bay", 0)}


def test_coco_gets_a_crowd_of_each_class(tmp_path):
    notes = COCO(written(tmp_path, "coco") / "train.json").anns.values()
    crowds = [(it["category_id"], it["bbox"]) for it in notes if it["iscrowd"]]
    assert crowds == [(1, LEFT), (2, LEFT)]


def test_a_detection_in_an_ignored_region_is_neither_right_nor_wrong(tmp_path):
    truth = load_ground_truth(written(tmp_path, names=["part"]), None, DataOptions(), True)
    xyxy = np.array([BOX, [10, 10, 30, 30], [150, 10, 170, 30]], np.float32)
    found = Detections(xyxy, np.ones(3, np.float32), np.zeros(3, int), ("tug",))
    [scored] = match_classes(truth, ["tug"], "model").eval_set([found]).detections
    assert scored.xyxy.tolist() == [BOX, [150, 10, 170, 30]]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.ignore", "10 10 50 50", "each from 0 to 1"),
        ("pictures.csv", "picture;camera;time\r\na.jpg;bay;1/5/26", "line 2: .* is not a time"),
    ],
)
def test_faults_are_named(tmp_path, name, text, said):
    make(tmp_path, {"a.jpg": None, "a.txt": ROW, "classes.txt": "tug", name: text})
    with pytest.raises(InputError, match=said):
        load_dataset(tmp_path)


def test_an_ignored_region_without_a_label_file_does_not_become_background(tmp_path):
    files = {"a.jpg": None, "a.txt": ROW, "classes.txt": "tug", "b.jpg": None}
    make(tmp_path, {**files, "b.ignore": "0.5 0.5 1 1"})
    with pytest.raises(InputError, match=r"b\.ignore: it is read only beside b\.txt"):
        load_dataset(tmp_path)
    (tmp_path / "b.txt").touch()
    assert [it.is_partial for it in load_dataset(tmp_path).samples()] == [False, True]


def test_another_tools_table_is_passed_over(tmp_path):
    files = {"a.jpg": None, "a.txt": ROW, "classes.txt": "tug", "pictures.csv": b"\xe4,\xff\n1,2"}
    assert load_dataset(make(tmp_path, files)).samples()[0].camera is None


def test_a_table_of_origins_may_be_typed_loosely(tmp_path):
    table = "May\r\n\r\nTime ; Picture; Camera\r\n2026-05-01 00:00:00.25; a.jpg; bay \r\n;;\r\n"
    files = {"a.jpg": None, "a.txt": ROW, "classes.txt": "tug", "pictures.csv": table}
    [sample] = load_dataset(make(tmp_path, files)).samples()
    assert (sample.camera, sample.time_s) == ("bay", MAY_DAY_S)
