import json

import pytest

from hullsight.core.card import ModelCard
from hullsight.core.errors import InputError
from hullsight.evaluation.history import Epoch
from hullsight.models.weights import write_tensors
from hullsight.training.checkpoint import METADATA_KEY, Checkpoint, RunState
from hullsight.training.recipe import Recipe

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("scores", "every", "progress", "stalled"),
    [
        ([0.5, 0.4], 200, 0.4, False),
        ([0.5, 0.4, 0.4, 0.4], 200, 0.8, True),
        ([0.5, 0.4, 0.4, 0.4], 200, 1, False),
        ([0.5, 0.4, 0.4, 0.4], 33, 0.8, False),
        ([0.5] + [0.4] * 99, 1, 0.5, False),
        ([0.5] + [0.4] * 100, 1, 0.5, True),
    ],
)
def test_a_run_stalls_after_its_patience_and_three_validations(scores, every, progress, stalled):
    by_epoch = {every * place: score for place, score in enumerate(scores, 1)}
    history = [Epoch(n, 1, 0.1, {}, map50_95=by_epoch.get(n)) for n in range(1, max(by_epoch) + 1)]
    state = RunState(recipe=Recipe(), data_digest="", history=history, progress=progress)
    assert state.is_stalled == stalled


def test_a_checkpoint_of_a_newer_release_is_refused_whatever_its_recipe_holds(tmp_path):
    state = json.dumps({"format_version": 99, "recipe": {"unheard_of": 1}})
    metadata = ModelCard("new", ("vessel",)).to_metadata() | {METADATA_KEY: state}
    write_tensors(tmp_path / "last.safetensors", {}, metadata)
    with pytest.raises(InputError, match="Upgrade Hullsight"):
        Checkpoint.read(tmp_path)
