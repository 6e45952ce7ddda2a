import gc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from weakref import ref

import pytest

from tests.support.long_watch import simulate

pytestmark = pytest.mark.slow


def passages_and_objects(folder):
    passages, objects = [], []
    for count in simulate(folder, seconds=24 * 72, tracks=24 * 12, reports=3):
        gc.collect()
        passages.append(count)
        # SQLite's module drops its references to closed cursors only at every 200th.
        objects.append(sum(type(it) is not ref or it() is not None for it in gc.get_objects()))
    return passages, objects


def test_nothing_is_kept_for_tracks_that_have_ended(tmp_path):
    # In a process of its own, where no thread of another test makes objects.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        passages, objects = pool.submit(passages_and_objects, tmp_path).result()
    assert passages == [96, 192, 288]
    assert objects[2] - objects[1] < 96
