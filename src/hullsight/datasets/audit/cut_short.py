"""Finds the pictures that were cut short, which reading their headers does not show."""

import logging
from itertools import compress
from pathlib import Path

from hullsight.core.errors import InputError
from hullsight.core.threads import thread_map, usable_cores
from hullsight.datasets.dataset import Dataset
from hullsight.media.images import read_image

log = logging.getLogger(__name__)

WHOLE_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")
"""The last bytes of a JPEG and of a PNG."""


def without_cut_short(dataset: Dataset) -> Dataset:
    """Leave out the pictures whose header can be read, but whose pixels are missing."""

    def is_damaged(path: Path) -> bool:
        try:
            with path.open("rb") as file:
                file.seek(max(path.stat().st_size - 12, 0))
                if not file.read().endswith(WHOLE_ENDINGS):  # Most need no decoding.
                    read_image(path)
        except (InputError, OSError) as error:
            log.warning("Left out: %s", error)
            return True
        return False

    paths = [sample.path for sample in dataset.samples()]
    return dataset.without(list(compress(paths, thread_map(is_damaged, paths, usable_cores()))))
