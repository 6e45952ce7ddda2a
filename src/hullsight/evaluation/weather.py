"""Scores under simulated fog, low light and overexposure."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from hullsight.evaluation.metrics import Scores
from hullsight.evaluation.trial import Trial
from hullsight.media.effects import EFFECTS

STRENGTHS = (0.3, 0.6, 0.9)


class Weather(NamedTuple):
    effect: str
    strength: float


WEATHERS = tuple(Weather(effect, strength) for effect in EFFECTS for strength in STRENGTHS)


def with_weather(clear: Scores, trial_in: Callable[[Weather], Trial]) -> Scores:
    """The threshold stays that of clear weather, as it would on a camera."""
    scores: dict[str, dict[float, Scores]] = {effect: {} for effect in EFFECTS}
    for weather in WEATHERS:
        trial = replace(trial_in(weather), notes=())
        scores[weather.effect][weather.strength] = trial.score(clear.conf, clear.max_detections)
    return replace(clear, weather=scores)
