"""The true boxes of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hullsight.core.arrays import Floats
from hullsight.core.size import Size, fitted_shape
from hullsight.datasets.dataset import Sample

CROWD = -1
"""The class of a box that is neither a target nor background."""
REHEARSED = -2
"""The class of a region that has no labels, where a teacher says what is to be learned."""


def labelled_boxes(sample: Sample, size: Size) -> Floats:
    """Rows of x1, y1, x2, y2 and class, for the picture once it is scaled to fit `size`."""
    scale = np.divide(
        fitted_shape(sample.width, sample.height, size), (sample.width, sample.height)
    )
    classes = np.where(sample.crowd, CROWD, sample.class_ids)
    classes = np.append(classes, np.full(len(sample.ignored), CROWD))
    return np.column_stack([np.vstack([sample.xyxy, sample.ignored]) * np.tile(scale, 2), classes])


@dataclass(frozen=True)
class Targets:
    """T boxes over all pictures. They stay on the host, so their number never stalls a GPU."""

    xyxy: Tensor
    """[T, 4]"""
    class_ids: Tensor
    """[T]"""
    pictures: Tensor
    """[T], the index in the batch of each box's picture."""

    @classmethod
    def of(cls, rows_by_picture: Sequence[Floats]) -> "Targets":
        rows = torch.from_numpy(np.concatenate(rows_by_picture)).float()
        counts = torch.tensor([len(rows) for rows in rows_by_picture])
        return cls(rows[:, :4], rows[:, 4].long(), torch.repeat_interleave(counts))

    def __getitem__(self, chosen: Tensor) -> "Targets":
        return Targets(self.xyxy[chosen], self.class_ids[chosen], self.pictures[chosen])


Batch = tuple[Tensor, Targets]
"""RGB [B, 3, H, W] in 0 to 1 on the training device, and its boxes."""
