"""Types from a few examples, through the real embedder."""

import time
from contextlib import closing
from dataclasses import replace
from itertools import count
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from hullsight.media.images import to_jpeg
from hullsight.watch.events.event import (
    AisStatus,
    Event,
    EventKind,
    Identity,
    Record,
    Verdict,
    WholeFrame,
)
from hullsight.watch.examples.classifier import Classifier
from hullsight.watch.examples.embedder import unit
from hullsight.watch.examples.namer import Namer
from hullsight.watch.examples.renaming import rename_earlier
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.examples import MOST_OF_A_TYPE, find_examples, forget_examples
from hullsight.watch.store.store import Store
from tests.support.clips import write_clip
from tests.support.graphs import typed_model
from tests.support.rig import LINE, stored, write_site

_numbers = count()


def boat(kind, x=100):
    """Both kinds are red to the colour detector. A launch is plain, and a barge is checked."""
    pixels = np.zeros((160, 256, 3), np.uint8)
    hull = pixels[40:72, x : x + 64]
    hull[..., 0] = 255
    if kind == "barge":
        rows, columns = np.indices(hull.shape[:2])
        hull[(rows // 8 + columns // 8) % 2 == 1] = 0, 100, 100
    return pixels


def embedding(namer, kind):
    return namer.embedder(boat(kind)[40:72, 100:164].copy())


def add(store, kind="launch", **fields):
    number = next(_numbers)
    box = 100 / 256, 40 / 160, 164 / 256, 72 / 160
    fields = {"time_s": 100.0 * number, "track": f"run-{number}", "box": box} | fields
    passage = Event(
        kind=EventKind.CROSSED, camera="north", place="mouth", direction="right", label="red",
        detected_label="red", **fields,
    )  # fmt: skip
    still = to_jpeg(boat(kind))
    store.add([Record(passage, still, WholeFrame(still, 256, 160, ()))])
    return passage


def teach(store, label="pilot boat", times=5):
    return [store.correct(add(store).id, label=label) for _ in range(times)]


def labels(store):
    return [it.label for it in find_examples(store)]


def matched(mmsi, ais_type="Pilot"):
    return Identity(AisStatus.MATCHED, mmsi, ais_type=ais_type)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "passages.db", ZoneInfo("UTC"))) as store:
        yield store


def watch(folder, minute, *kinds, model="colours.onnx", rules=""):
    """Add a recording in which these boats pass, and give all the passages."""
    (folder / "nvr").mkdir(exist_ok=True)
    for place, kind in enumerate(kinds):
        frames = [boat(kind, x) for x in range(8, 184, 8)]
        path = folder / "nvr" / f"ch01_2026050108{minute + 2 * place:02}00.mp4"
        write_clip(path, frames, range(0, 11_000, 500), preset="ultrafast")
    path = write_site(folder, f'[[cameras]]\nname = "north"\nsource = "nvr"\n{LINE}\n{rules}')
    path.write_text(path.read_text().replace("colours.onnx", model))
    site = load_site(path)
    with running_service(site, path, open_detector(site)) as service:
        service.wait()
    return stored(folder)[0], service.namer


@pytest.mark.parametrize(("wanted", "count"), [("pilot boat", 1), ("red", 2)])
def test_a_rule_takes_a_taught_type_and_the_models_own(tmp_path, store, wanted, count):
    teach(store)
    rule = f'[[rules]]\nname = "seen"\ncameras = ["north"]\nline = "mouth"\ntypes = ["{wanted}"]'
    watch(tmp_path, 0, "launch", "barge", rules=rule)
    assert sum(it.kind is EventKind.ALERT for it in stored(tmp_path)[1]) == count


def test_named_passages_name_later_ones_like_them_through_restarts_and_models(tmp_path):
    first, namer = watch(tmp_path, 0, *["launch"] * 3)
    assert "embedder" not in vars(namer), "there were no examples to load it for"
    with closing(Store(tmp_path / "passages.db")) as store:
        for passage in first:
            store.correct(passage.id, label="pilot boat")

    passages, _ = watch(tmp_path, 10, "launch", "barge")
    told = [
        (it["label"], it["label_source"], it["model_label"]) for it in map(Event.to_json, passages)
    ]
    assert told[2:] == [
        ("pilot boat", "person", None), ("pilot boat", "examples", "red"), ("red", "model", None)
    ]  # fmt: skip

    typed_model(tmp_path / "typed.onnx")
    passages, _ = watch(tmp_path, 20, model="typed.onnx")
    assert [it.label for it in passages] == ["pilot boat"] * 4 + ["cargo"]
    with closing(Store(tmp_path / "passages.db")) as store:
        store.correct(passages[0].id, label="cargo")  # It stands for a passage that was recounted.
        assert sorted(labels(store)) == ["cargo", "pilot boat", "pilot boat"]


