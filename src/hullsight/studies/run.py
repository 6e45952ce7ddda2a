"""One variant at one seed: trained once, in a folder named for all that decides its weights."""

import hashlib
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from hullsight.core.architecture import Architecture
from hullsight.datasets.dataset import Sample
from hullsight.evaluation.eval_set import EvalSet, is_any_vessel, match_classes
from hullsight.evaluation.evaluate import detect_samples, scoring_detector
from hullsight.evaluation.ground_truth import GroundTruth
from hullsight.evaluation.history import read_history
from hullsight.evaluation.metrics import FIXED_CONF
from hullsight.evaluation.predictions import read_predictions, write_predictions
from hullsight.evaluation.vessel_types import as_scored, scored_classes
from hullsight.evaluation.weather import WEATHERS, Weather, with_weather
from hullsight.inference.options import DetectorOptions
from hullsight.models.plugins import load_plugins
from hullsight.models.weights import read_tensors, stored_card
from hullsight.studies.plan import Variant
from hullsight.studies.probes import require_same_loss, require_same_network
from hullsight.studies.results import ScoredRun
from hullsight.training.recipe import Recipe
from hullsight.training.start import Start
from hullsight.training.train import train

log = logging.getLogger(__name__)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def digest_of(samples: Sequence[Sample]) -> str:
    """Digest the pictures and their labels, but not where they lie: a study can move."""
    arrays = [[each.tolist() for each in (s.xyxy, s.class_ids, s.crowd)] for s in samples]
    arrays += [[s.path.name, s.ignored.tolist()] for s in samples if s.is_partial]
    pictures = [(s.path.name, s.path.stat().st_size if s.path.exists() else 0) for s in samples]
    return digest(pictures, arrays)


@dataclass(frozen=True)
class StudyData:
    """A data set, and where the runs on it are kept."""

    truth: GroundTruth
    folder: Path
    training_digest: str
    scoring_digest: str

    @classmethod
    def of(cls, truth: GroundTruth, folder: Path) -> "StudyData":
        dataset = truth.dataset
        splits = [digest_of(dataset.splits.get(name, ())) for name in ("train", "val")]
        training = digest(splits, dataset.classes, dataset.class_tags, dataset.similarity)
        return cls(truth, folder, training, digest_of(truth.samples))

    def run(self, variant: Variant, recipe: Recipe, weather: bool) -> "StudyRun":
        start = Start.chosen(variant.model, variant.switches, variant.init)
        architecture = start.architecture
        weights = start.weights and digest(start.weights.path.read_bytes())
        # What is at its default stays out, so that a new switch does not rename every run.
        settings = recipe.model_dump(exclude_none=True, exclude=None if recipe.keep else {"keep"})
        key = digest(architecture.switches(), settings, weights, self.training_digest)
        label = re.sub(r"[^\w+.-]+", "-", architecture.name)[:80]
        folder = self.folder / f"{label}-seed{recipe.seed}-{key}"
        return StudyRun(self, folder, architecture, recipe, variant.init, WEATHERS * weather)


@dataclass(frozen=True)
class StudyRun:
    data: StudyData
    folder: Path
    architecture: Architecture
    recipe: Recipe
    init: Path | None
    weathers: tuple[Weather, ...]

    def __str__(self) -> str:
        return self.folder.name

    @property
    def is_done(self) -> bool:
        return all(self._predictions(weather).exists() for weather in (None, *self.weathers))

    def complete(self, device: str, plugins: Sequence[str] = ()) -> None:
        """Train and predict, from wherever an earlier attempt stopped."""
        load_plugins(plugins)  # This may be a Ray worker.
        truth = self.data.truth
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):  # Another study may be at the same run.
            require_same_loss(self.folder, self.architecture, len(truth.classes))
            if not (self.folder / "report.html").exists():
                log.info("Run %s:", self)
                train(
                    truth.dataset,
                    out=self.folder,
                    model=self.architecture,
                    recipe=self.recipe,
                    init=self.init,
                    keep=self.recipe.keep or 0,  # Variants with a switch could not keep alike.
                    resume=True,
                    device=device,
                )
            require_same_network(self.folder)
            # The best epoch was chosen on val, so its score there would flatter.
            weights = self.folder / f"{'best' if truth.split == 'test' else 'last'}.safetensors"
            detector = scoring_detector(DetectorOptions(weights, device=device))
            # A run that keeps may have a general class, which must go by the other rows' name.
            is_untyped = is_any_vessel(truth.classes)
            classes = truth.classes if is_untyped else scored_classes(detector.card, truth)
            for weather in (None, *self.weathers):
                if not (path := self._predictions(weather)).exists():
                    found = detect_samples(detector, truth.samples, weather)
                    write_predictions(path, truth, [as_scored(each, classes) for each in found])

    def scored(self) -> ScoredRun:
        def eval_set_in(weather: Weather | None) -> EvalSet:
            found = read_predictions(self._predictions(weather), self.data.truth)
            return match_classes(self.data.truth, found[0].classes, self).eval_set(found)

        # A class that a weak run never detects is not one that it lacks, as the note would say.
        clear = replace(eval_set_in(None), notes=())
        eval_sets = {weather: eval_set_in(weather) for weather in self.weathers}
        history = read_history(self.folder / "history.json")
        scores = with_weather(clear.score(self._conf), eval_sets)
        return ScoredRun(self.name, clear, scores, history, list(eval_sets.values()))

    @property
    def name(self) -> str:
        return f"{self}/{self._predictions(None).name}"

    @property
    def _conf(self) -> float:
        """The run's own threshold was chosen on val, so it may not be used to score val."""
        if self.data.truth.split != "test":
            return FIXED_CONF
        tensors, metadata = read_tensors(path := self.folder / "best.safetensors")
        return stored_card(metadata, tensors, path).conf

    def _predictions(self, weather: Weather | None) -> Path:
        parts = "predictions", self.data.truth.split, self.data.scoring_digest, *(weather or ())
        return self.folder / f"{'-'.join(map(str, parts))}.json"
