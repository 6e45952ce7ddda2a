"""A cluster's count of an archive is one machine's."""

from contextlib import closing, nullcontext

import pytest

from hullsight.core.errors import InputError
from hullsight.watch import archive_shares, cluster_camera, event_writer
from hullsight.watch.count import count_recordings
from hullsight.watch.count_options import ModelOptions, RecordingOptions
from hullsight.watch.store.outages import find_uptime
from hullsight.watch.store.store import Store
from tests.batch.test_ray_map import cluster  # noqa: F401
from tests.support.graphs import our_model
from tests.support.recordings import record
from tests.support.rig import stored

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
        assert all(list((out / "passages.db-clips").rglob(f"{it.id}*")) for it in passages)
        return [(it.kind, it.label, round(it.time_s, 1)) for it in passages + others], spans

    record(tmp_path / "nvr", (0.3, 7.6), (7.6, 18.4))
    return count


def test_shares_join_up_across_boats_gaps_and_runs(tmp_path, monkeypatch, count):
    monkeypatch.setattr(cluster_camera, "connected", nullcontext)
    monkeypatch.setattr(cluster_camera, "ray_map", lambda work, items, *_: map(work, items))
    assert count("shares", "here") == count("whole")
    record(tmp_path / "nvr", (21, 30))
    events, spans = expected = count("whole again")
    assert (len(events), len(spans)) == (5, 2)
    assert count("shares", "here") == count("shares", "here") == count("afresh", "here") == expected


def test_a_share_with_more_photos_than_may_wait_keeps_them_all(tmp_path, monkeypatch, count):
    monkeypatch.setattr(cluster_camera, "connected", nullcontext)
    monkeypatch.setattr(cluster_camera, "ray_map", lambda work, items, *_: map(work, items))
    monkeypatch.setattr(archive_shares, "SHARE_S", 60)
    monkeypatch.setattr(event_writer, "_photo_bytes", lambda _: 30_000_000)
    count("shares", "here")
    assert len(list((tmp_path / "shares/photos").iterdir())) == 2


def test_a_real_cluster_gives_the_same_passages(count, cluster):  # noqa: F811
    assert count("cluster", cluster[0]) == count("whole")


def test_a_hardware_decoder_that_is_missing_is_named(count):
    with pytest.raises(InputError, match="hardware decoder 'videotoolbox' cannot be opened"):
        count("out", hardware_decoder="videotoolbox")