def test_a_name_acts_at_once_from_the_third_and_putting_the_old_one_back_undoes_it(store):
    namer = Namer(store)
    named = teach(store, times=2)
    assert namer.types() is None
    named += teach(store, times=1)
    assert namer.types().name(embedding(namer, "launch")) == "pilot boat"
    assert namer.types().name(embedding(namer, "barge")) is None
    store.correct(named[0].id, label="red")
    assert labels(store) == ["pilot boat"] * 2 and namer.types() is None


def test_only_what_is_no_vessel_stops_being_an_example(store):
    [passage] = teach(store, times=1)
    for change, left in [
        ({"verdict": Verdict.COUNTED_WRONGLY}, 1),
        ({"verdict": Verdict.NOT_A_VESSEL}, 0),
        ({"false_alarm": False}, 1),
    ]:
        store.correct(passage.id, **change)
        assert len(labels(store)) == left


def test_saving_a_type_unchanged_makes_an_example_and_a_vessel_on_two_lines_makes_one(store):
    for _ in range(2):
        store.correct(add(store, track="same").id, label="red")
    assert labels(store) == ["red"]


def test_examples_outlast_their_passages_and_are_in_a_copy_of_the_store(store, tmp_path):
    teach(store)
    with store.writing() as connection:
        connection.execute("DELETE FROM events")
    store.copy_to(tmp_path / "copy.db")
    with closing(Store(tmp_path / "copy.db")) as copy:
        namer = Namer(copy)
        assert namer.types().name(embedding(namer, "launch")) == "pilot boat"


def test_a_type_keeps_its_newest_examples(store):
    named = teach(store, times=MOST_OF_A_TYPE + 2)
    assert [it.passage for it in find_examples(store)] == [it.id for it in named[:1:-1]]


def test_ais_gives_an_example_of_each_vessel_and_takes_back_a_wrong_match(store):
    passages = [add(store, identity=matched(mmsi)) for mmsi in (1, 1, 2)]
    add(store, identity=matched(4, "Pleasure craft"))
    late = add(store)
    assert labels(store) == ["pilot boat"] * 2
    store.add([Record(replace(late, identity=matched(3)).as_revision())])

    namer = Namer(store)
    launch = embedding(namer, "launch")
    assert namer.types().name(launch) == namer.types().name(launch, "red", "Pilot") == "pilot boat"
    assert namer.types().name(launch, "red", "Tug") is None
    assert Namer(store, uses_ais=False).types() is None
    teach(store, "harbour launch")
    assert namer.types().name(launch) == "harbour launch"

    store.add([Record(replace(passages[2], identity=Identity(AisStatus.NO_MATCH)).as_revision())])
    assert labels(store).count("pilot boat") == 2


def test_earlier_passages_can_be_renamed_and_get_their_names_back(store):
    launch, barge = add(store), add(store, "barge")
    teach(store)
    assert rename_earlier(store, namer := Namer(store)) == 1
    assert [store.event(it.id).label for it in (launch, barge)] == ["pilot boat", "red"]
    assert store.event(launch.id).label_source == "examples"
    forget_examples(store, "label", "pilot boat")
    assert rename_earlier(store, namer) == 1 and store.event(launch.id) == launch


def test_many_types_lower_the_limit_but_not_for_a_kind_of_vessel_that_no_example_was():
    axes, names = np.eye(7), [f"type {number}" for number in range(6)]
    faintly_like_the_first = 0.28 * axes[0] + 0.96 * axes[6]
    six = Classifier([*axes[:6]] * 3, names * 3, [*["cargo"] * 5, "fishing"] * 3)
    assert six.name(faintly_like_the_first, "cargo") == "type 0"
    assert six.name(faintly_like_the_first, "sailing") is None
    assert six.name(faintly_like_the_first, "fishing") is None  # Only another type's were that.
    assert six.name(axes[0], "sailing") == "type 0"
    one = Classifier([axes[0]] * 3, names[:1] * 3, ["cargo"] * 3)
    assert one.name(faintly_like_the_first, "cargo") is None


def test_a_type_with_many_examples_does_not_swallow_one_with_few():
    rng = np.random.default_rng(0)
    common, tug, pilot = unit(rng.normal(size=(3, 64)))

    def near(direction, number):
        return list(unit(common + 0.5 * direction + rng.normal(0, 0.05, (number, 64))))

    classifier = Classifier(near(tug, 50) + near(pilot, 3), ["tug"] * 50 + ["pilot"] * 3)
    assert {classifier.name(it) for it in near(pilot, 20)} == {"pilot"}
    assert {classifier.name(it) for it in near(tug, 20)} == {"tug"}
    assert classifier.name(-common) is None


def test_examples_that_nobody_chose_go_with_the_photos(store):
    teach(store, "launch", times=1)
    add(store, identity=matched(257_000_001), time_s=-500.0)
    store.withdraw("north", [(-600, -400)])
    add(store, identity=matched(257_000_002, "Tug"))
    for days, left in (4, ["tug", "pilot boat", "launch"]), (6, ["launch"]):
        while store.prune(730, 5, time.time() + days * 86_400):
            pass
        assert labels(store) == left
