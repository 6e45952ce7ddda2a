"""The simulated weathers under which a model is scored."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from hullsight.evaluation.eval_set import EvalSet
from hullsight.evaluation.metrics import Scores
from hullsight.media.effects import EFFECTS

STRENGTHS = (0.3, 0.6, 0.9)


class Weather(NamedTuple):
    effect: str
    strength: float


WEATHERS = tuple(Weather(effect, strength) for effect in EFFECTS for strength in STRENGTHS)


def with_weather(clear: Scores, eval_sets: Mapping[Weather, EvalSet]) -> Scores:
    """Add the scores in each weather, at the threshold of clear weather as on a camera."""
    scores: dict[str, dict[float, Scores]] = {}
    for (effect, strength), eval_set in eval_sets.items():
        under_effect = replace(eval_set, notes=()).score(clear.conf, clear.max_detections)
        scores.setdefault(effect, {})[strength] = under_effect
    return replace(clear, weather=scores)
