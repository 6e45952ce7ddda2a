import json
from contextlib import closing

import pytest

from hullsight.watch.checking.missed import add_missed
from hullsight.watch.events.event import Event, EventKind, Record, Verdict
from hullsight.watch.reloading import edit_site
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.outages import known_cameras
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import count_passages
from hullsight.watch.store.store import Store
from tests.support.graphs import our_model
from tests.support.recordings import START_S, record
from tests.support.rig import stored, write_site
from tests.watch.test_recounting import watch as watch_until


def camera(name, source="nvr", line="mouth", x=0.5, more=""):
    return (
        f'[[cameras]]\nname = "{name}"\nsource = "{source}"\n'
        f'[[cameras.lines]]\nname = "{line}"\npoints = [[{x}, 0], [{x}, 1]]\n{more}\n'
    )


def with_rule(name):
    return f'{camera(name)}[[rules]]\nname = "any"\ncameras = "{name}"\nline = "mouth"\n'


def watch(folder, text, afterwards=lambda service: None):
    path = write_site(folder, f'[[jsonl]]\npath = "events.jsonl"\n{text}')
    with running_service(site := load_site(path), path, open_detector(site)) as service:
        service.wait()
        service.event_writer.flush()
        afterwards(service)
        service.wait()


def totals(folder, *by):
    with closing(Store(folder / "passages.db")) as store:
        return dict(count_passages(store, EventQuery(), by))


def sent(folder):
    return list(map(json.loads, (folder / "events.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("is_running", [False, True])
def test_a_renamed_camera_takes_over_its_log_and_sends_nothing_again(tmp_path, is_running):
    record(tmp_path / "nvr", (0, 10), (20, 30))
    watch(tmp_path, with_rule("north"))
    before = sent(tmp_path)
    assert sum(it["kind"] == "alert" for it in before) == 2

    def rename(service):
        edit_site(service, lambda text: text.replace('"north"', '"mole"'))

    if is_running:
        watch(tmp_path, with_rule("north"), rename)
    else:
        watch(tmp_path, with_rule("mole"))
    assert totals(tmp_path, "camera") == {("mole",): 2}
    assert sent(tmp_path) == before
    with closing(Store(tmp_path / "passages.db")) as store:
        assert list(known_cameras(store)) == ["mole"]


def test_a_count_that_was_stopped_within_its_only_file_goes_on_under_a_new_name(tmp_path):
    record(tmp_path / "nvr", (0, 30))
    assert len(watch_until(tmp_path, stop_s=19)) == 2
    watch(tmp_path, camera("mole"))
    assert totals(tmp_path, "camera") == {("mole",): 3}


def test_a_passage_can_be_added_from_a_clip_of_before_the_renaming(tmp_path):
    record(tmp_path / "nvr", (0, 10))
    watch(tmp_path, camera("north"))
    clip_id = stored(tmp_path)[0][0].id
    watch(tmp_path, camera("mole"), lambda it: add_missed(it, missed(2, "left", "mole"), clip_id))
    assert totals(tmp_path, "camera") == {("mole",): 2}


def test_other_recordings_of_the_same_name_and_time_are_another_cameras(tmp_path):
    record(tmp_path / "nvr", (0, 10))
    record(tmp_path / "other", (10, 20), name="ch01_20260501080000.mp4")
    watch(tmp_path, camera("north"))
    watch(tmp_path, camera("south", "other"))
    assert totals(tmp_path, "camera", "class") == {("north", "red"): 1, ("south", "green"): 1}


def test_a_second_camera_on_the_same_recordings_counts_for_itself(tmp_path):
    record(tmp_path / "nvr", (0, 10))
    watch(tmp_path, camera("north"))
    watch(tmp_path, camera("north") + camera("twin"))
    assert totals(tmp_path, "camera") == {("north",): 1, ("twin",): 1}


def test_count_under_a_new_name_keeps_corrections(cli, tmp_path):
    record(tmp_path / "nvr", (0, 10))
    our_model(model := tmp_path / "colours.onnx")
    command = "count", tmp_path / "nvr", "--model", model, "--out", tmp_path / "may", "--json"
    passage_id = json.loads(cli(*command).out)["id"]
    with closing(Store(tmp_path / "may/passages.db")) as store:
        store.correct(passage_id, label="pilot")
    row = json.loads(cli(*command, "--name", "mole", "--overwrite").out)
    assert (row["camera"], row["label"]) == ("mole", "pilot")


def missed(second, direction, camera="north"):
    fields = {"camera": camera, "place": "mouth", "direction": direction, "label": "tug"}
    return Event(kind=EventKind.CROSSED, time_s=START_S + second, **fields)


@pytest.mark.parametrize(
    ("shape", "way_in", "way_out"),
    [
        ({"line": "gate"}, ("gate", "right"), ("gate", "left")),
        ({"line": "gate", "x": 0.32}, ("gate", "right"), ("gate", "left")),
        ({"more": 'directions = {right = "in"}'}, ("mouth", "in"), ("mouth", "left")),
        (
            {"more": 'directions = {right = "left", left = "right"}'},
            ("mouth", "left"),
            ("mouth", "right"),
        ),
    ],
    ids=["line", "moved far", "direction", "swapped"],
)
def test_an_added_passage_counts_once_after_a_renaming(tmp_path, shape, way_in, way_out):
    record(tmp_path / "nvr", (0, 10))
    watch(tmp_path, camera("north").replace("source", "smallest_px = 999\nsource"))
    with closing(Store(tmp_path / "passages.db")) as store:
        assert not count_passages(store, EventQuery())
        store.add_missed(Record(missed(5, "right")))
        unseen = store.add_missed(Record(missed(8, "left")))
    watch(tmp_path, camera("north", **shape))
    assert totals(tmp_path, "line", "direction", "class") == {
        (*way_in, "red"): 1,
        (*way_out, "tug"): 1,
    }
    last = [it for it in sent(tmp_path) if unseen.id in (it["id"], it["revises"])][-1]
    assert (last["place"], last["direction"], last["false_alarm"]) == (*way_out, False)


def test_a_passage_that_was_counted_wrongly_stays_out_after_a_renaming(tmp_path):
    record(tmp_path / "nvr", (0, 10))
    watch(tmp_path, camera("north"))
    with closing(Store(tmp_path / "passages.db")) as store:
        store.correct(stored(tmp_path)[0][0].id, verdict=Verdict.COUNTED_WRONGLY)
    watch(tmp_path, camera("north", line="gate"))
    assert totals(tmp_path, "line") == {}
