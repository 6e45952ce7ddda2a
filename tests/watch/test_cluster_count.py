"""A cluster's count of an archive is one machine's."""

import json
from contextlib import closing, nullcontext
from pickle import dumps, loads

import pytest

from hullsight.core.errors import InputError
from hullsight.watch import archive_shares, cluster_camera, event_writer
from hullsight.watch.count import count_recordings
from hullsight.watch.count_options import ModelOptions, RecordingOptions
from hullsight.watch.store.outages import find_uptime
from hullsight.watch.store.store import Store
from tests.batch.test_ray_map import cluster  # noqa: F401
from tests.support.clips import write_clip
from tests.support.graphs import our_model
from tests.support.recordings import START_S, record
from tests.support.rig import stored
from tests.watch.test_examples import boat, teach

pytestmark = pytest.mark.slow


@pytest.fixture
def count(tmp_path, monkeypatch):
    """Shares end at 5.3 s and 15.3 s, as boats are on the line, and in a gap."""
    monkeypatch.setattr(archive_shares, "SHARE_S", 5)
    monkeypatch.setattr(archive_shares, "MARGIN_S", 6)
    monkeypatch.setattr(cluster_camera, "KEPT_S", 6)
    model = ModelOptions(our_model(tmp_path / "colours.onnx"))

    def count(name, ray=None, **keys):
        out, options = tmp_path / name, RecordingOptions(name="north", **keys)
        done = count_recordings([tmp_path / "nvr"], options, model, out, ray=ray)
        assert done.is_finished
        with closing(Store(out / "passages.db")) as store:
            spans = [(it.start_s, it.end_s, it.ended_by) for it in find_uptime(store, "north")]
        passages, others = stored(out)
        for passage in (it for it in passages if it.time_s > START_S):
            clip = json.loads((out / f"passages.db-clips/events/{passage.id}.json").read_text())
            shown = [it for it in clip["boxes"] if abs(it["time_s"] - passage.time_s) < 1]
            assert {box["track"] for it in shown for box in it["boxes"]} == {passage.track}
            assert (clip["width"], clip["height"]) == (256, 160)
        return [(it.kind, it.label, round(it.time_s, 1)) for it in passages + others], spans

    record(tmp_path / "nvr", (0.3, 7.6), (7.6, 18.4))
    return count


@pytest.fixture
def here(monkeypatch):
    monkeypatch.setattr(cluster_camera, "connected", nullcontext)
    monkeypatch.setattr(
        cluster_camera, "ray_map", lambda work, items, *_: map(loads(dumps(work)), items)
    )


def test_shares_join_up_across_boats_gaps_and_runs(tmp_path, count, here):
    assert count("shares", "here") == count("whole")
    record(tmp_path / "nvr", (21, 30))
    events, spans = expected = count("whole again")
    assert (len(events), len(spans)) == (5, 2)
    assert count("shares", "here") == count("shares", "here") == count("afresh", "here") == expected


def test_a_share_with_more_photos_than_may_wait_keeps_them_all(tmp_path, monkeypatch, count, here):
    monkeypatch.setattr(archive_shares, "SHARE_S", 60)
    monkeypatch.setattr(event_writer, "_photo_bytes", lambda _: 30_000_000)
    count("shares", "here")
    assert len(list((tmp_path / "shares/photos").iterdir())) == 2


def test_shares_name_the_types_that_were_taught(tmp_path, count, here):
    for name in ("cluster", "whole"):
        count(name)
        with closing(Store(tmp_path / name / "passages.db")) as store:
            teach(store)
    frames = [boat("launch", x) for x in range(8, 184, 8)]
    write_clip(tmp_path / "nvr/ch01_20260501080100.mp4", frames, range(0, 11_000, 500))
    for events, _ in (count("whole"), count("cluster", "here")):
        assert ("crossed", "pilot boat", START_S + 65.5) in events


def test_a_real_cluster_gives_the_same_passages(count, cluster):  # noqa: F811
    assert count("cluster", cluster[0]) == count("whole")


def test_a_hardware_decoder_that_is_missing_is_named(count):
    with pytest.raises(InputError, match="hardware decoder 'videotoolbox' cannot be opened"):
        count("out", hardware_decoder="videotoolbox")
