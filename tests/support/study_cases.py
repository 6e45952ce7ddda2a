"""Studies of made-up detections, of any number of rows and classes, with nothing trained."""

import numpy as np

from hullsight.evaluation.eval_set import EvalSet
from hullsight.evaluation.history import Epoch
from hullsight.evaluation.weather import WEATHERS, with_weather
from hullsight.studies.plan import Variant
from hullsight.studies.results import Comparison, ScoredRun, VariantResult
from tests.support.coco_cases import found, sample


def comparison_of(names, classes, picture, seeds=2, weather=False):
    """Each row finds more ships than the last. `picture` is 200 pixels square."""
    rng = np.random.default_rng(0)
    samples = []
    for first in range(max(len(classes), 12)):
        corners, sides = rng.uniform(0, 130, (3, 2)), rng.uniform(12, 70, (3, 2))
        ids = np.arange(first, first + 3) % len(classes)
        samples.append(sample(*np.c_[corners, corners + sides, ids], path=picture))

    def guesses(skill):
        def on(truth):
            ids = np.where(rng.random(3) < skill, truth.class_ids, rng.choice(len(classes), 3))
            boxes = truth.xyxy + rng.normal(0, 6 * (1 - skill), (3, 4))
            return found(*np.c_[boxes, ids, rng.uniform(0.15, 1, 3)], classes=tuple(classes))

        return EvalSet(samples, list(map(on, samples)), tuple(classes))

    def run(name, skill):
        clear = guesses(skill)
        sets = {each: guesses(skill * (1 - each[1] / 2)) for each in WEATHERS * weather}
        scores = with_weather(clear.score(0.25), sets)
        return ScoredRun(name, clear, scores, _history(skill), list(sets.values()))

    rows = [
        VariantResult(
            Variant(name=name, model="fast"),
            [run(f"{place}-{seed}", skill) for seed in range(seeds)],
            *(int(3e6 * skill), 8 * skill, 50 * skill),
        )
        for place, (name, skill) in enumerate(
            zip(names, np.linspace(0.6, 0.9, len(names)), strict=True)
        )
    ]
    return Comparison("port", "", rows)


def _history(skill):
    """Ten epochs, whose scores rise evenly to `skill`."""
    epochs = []
    for number in range(1, 11):
        losses = dict.fromkeys(("box", "class", "dfl"), 1 + 1 / number / skill)
        scores = [skill * number / 10] * 4
        epochs.append(Epoch(number, 1, 0.01 / number, losses, losses, *scores, {"8": 1}))
    return epochs
