"""Running a study: train what is missing, then score, compare and report every row."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hullsight.batch.ray_map import ray_map
from hullsight.core.errors import InputError
from hullsight.core.files import refuse_existing
from hullsight.datasets.audit.cut_short import without_cut_short
from hullsight.datasets.audit.split import with_validation
from hullsight.datasets.options import DataOptions
from hullsight.evaluation.eval_set import match_classes
from hullsight.evaluation.ground_truth import GroundTruth, load_ground_truth
from hullsight.evaluation.metrics import FIXED_CONF
from hullsight.evaluation.predictions import read_predictions
from hullsight.inference.bench import bench
from hullsight.inference.options import DetectorOptions
from hullsight.models.devices import choose_device
from hullsight.models.network import cost_of
from hullsight.models.weights import load_network
from hullsight.studies.options import StudyOptions
from hullsight.studies.plan import Plan, Variant, find_plan, read_plan
from hullsight.studies.probes import require_same_loss, require_same_network
from hullsight.studies.report import would_lose_results, write_study
from hullsight.studies.results import Comparison, ScoredRun, VariantResult
from hullsight.studies.run import StudyData, StudyRun, digest
from hullsight.training.recipe import DEFAULT_EPOCHS

log = logging.getLogger(__name__)

_BENCH_SECONDS = 1.5
_CPUS_A_RAY_RUN = 2


@dataclass(frozen=True)
class FinishedStudy:
    folder: Path
    plan: Plan
    comparisons: Sequence[Comparison]
    truths: Sequence[GroundTruth]


@dataclass(frozen=True)
class _Entry:
    """A row before it is measured: runs to train, or predictions that are read already."""

    variant: Variant
    runs: Sequence[StudyRun] = ()
    outside: Sequence[ScoredRun] = ()


def run_study(
    study: Path | str,
    data: Sequence[Path],
    options: StudyOptions,
    data_options: DataOptions,
    changes: Mapping[str, object],
    plugins: Sequence[str] = (),
) -> FinishedStudy:
    """Study each data set on its own. `changes` are fields of `Recipe`, for every variant."""
    path = find_plan(study)
    plan = _as_asked(read_plan(path, data_options.encoding), path, options, changes.get("seed"))
    truths = _load(data, plan, options.out, data_options)
    entries = {}
    for name, truth in truths.items():
        study_data = StudyData.of(truth, options.out / "runs")
        variants = plan.variants_on(name, list(truths))
        entries[name] = [_entry(variant, plan, path, study_data, changes) for variant in variants]

    every = [entry for own in entries.values() for entry in own]
    folder = options.out / path.stem
    names = {run.name for entry in every for run in entry.runs or entry.outside}
    if would_lose_results(folder, names):
        cause = "holds the tables of other data, variants or settings"
        refuse_existing(folder, overwrite=options.overwrite, cause=cause)
    runs = {run.folder: run for entry in every for run in entry.runs}
    waiting = [run for run in runs.values() if not run.is_done]
    for run in runs.values():
        if run.is_done:
            require_same_network(run.folder)
            require_same_loss(run.folder, run.architecture, len(run.data.truth.classes))
    log.info("%d of %d runs are done already.", len(runs) - len(waiting), len(runs))
    sources = [str(Path(each).resolve()) if Path(each).is_file() else each for each in plugins]
    work = partial(StudyRun.complete, device=options.device, plugins=sources)
    gpus = options.device.startswith("cuda") or choose_device(options.device).type == "cuda"
    for done, _ in enumerate(ray_map(work, waiting, options.ray, _CPUS_A_RAY_RUN, gpus), start=1):
        log.info("%d of %d runs are left.", len(waiting) - done, len(runs))

    comparisons = []
    for name, own in entries.items():
        rows = [_measured(entry, options.device) for entry in own]
        comparisons.append(Comparison(name, _protocol(truths[name], own), rows))
    write_study(folder, plan, comparisons)
    return FinishedStudy(folder, plan, comparisons, list(truths.values()))


def _as_asked(plan: Plan, path: Path, options: StudyOptions, seed: object) -> Plan:
    seeds = plan.seeds
    if options.repeats or seed is not None:
        first = seed if isinstance(seed, int) else 0
        seeds = tuple(range(first, first + (options.repeats or 1)))
    pairs = (row.partition("=")[::2] for row in options.row)
    added = [Variant(name=name, predictions=(Path(file),)) for name, file in pairs]
    return plan.model_copy(
        update={
            "title": plan.title or path.stem,
            "seeds": seeds,
            "recipe": options.recipe or plan.recipe,
            "variants": (*plan.variants, *added),
        }
    )


def _load(
    data: Sequence[Path], plan: Plan, out: Path, options: DataOptions
) -> dict[str, GroundTruth]:
    """Read the data sets, keyed by the names of their folders."""
    if not data:
        raise InputError("Give a data set: a data.yaml, a file of labels or a folder.")
    trains = any(variant.model for variant in plan.variants)
    truths = {}
    for path in data:
        truth = load_ground_truth(path, None, options, trains, preferred=("test", "val", "train"))
        truth.dataset.require_apart(out, path)
        if trains:
            truth = _trainable(truth, path)
        source = truth.dataset.source.resolve()
        if (name := (source if source.is_dir() else source.parent).name) in truths:
            raise InputError(f"Two data sets lie in folders named {name}. Rename one of them.")
        truths[name] = truth
    return truths


def _trainable(truth: GroundTruth, path: Path) -> GroundTruth:
    """With whole pictures only, and a validation split, which is scored if there is no test."""
    if "train" not in truth.dataset.splits:
        raise InputError(f"{path} has no train split. Give the folder of the whole set.")
    truth = truth.without(without_cut_short(truth.dataset).unreadable)
    dataset = with_validation(truth.dataset)
    if truth.split == "train":
        return GroundTruth(dataset, "val", truth.options)
    return replace(truth, dataset=dataset)


def _entry(
    variant: Variant, plan: Plan, path: Path, study_data: StudyData, changes: Mapping[str, object]
) -> _Entry:
    try:
        if variant.predictions:
            truth = study_data.truth.with_ids_of(variant.ids) if variant.ids else study_data.truth
            outside = [
                _scored_file(file, truth, study_data.scoring_digest) for file in variant.predictions
            ]
            return _Entry(variant, outside=outside)
        recipes = [plan.recipe_of(variant, {**changes, "seed": seed}) for seed in plan.seeds]
        return _Entry(
            variant, [study_data.run(variant, recipe, plan.weather) for recipe in recipes]
        )
    except InputError as error:
        raise InputError(f"{path.name}, '{variant.name}': {error}") from error


def _scored_file(file: Path, truth: GroundTruth, truth_digest: str) -> ScoredRun:
    found = read_predictions(file, truth)
    eval_set = match_classes(truth, found[0].classes, file.name).eval_set(found)
    if eval_set.classes != truth.classes:
        raise InputError(
            f"{file} knows only '{eval_set.classes[0]}', so its row would answer an easier "
            f"question. Give every row that one class with --rename '*={eval_set.classes[0]}'."
        )
    name = f"{file.name}-{digest(file.read_bytes(), truth_digest)}"
    return ScoredRun(name, eval_set, eval_set.score(FIXED_CONF))


def _measured(entry: _Entry, device: str) -> VariantResult:
    variant = entry.variant
    if entry.outside:
        return VariantResult(
            variant, entry.outside, variant.parameters, variant.gflops, variant.latency_ms
        )
    first = entry.runs[0]
    trained, card = load_network(first.folder / "last.safetensors")
    cost = cost_of(trained.architecture, len(card.classes))
    # Timed here and now, not where each was trained, so that the rows compare.
    timed = DetectorOptions(
        first.folder, size="640x640", device="cpu" if device == "cpu" else "auto"
    )
    latency_ms = bench(timed, _BENCH_SECONDS).network_ms
    return VariantResult(
        variant, [run.scored() for run in entry.runs], cost.parameters, cost.gflops, latency_ms
    )


def _protocol(truth: GroundTruth, entries: Sequence[_Entry]) -> str:
    text = f"Scored on the {truth.split} split (pictures: {len(truth.samples):,})."
    own = "each run's threshold from val, or for a file of predictions " * (truth.split == "test")
    text += f" P and R are at {own}a confidence of {FIXED_CONF}."
    if not (first := next((entry for entry in entries if entry.runs), None)):
        return text
    recipe, epoch = first.runs[0].recipe, "best" if truth.split == "test" else "last"
    steps = f"steps {recipe.steps}" if recipe.steps else f"epochs {recipe.epochs or DEFAULT_EPOCHS}"
    length = f"minutes {recipe.minutes:g}" if recipe.minutes else steps
    seeds = ", ".join(str(run.recipe.seed) for run in first.runs)
    return (
        f"{text} Models are taken at their {epoch} epoch. Budget of '{first.variant.name}': "
        f"{length}, size {recipe.size or 'auto'}, {recipe.optimiser}, seeds {seeds}. GFLOPs and "
        "latency are the network's alone at 640x640, as `hullsight bench` timed it on this machine."
    )
