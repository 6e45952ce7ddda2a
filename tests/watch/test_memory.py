import gc

from benchmarks.watch_week import simulate


def test_nothing_is_kept_for_tracks_that_have_ended(tmp_path, caplog):
    caplog.set_level("WARNING", "hullsight")  # Or pytest keeps a record of each passage.
    passages, objects = [], []
    for count in simulate(tmp_path, seconds=24 * 72, tracks=24 * 12, reports=3):
        gc.collect()
        passages.append(count)
        objects.append(len(gc.get_objects()))
    assert passages == [96, 192, 288]
    assert objects[2] - objects[1] < 96
