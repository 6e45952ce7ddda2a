"""A run's `last.safetensors`: a whole model, plus all that is needed to go on training it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import BaseModel
from torch import Tensor

from hullsight.core.architecture import Architecture
from hullsight.core.card import ModelCard
from hullsight.core.errors import InputError, require_known_format
from hullsight.datasets.dataset import Dataset
from hullsight.evaluation.history import Epoch
from hullsight.models.switches import with_switches
from hullsight.models.weights import read_tensors, stored_card, write_tensors
from hullsight.training.comparison import Finds
from hullsight.training.recipe import Recipe

FORMAT_VERSION = 3
METADATA_KEY = "hullsight.training"
FEWEST_MISSES = 3


class Kept(BaseModel):
    """The starting model of a run that keeps what it knew."""

    name: str
    classes: int
    finds: Finds
    """On the validation split."""


class RunState(BaseModel):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    """With every automatic choice made."""
    data_digest: str
    teacher: Path | None = None
    kept: Kept | None = None
    history: list[Epoch] = []
    seconds: float = 0
    progress: float = 0
    """From 0 to 1, which it also is after an early stop."""

    @property
    def best(self) -> Epoch | None:
        """The validated epoch with the best mAP50-95, and of equals the later.

        A run that keeps has too few validation pictures to choose by, so there it is the latest.
        """
        validated = [epoch for epoch in reversed(self.history) if epoch.map50_95 is not None]
        validated = validated[:1] if self.kept else validated
        return max(validated, key=lambda epoch: epoch.map50_95 or 0, default=None)

    @property
    def is_stalled(self) -> bool:
        """Whether patience has run out. One poor score among rare validations is not enough."""
        since = self.history[self.best.epoch :] if self.best and self.progress < 1 else []
        misses = sum(epoch.map50_95 is not None for epoch in since)
        patience = self.recipe.patience
        return len(since) >= patience and misses >= min(patience, FEWEST_MISSES)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    card: ModelCard
    state: RunState
    tensors: dict[str, Tensor]

    @classmethod
    def read(cls, folder: Path) -> "Checkpoint":
        tensors, metadata = read_tensors(path := folder / "last.safetensors")
        card = stored_card(metadata, tensors, path)
        if METADATA_KEY not in metadata:
            raise InputError(f"{path} holds no training state. Start from it with --init instead.")
        state = metadata[METADATA_KEY]
        require_known_format(path, json.loads(state)["format_version"], FORMAT_VERSION)
        return cls(folder, card, RunState.model_validate_json(state), tensors)

    def write(self) -> None:
        metadata = self.card.to_metadata() | {METADATA_KEY: self.state.model_dump_json()}
        write_tensors(self.folder / "last.safetensors", self.tensors, metadata)

    def require_same(
        self, model: str | Architecture | None, switches: Mapping[str, object], recipe: Recipe
    ) -> None:
        """Refuse settings that differ from the checkpoint's, which a resumed run keeps."""
        if (kept := self.card.architecture) is None:
            return  # Building its network will say why.
        # The presets of 0.1.0 implied these two.
        implied = {"dsam_mix": kept.dsam_mix, "wide_classifier": kept.wide_classifier}
        wanted = asdict(with_switches(model or kept, {**implied, **switches}))
        wanted |= recipe.model_dump(exclude_unset=True)
        stored = asdict(kept) | self.state.recipe.model_dump()
        stored["keep"] = stored["keep"] or 0
        if recipe.rates:
            wanted["rates"] = (stored["rates"] or {}) | recipe.rates
        for key, value in wanted.items():
            if value is not None and value != stored[key]:
                raise InputError(
                    f"The run in {self.folder} began with {key} {stored[key]}, not {value}. Resume "
                    f"it as it was, or start a new run from it with --init {self.folder}."
                )


def data_digest(dataset: Dataset) -> str:
    """Digest the classes and labels, but not where the files lie: a run can move."""
    digest = hashlib.sha256(repr(dataset.classes).encode())
    for sample in (*dataset.splits["train"], *dataset.splits["val"]):
        digest.update(sample.path.name.encode(errors="replace"))
        digest.update(sample.xyxy.round().astype("<i4").tobytes())
        digest.update(sample.class_ids.astype("<i4").tobytes())
        digest.update(sample.ignored.round().astype("<i4").tobytes())
    return digest.hexdigest()
