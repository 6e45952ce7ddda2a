"""Follows the examples in a site's store, and says what they make of a vessel."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

from hullsight.core.arrays import Floats
from hullsight.core.errors import InputError
from hullsight.media.images import read_image
from hullsight.watch.examples.classifier import FEWEST_EXAMPLES, Classifier, ready_types
from hullsight.watch.examples.embedder import Embedder
from hullsight.watch.store.examples import AIS_TYPES, Example, Source, example_view, find_examples
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Types:
    """People's examples are asked first, since their "container ship" is AIS's "cargo"."""

    people: Classifier | None
    ais: Classifier | None

    def name(
        self, embedding: Floats, model_label: str | None = None, ais_type: str | None = None
    ) -> str | None:
        """None if it is unlike them all. Its own broadcast type outranks those of others."""
        if self.people and (name := self.people.name(embedding, model_label)):
            return name
        name = self.ais.name(embedding) if self.ais else None
        return name if ais_type is None or name == AIS_TYPES.get(ais_type) else None


class Namer:
    """One serves all of a site's cameras. It loads its network once there are examples."""

    def __init__(self, store: Store, uses_ais: bool = True) -> None:
        self._store, self._uses_ais, self._lock = store, uses_ais, Lock()
        self._embeddings: dict[str, Floats] = {}
        self._types: Types | None = None
        self._state: object = object()

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder()

    def examples(self) -> list[Example]:
        return [it for it in find_examples(self._store) if self._uses_ais or it.source != "ais"]

    def ready_types(self) -> set[str]:
        """Those that have enough examples from one source to name vessels."""
        counts = Counter((it.label, it.source) for it in self.examples())
        return {label for (label, _), count in counts.items() if count >= FEWEST_EXAMPLES}

    def types(self) -> Types | None:
        """None while no type has enough examples. The store is read only after they change."""
        with self._lock:
            if (state := self._store.examples_state) != self._state:
                self._state = state
                try:
                    self._types = self._learn(self.examples())
                except InputError as error:  # Counting matters more than naming.
                    log.warning("%s Types are named as before.", error)
            return self._types

    def _learn(self, examples: list[Example]) -> Types | None:
        self._embeddings = {
            it.passage: self._embeddings[it.passage]
            for it in examples
            if it.passage in self._embeddings
        }
        people, ais = self._classifier(examples, "person"), self._classifier(examples, "ais")
        return Types(people, ais) if people or ais else None

    def _classifier(self, examples: list[Example], source: Source) -> Classifier | None:
        examples = [it for it in examples if it.source == source]
        if not ready_types([it.label for it in examples]):
            return None
        for id_ in {it.passage for it in examples} - self._embeddings.keys():
            if view := example_view(self._store, id_):
                self._embeddings[id_] = self.embedder(read_image(view))
        kept = [it for it in examples if it.passage in self._embeddings]
        embeddings = [self._embeddings[it.passage] for it in kept]
        # However many types AIS gives, the small craft that carry none are of other types.
        model_labels = [it.model_label for it in kept if source != "ais"]
        return Classifier(embeddings, [it.label for it in kept], model_labels) if kept else None
