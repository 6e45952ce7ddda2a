"""Labelling frames through the API, and the data set that comes of it."""

from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pytest

from hullsight.datasets.read.load import load_dataset
from hullsight.media.images import to_jpeg
from hullsight.tracking.false_alarms import Masks
from hullsight.watch.events.event import Event, EventKind, PhotoBox, Record, Verdict, WholeFrame
from hullsight.watch.teaching.export import is_complete, write_training_set
from hullsight.watch.teaching.frames import Reason, TeachingFrame, offer
from tests.support.console import START_S, running_console
from tests.support.graphs import CLASSES, picture

A, B, C = [10, 10, 50, 30], [100, 50, 140, 70], [200, 110, 240, 130]
LOWER_THIRD = (((0, 2 / 3), (1, 2 / 3), (1, 1), (0, 1)),)


@pytest.fixture
def console(tmp_path):
    with running_console(tmp_path) as console:
        yield console


def add_frame(console, name, minutes=1, water=()):
    described = {"camera": "south", "reason": Reason.MOTION, "width": 256, "height": 160}
    frame = TeachingFrame(id=name, time_s=START_S + 60 * minutes, masks=Masks(water), **described)
    offer(console.service.store, frame, to_jpeg(picture(red=(0, 0, minutes, 9))))


def label(console, name, *boxes, **more):
    drawn = [dict(zip(("label", "xyxy", "kind"), box, strict=False)) for box in boxes]
    return console.client.put(f"/teach/frames/{name}", json={"boxes": drawn, **more})


def exported(console, folder):
    ZipFile(BytesIO(console.client.get("/corrections.zip").content)).extractall(folder)
    dataset = load_dataset(folder / "corrections")
    return dataset.classes, sorted(dataset.samples(), key=lambda sample: sample.time_s)


def known(sample):
    """The pixels that training learns from."""
    return ~painted(*sample.ignored.round().astype(int))


def painted(*boxes):
    pixels = np.zeros((160, 256), bool)
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right] = True
    return pixels


def test_labels_are_kept_with_one_spelling_of_each_type(console):
    add_frame(console, "a"), add_frame(console, "b", 2)
    label(console, "a", ("Pilot boat", A))
    saved = label(console, "b", (" RED", A, "suggested"), ("pilot BOAT", B), status="complete")
    assert saved.json()["boxes"] == [
        {"label": "red", "xyxy": A, "kind": "vessel"},
        {"label": "Pilot boat", "xyxy": B, "kind": "vessel"},
    ]
    assert console.client.get("/teach/frames/b").json() == saved.json()
    listing = console.client.get("/teach/frames?camera=south").json()
    assert listing["counts"] == {"offered": 0, "draft": 1, "complete": 1, "discarded": 0}
    assert listing["types"] == [*CLASSES, "Pilot boat"]


def test_the_list_is_sent_again_only_when_it_has_changed(console):
    def asked_with(earlier):
        headers = {"If-None-Match": earlier.headers["ETag"]}
        return console.client.get("/teach/frames", headers=headers)

    add_frame(console, "a")
    first = console.client.get("/teach/frames")
    assert (asked_with(first).status_code, asked_with(first).content) == (304, b"")
    saved = label(console, "a", ("tug", A)).json()
    assert saved in (second := asked_with(first)).json()["frames"]
    add_frame(console, "b", 2)
    assert {"a", "b"} <= {frame["id"] for frame in asked_with(second).json()["frames"]}


def test_what_cannot_be_right_is_refused_and_changes_nothing(console):
    add_frame(console, "a")
    first = label(console, "a", ("tug", A), revision=0).json()
    assert label(console, "a", ("tug", A), revision=0).json() == first  # Sent twice.
    refused = [
        label(console, "a", ("tug", B), revision=0),
        label(console, "a", ("tug", [10, 10, 300, 30])),
        label(console, "a", ("tug", [10, 10, 10, 30])),
        label(console, "a", (" ", A)),
        label(console, "a", ("tug", A), status="done"),
        label(console, "z", ("tug", A)),
        console.client.get("/teach/frames/z/picture"),
    ]
    assert [it.status_code for it in refused] == [409, 422, 422, 422, 422, 404, 404]
    assert console.client.get("/teach/frames/a").json() == first


