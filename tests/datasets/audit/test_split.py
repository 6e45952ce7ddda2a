from collections import Counter

import pytest

from hullsight.core.errors import InputError
from hullsight.datasets.audit.split import split_dataset, with_validation
from hullsight.datasets.options import SplitOptions
from hullsight.datasets.read.load import load_dataset
from tests.support.datasets import make, shot


def build(root, shots):
    files = {name: content for each in shots for name, content in each.items()}
    return load_dataset(make(root, {**files, "classes.txt": "tug\nferry"}))


def stems(dataset):
    return {split: [s.path.stem for s in samples] for split, samples in dataset.splits.items()}


def is_uncut(dataset, group_of):
    homes = {(group_of(stem), split) for split, part in stems(dataset).items() for stem in part}
    return len(homes) == len({group for group, _ in homes})


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    shots = [shot(str(n), view=n, x=50, class_id=int(n < 10)) for n in range(60)]
    return build(tmp_path_factory.mktemp("photos"), shots)


@pytest.fixture(scope="module")
def cameras(tmp_path_factory):
    shots = [
        shot(f"cam{camera}_2024-05-0{day}_{n}", view=camera, x=day * 25, y=n * 40)
        for camera in range(6)
        for day in range(1, 7)
        for n in range(2)
    ]
    return build(tmp_path_factory.mktemp("cameras"), shots)


@pytest.mark.parametrize("seed", range(3))
def test_each_class_is_divided_in_the_ratio(photos, seed):
    splits = split_dataset(photos, SplitOptions(seed=seed)).dataset.splits
    counts = {k: Counter(int(s.class_ids[0]) for s in part) for k, part in splits.items()}
    assert counts == {"train": {0: 40, 1: 8}, "val": {0: 5, 1: 1}, "test": {0: 5, 1: 1}}


def test_the_seed_decides(photos):
    first, again, other = (split_dataset(photos, SplitOptions(seed=n)).dataset for n in (0, 0, 1))
    assert stems(first) == stems(again) != stems(other)


@pytest.mark.parametrize(
    ("group_by", "part"),
    [("auto", slice(4)), ("view", slice(4)), ("day", slice(5, 15)), ("clip", slice(15)),
     (r"-(\d\d)_", slice(13, 15))],
)  # fmt: skip
def test_groups_are_never_cut(cameras, group_by, part):
    result = split_dataset(cameras, SplitOptions("4:1:1", group_by))
    assert [len(samples) for samples in result.dataset.splits.values()] == [48, 12, 12]
    assert is_uncut(result.dataset, lambda stem: stem[part])


@pytest.mark.parametrize("group_by", ["camera", "day"])
def test_the_cameras_and_days_of_pictures_csv_are_never_cut(tmp_path, group_by):
    names = {f"{n}x": n % 4 for n in range(24)}
    rows = [f"{name}.png,quay {n},2026-05-0{n + 1}T12:00" for name, n in names.items()]
    table = {"pictures.csv": "\n".join(["picture,camera,time", *rows])}
    dataset = build(tmp_path, [table, *(shot(name, view, 50) for view, name in enumerate(names))])
    result = split_dataset(dataset, SplitOptions("1:1", group_by))
    assert result.groups == 4
    assert is_uncut(result.dataset, names.get)


def test_roboflows_copies_stay_together(tmp_path):
    shots = [shot(f"{n}_jpg.rf.{copy}f", 3 * n + copy, 50) for n in range(10) for copy in range(3)]
    result = split_dataset(build(tmp_path, shots), SplitOptions())
    assert result.groups == 10
    assert is_uncut(result.dataset, lambda stem: stem[0])


def test_a_fixed_camera_loses_only_true_duplicates(tmp_path, caplog):
    shots = [shot(f"f{n}", 0, x=n * 20) for n in range(9)]
    shots += [
        shot("other-ship", 0, x=20, colour=(0, 90, 255)),
        shot("other-class", 0, 20, class_id=1),
    ]
    dataset = build(tmp_path, [*shots, shot("same", 0, x=20, light=8)])
    result = split_dataset(dataset, SplitOptions())
    assert result.duplicates == {tmp_path / "same.png": tmp_path / "f1.png"}
    assert len(result.dataset.samples()) == 11
    assert "runs of neighbouring names" in caplog.text

    kept = split_dataset(dataset, SplitOptions("1:1:1", keep_duplicates=True)).dataset
    assert len(kept.samples()) == 12
    assert is_uncut(kept, lambda stem: stem.replace("same", "f1"))


def test_training_holds_out_days_and_says_so(cameras, caplog):
    dataset = with_validation(cameras)
    assert (len(dataset.splits["train"]), len(dataset.splits["val"])) == (60, 12)
    assert is_uncut(dataset, lambda stem: stem[5:15])
    assert "no validation split: holding out 12 of 72" in caplog.text
    assert with_validation(dataset) is dataset


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (SplitOptions(group_by="cameras"), "finds nothing"),
        (SplitOptions(group_by="(cam"), "no regular expression"),
        (SplitOptions(group_by="cam"), "1 groups"),
        (SplitOptions("most"), "not a ratio"),
    ],
)
def test_what_cannot_be_done_is_refused(cameras, options, cause):
    with pytest.raises(InputError, match=cause):
        split_dataset(cameras, options)


def test_a_camera_that_no_score_would_cover_is_pointed_out(tmp_path, caplog):
    camera = [shot(f"{n}", view=0, x=n % 6 * 25, y=n // 6 * 15) for n in range(24)]
    dataset = build(tmp_path, camera + [shot(f"{n}", view=n, x=50) for n in range(100, 112)])
    by_view = split_dataset(dataset, SplitOptions("3:1", "view")).dataset
    assert min(map(int, stems(by_view)["val"])) >= 100
    assert "24 of the 36 pictures are one group by view" in caplog.text
    by_stretch = split_dataset(dataset, SplitOptions("3:1", "stretch")).dataset
    assert min(map(int, stems(by_stretch)["val"])) < 24
