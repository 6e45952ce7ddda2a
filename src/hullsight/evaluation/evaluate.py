"""Scoring a model, or another detector's predictions, on labelled pictures."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hullsight.core.detections import Detections
from hullsight.core.errors import InputError
from hullsight.core.files import refuse_existing
from hullsight.core.progress import track
from hullsight.core.threads import thread_map, usable_cores
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.datasets.options import DataOptions
from hullsight.evaluation.eval_set import match_classes
from hullsight.evaluation.ground_truth import GroundTruth, load_ground_truth
from hullsight.evaluation.metrics import FIXED_CONF, LOWEST_SCORE, Scores
from hullsight.evaluation.options import EvaluateOptions
from hullsight.evaluation.predictions import read_predictions, write_predictions
from hullsight.evaluation.vessel_types import as_scored, scored_classes
from hullsight.evaluation.weather import WEATHERS, Weather, with_weather
from hullsight.inference.detector import Detector
from hullsight.inference.options import DetectorOptions
from hullsight.media.effects import apply_effect
from hullsight.media.images import read_image

log = logging.getLogger(__name__)

_RESULTS = ("report.html", "scores.json", "predictions.json", "plots")


def evaluate(
    data: Path | str,
    model: Path | str | None = None,
    *,
    data_options: DataOptions | None = None,
    **options: Any,
) -> Scores:
    """Score `model` on a data set. `options` are the fields of `EvaluateOptions`."""
    paths = {"model": model, **{key: options.pop(key, None) for key in ("predictions", "out")}}
    options |= {key: Path(path).expanduser() for key, path in paths.items() if path is not None}
    return run_evaluation(Path(data), EvaluateOptions(**options), data_options or DataOptions())[0]


def run_evaluation(
    data: Path, options: EvaluateOptions, data_options: DataOptions
) -> tuple[Scores, Dataset]:
    needs_pictures = not options.predictions
    truth = load_ground_truth(data, options.split, data_options, needs_pictures)
    if truth.split == "train" and not options.split and needs_pictures:
        log.info("%s has no val or test split, so all of it is scored.", data)
    if options.out:
        truth.dataset.require_apart(options.out, data)
        refuse_existing(*(options.out / name for name in _RESULTS), overwrite=options.overwrite)
    return evaluate_on(truth, options)


def evaluate_on(truth: GroundTruth, options: EvaluateOptions) -> tuple[Scores, Dataset]:
    """Score on labels that are loaded already. The data set tells which pictures were damaged."""
    if options.predictions:
        name, detections = str(options.predictions), read_predictions(options.predictions, truth)
        match = match_classes(truth, detections[0].classes, name)
        conf = FIXED_CONF
    else:
        detector = scoring_detector(options.for_detector())
        name, conf = str(options.model or detector.card.name), detector.card.conf
        classes = scored_classes(detector.card, truth)
        match = match_classes(truth, classes, name, detector.card.general_class)
        damaged: dict[Path, InputError] = {}
        detections = detect_samples(detector, truth.samples, damaged=damaged)
        detections = [as_scored(found, classes) for found in detections]
        for error in damaged.values():
            log.warning("Left out: %s", error)
        if damaged:
            truth = truth.without(damaged)
            match = replace(match, truth=truth)
    eval_set = match.eval_set(detections)
    scores = eval_set.score(conf if options.conf is None else options.conf, options.max_detections)
    if options.weather:
        eval_sets = {}
        for weather in WEATHERS:
            found = detect_samples(detector, truth.samples, weather)
            eval_sets[weather] = match.eval_set([as_scored(each, classes) for each in found])
        scores = with_weather(scores, eval_sets)
    for note in scores.notes:
        log.warning("%s", note)

    if options.out:
        from hullsight.evaluation.report.page import write_report

        saved = options.out / "predictions.json"
        if not (options.predictions and saved.exists() and saved.samefile(options.predictions)):
            write_predictions(saved, truth, detections)
        title = f"{name} on {truth}"
        samples, unreadable = truth.with_pictures(eval_set.samples), truth.dataset.unreadable
        write_report(options.out, title, samples, eval_set.detections, scores, (), unreadable)
    return scores, truth.dataset


def scoring_detector(options: DetectorOptions) -> Detector:
    """A detector that keeps every faint box of every class, as mAP needs."""
    faint = vars(replace(options, conf=LOWEST_SCORE))
    return Detector(callers=options.threads or usable_cores(), every_class=True, **faint)


def detect_samples(
    detector: Detector,
    samples: Sequence[Sample],
    weather: Weather | None = None,
    damaged: dict[Path, InputError] | None = None,
) -> list[Detections]:
    """Detect in each sample. With `damaged`, one that fails is recorded there and left out."""

    def detect(index: int) -> Detections | None:
        path, rng = samples[index].path, np.random.default_rng(index)
        try:
            return detector(apply_effect(read_image(path), *weather, rng) if weather else path)
        except InputError as error:
            if damaged is None:
                raise
            damaged[path] = error
            return None

    results = thread_map(detect, range(len(samples)), detector.callers)
    task = "Detecting in {} {}".format(*weather) if weather else "Detecting"
    return [found for found in track(results, task, len(samples)) if found is not None]
