"""Scores a study's runs apart on the days that they trained on, and on those left out.

python -m benchmarks.seaships.days runs/seaships/study/runs/*
"""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import cyclopts

from benchmarks.seaships.sets import RUNS, UNSEEN_DAYS, day_of
from hullsight.datasets.options import DataOptions
from hullsight.evaluation.eval_set import EvalSet, match_classes
from hullsight.evaluation.ground_truth import load_ground_truth
from hullsight.evaluation.metrics import Scores, score
from hullsight.evaluation.predictions import read_predictions


def figures(scores: Scores) -> str:
    return f"{100 * scores.map50:.1f} / {100 * scores.map50_95:.1f}"


def score_on(scored: EvalSet, chosen: Sequence[bool]) -> Scores:
    samples, found = (list(compress(each, chosen)) for each in (scored.samples, scored.detections))
    return score(samples, found, scored.classes)


def main(*runs: Path) -> None:
    truth = load_ground_truth(RUNS / "SeaShips" / "data.yaml", "test", DataOptions())
    days = [day_of(sample) for sample in truth.samples]
    parts = {"all": [True] * len(days), "trained days": [day not in UNSEEN_DAYS for day in days]}
    parts |= {unseen: [day == unseen for day in days] for unseen in UNSEEN_DAYS}
    print("mAP50 / mAP50-95", *(f"{name} ({sum(own)})" for name, own in parts.items()), sep=" | ")
    for run in runs:
        found = read_predictions(next(run.glob("predictions*.json")), truth)
        scored = match_classes(truth, found[0].classes, run).eval_set(found)
        print(run.name, *(figures(score_on(scored, each)) for each in parts.values()), sep=" | ")


if __name__ == "__main__":
    cyclopts.run(main)
