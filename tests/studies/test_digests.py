from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hullsight.datasets.dataset import Dataset, Sample
from hullsight.studies.run import digest_of
from hullsight.training.checkpoint import data_digest


def of_a_run(samples):
    return data_digest(Dataset(Path(), ("ship",), {"train": samples, "val": []}))


@pytest.mark.parametrize("digest", [digest_of, of_a_run])
def test_other_ignored_regions_are_other_data(digest):
    whole = Sample(
        Path("a.jpg"), 99, 99, np.array([[1.0, 2, 30, 9]]), np.array([0]), np.array([False])
    )
    partial = [replace(whole, ignored=np.array([[0.0, top, 99, 99]])) for top in (20, 50)]
    assert len({digest([sample]) for sample in (whole, *partial)}) == 3
