import json
from contextlib import closing
from io import BytesIO
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pytest

from hullsight.watch.events.event import Event, EventKind, Record
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.load import load_site
from hullsight.watch.store.outages import find_outages
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import count_passages
from hullsight.watch.store.store import Store
from hullsight.watch.teaching.export import write_corrections
from tests.support.graphs import our_model
from tests.support.recordings import START_S, record
from tests.support.rig import stored, until, write_site

THIRDS = (0, 10), (10, 20), (20, 30)


def watch(folder, x=0.5, top="", stop_s=99):
    """The labels and times of the log's passages, after a run with the line at `x`."""
    path = write_site(
        folder,
        f'{top}\n[[jsonl]]\npath = "events.jsonl"\n[[cameras]]\nname = "north"\nsource = "nvr"\n'
        f'[[cameras.lines]]\nname = "mouth"\npoints = [[{x}, 0], [{x}, 1]]\n',
    )
    site, started = load_site(path), []

    def observe(snapshot, _records):
        if snapshot.utc_s - START_S >= stop_s:
            until(lambda: started)[0].cameras["north"].stop()

    with running_service(site, path, open_detector(site), observe) as service:
        started.append(service)
        service.wait()
    return [(it.label, round(it.time_s - START_S)) for it in stored(folder)[0]]


def correct(folder, *changes):
    with closing(Store(folder / "passages.db")) as store:
        for passage, change in zip(stored(folder)[0], changes, strict=False):
            store.correct(passage.id, **change)


def test_a_moved_line_is_counted_again_with_the_corrections_and_the_sinks_agree(tmp_path):
    record(tmp_path / "nvr", *THIRDS)
    assert watch(tmp_path) == [("red", 5), ("green", 15), ("blue", 25)]
    correct(tmp_path, {"label": "pilot"}, {"false_alarm": True})
    assert watch(tmp_path, 0.58) == [("pilot", 6), ("blue", 26)]
    passages = stored(tmp_path)[0]
    assert watch(tmp_path, 0.58, 'device = "cpu"') and stored(tmp_path)[0] == passages

    told = {}
    for event in map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines()):
        told[event["revises"] or event["id"]] = event
    assert [key for key, it in told.items() if not it["false_alarm"]] == [it.id for it in passages]
    with closing(Store(tmp_path / "passages.db")) as store:
        assert count_passages(store, EventQuery(corrected=True)).total() == 2
        assert [outage.end_s for outage in find_outages(store, "north")] == [None]


def test_a_correction_outlasts_a_count_that_lacks_its_vessel_but_not_its_undoing(tmp_path):
    record(tmp_path / "nvr", THIRDS[0])
    watch(tmp_path)
    correct(tmp_path, {"label": "pilot"})
    assert watch(tmp_path, top='only = ["green"]') == []
    with closing(Store(tmp_path / "passages.db")) as store:
        write_corrections(store, ["red"], archive := BytesIO())
    [labels] = (
        name for name in ZipFile(archive).namelist() if name.endswith(".txt") and "north" in name
    )
    assert ZipFile(archive).read(labels).startswith(b"1 ")
    assert watch(tmp_path) == [("pilot", 5)]
    correct(tmp_path, {"label": "red"})
    assert watch(tmp_path, 0.58) == [("red", 6)]


def test_a_file_that_is_gone_keeps_its_passages(tmp_path):
    files = record(tmp_path / "nvr", *THIRDS)
    watch(tmp_path)
    files[1].unlink()
    assert watch(tmp_path, 0.58) == [("red", 6), ("green", 15), ("blue", 26)]


def test_a_count_that_was_stopped_within_a_file_is_made_again_too(tmp_path):
    record(tmp_path / "nvr", (0, 10), (10, 30))
    assert watch(tmp_path, stop_s=19) == [("red", 5), ("green", 15)]
    assert watch(tmp_path, 0.58) == [("red", 6), ("green", 14), ("blue", 26)]


def test_count_with_overwrite_keeps_corrections(cli, tmp_path):
    record(tmp_path / "nvr", THIRDS[0])
    our_model(model := tmp_path / "colours.onnx")
    command = "count", tmp_path / "nvr", "--model", model, "--out", tmp_path / "may", "--json"
    cli(*command)
    correct(tmp_path / "may", {"label": "pilot"})
    row = json.loads(cli(*command, "--line", "0.58,0,0.58,1", "--overwrite").out)
    assert (row["label"], row["place"]) == ("pilot", "line 1")


def passage(name, time_s, box=(0.4, 0.5, 0.5, 0.6), label="tug"):
    fields = {"camera": "north", "place": "mouth", "direction": "in", "detected_label": label}
    return Event(
        id=name, kind=EventKind.CROSSED, time_s=time_s, label=label, track=name, box=box, **fields
    )


@pytest.mark.parametrize(
    ("change", "others", "new", "is_inherited"),
    [
        ({"label": "pilot"}, [], passage("new", 130), True),
        ({"label": "pilot"}, [], passage("new", 170), False),
        ({"label": "pilot"}, [], passage("new", 100, (0.4, 0.7, 0.5, 0.8)), False),
        ({"label": "pilot"}, [], passage("new", 100, (0.2, 0.5, 0.5, 0.6)), False),
        ({"label": "pilot"}, [passage("next", 125)], passage("new", 110), False),
        ({"label": "pilot"}, [passage("next", 125)], passage("new", 101), True),
        ({"label": "pilot"}, [passage("abreast", 101)], passage("new", 100), False),
        ({"false_alarm": True}, [], passage("new", 130, (0.41, 0.5, 0.5, 0.6)), False),
    ],
    ids=["alone", "too late", "nearer", "larger", "in a row", "on time", "abreast", "only near"],
)
def test_a_correction_passes_only_to_the_same_vessel(tmp_path, change, others, new, is_inherited):
    with closing(Store(tmp_path / "passages.db", ZoneInfo("UTC"))) as store:
        store.add(map(Record, [passage("old", 100), *others]))
        store.correct("old", **change)
        store.withdraw("north", [(0, 1000)])
        store.add([Record(new)])
        assert (store.event("new") != new) == is_inherited
        assert len(store.withdrawn_corrections()) == (not is_inherited)