def test_only_complete_frames_are_learnt_in_full(console, tmp_path):
    for minutes, name in enumerate(
        ["whole", "unsure", "draft", "masked", "all", "gone", "bare"], 1
    ):
        add_frame(console, name, minutes, LOWER_THIRD if name in ("masked", "all") else ())
    label(console, "whole", ("tug", A, "suggested"), status="complete")
    label(console, "unsure", ("red", B, "unsure"), status="complete")
    label(console, "draft", ("red", A), ("red", B, "suggested"))
    label(console, "masked", ("red", A), status="complete")
    label(console, "all", status="complete", covers_masked=True)
    label(console, "gone", ("red", A), status="discarded")
    label(console, "bare", ("red", A, "suggested"))

    classes, samples = exported(console, tmp_path)
    whole, unsure, draft, masked, everything = samples
    assert classes == (*CLASSES, "tug")
    assert [it.class_ids.tolist() for it in samples] == [[3], [], [0], [0], []]
    assert [is_complete(it) for it in samples] == [True, True, False, True, True]
    assert (whole.camera, whole.time_s) == ("south", START_S + 60)
    assert known(whole).all() and known(everything).all()
    assert (known(unsure) == ~painted(B)).all()
    assert (known(draft) == painted(A)).all()
    assert (known(masked) == painted(A, (0, 107, 256, 160))).all()
    assert len(list((tmp_path / "corrections/images/train").iterdir())) == 2

    written = write_training_set(console.service.store, CLASSES, tmp_path / "again", "south")
    assert [it.path.name for it in written.samples()] == [it.path.name for it in samples]


def test_a_passage_teaches_only_what_was_said_of_it(console, tmp_path):
    def record(name, track, minutes, *shown):
        places = {"a": A, "b": B, "c": C, None: (130, 60, 170, 80)}
        boxes = tuple(PhotoBox("red", tuple(places[each]), each) for each in shown)
        jpeg = to_jpeg(picture(red=(0, 0, minutes, 9)))
        event = Event(
            id=name, kind=EventKind.CROSSED, time_s=START_S + 60 * minutes, camera="north/1",
            place=name, direction="left", label="red", detected_label="red", track=track,
        )  # fmt: skip
        return Record(event, jpeg, WholeFrame(jpeg, 256, 160, boxes))

    assert "Correct a type" in console.client.get("/corrections.zip").json()["detail"]
    store = console.service.store
    store.add(
        [record("a-in", "a", 1, "a", "b", None), record("a-out", "a", 1, "a"),
         record("b", "b", 2, "b"), record("c", "c", 3, "c"), record("untouched", "d", 4, "a")]
    )  # fmt: skip
    store.correct("a-in", label="tug")
    store.correct("a-out", verdict=Verdict.NOT_A_VESSEL)
    store.correct("b", verdict=Verdict.NOT_A_VESSEL)
    store.correct("c", verdict=Verdict.COUNTED_WRONGLY)

    classes, (retyped, water, miscounted) = exported(console, tmp_path)
    assert (classes[retyped.class_ids[0]], retyped.xyxy.round().tolist()) == ("tug", [A])
    assert (known(retyped) == painted(A, B) & ~painted((130, 60, 170, 80))).all()
    assert not len(water.xyxy) and (known(water) == painted(B)).all()
    assert (miscounted.class_ids.tolist(), miscounted.xyxy.round().tolist()) == ([0], [C])
    assert (known(miscounted) == painted(C)).all()
    assert not list((tmp_path / "corrections/images/train").iterdir())
