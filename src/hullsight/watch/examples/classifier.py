"""Names a vessel after the nearest type's prototype, if that is near enough."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.watch.examples.embedder import unit

FEWEST_EXAMPLES = 3
"""A type with fewer names nothing, so that one correction does not. It still keeps others off."""
LIKENESS = (0.45, 0.45, 0.42, 0.38, 0.3, 0.18)
"""The cosine that a vessel needs, where one type is in use, two, and so on. The more of its
traffic a site has named, the less likely a vessel is to be of none of those types."""


def ready_types(labels: Sequence[str]) -> set[str]:
    return {label for label, count in Counter(labels).items() if count >= FEWEST_EXAMPLES}


class Classifier:
    def __init__(
        self,
        embeddings: Sequence[Floats],
        labels: Sequence[str],
        model_labels: Sequence[str | None] = (),
    ) -> None:
        """`model_labels` are what the model took the examples for.

        A type's limit falls only for a vessel that the model takes for what it took one of that
        type's examples for.
        """
        self._labels, self._ready = sorted(set(labels)), ready_types(labels)
        members = np.array(self._labels)[:, None] == labels
        self._prototypes = unit(members @ np.array(embeddings))
        self._usual = {pair for pair in zip(labels, model_labels, strict=False) if all(pair)}
        self._lowered = min(LIKENESS[: max(len(self._ready), 1)])

    def name(self, embedding: Floats, model_label: str | None = None) -> str | None:
        likenesses = self._prototypes @ embedding
        label = self._labels[likenesses.argmax()]
        needed = self._lowered if (label, model_label) in self._usual else LIKENESS[0]
        return label if likenesses.max() >= needed and label in self._ready else None
