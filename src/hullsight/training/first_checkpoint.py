"""Makes every automatic choice of a new run, which then goes on as a resumed one does."""

import logging
from dataclasses import replace
from pathlib import Path

from hullsight.core.errors import InputError
from hullsight.core.size import parse_size
from hullsight.datasets.dataset import Dataset
from hullsight.inference.detector import Detector
from hullsight.models.weights import load_network
from hullsight.training.checkpoint import Checkpoint, Kept, RunState, data_digest
from hullsight.training.comparison import Finds
from hullsight.training.data.canvas import suitable_size
from hullsight.training.keeping import START, with_new_classes, with_rows_for
from hullsight.training.recipe import Recipe, suitable_keep
from hullsight.training.start import Start, start_network

log = logging.getLogger(__name__)


def first_checkpoint(
    dataset: Dataset, out: Path, start: Start, recipe: Recipe, teacher: Path | None
) -> Checkpoint:
    """The settled recipe, the card and the starting weights, as a checkpoint of no epochs."""
    can_keep = start.can_keep and teacher is None
    if recipe.keep and not can_keep:
        raise InputError(
            "--keep needs a start from a Hullsight model without CPG, with no change of its "
            "architecture and no --teacher. Leave it out."
        )
    keep = suitable_keep(len(dataset.splits["train"])) if recipe.keep is None else recipe.keep
    recipe = recipe.keeping(keep if can_keep else 0)
    recipe = recipe.settled(starts_trained=bool(start.weights or start.architecture.backbone))
    if recipe.keep:
        return _keeping_checkpoint(dataset, out, start, recipe)
    recipe = recipe.changed({"size": recipe.size or suitable_size(dataset.splits["train"])})
    network = start_network(
        start.architecture, dataset, start.weights, recipe.small_first_boxes, recipe.seed
    )
    card = start.card(dataset, parse_size(str(recipe.size)))
    state = RunState(recipe=recipe, data_digest=data_digest(dataset), teacher=teacher)
    return Checkpoint(out, card, state, network.state_dict())


def _keeping_checkpoint(dataset: Dataset, out: Path, start: Start, recipe: Recipe) -> Checkpoint:
    """Start as the very model that is to be kept, with its classes, size and thresholds."""
    assert start.weights is not None
    path = start.weights.path
    network, earlier = load_network(path)
    size = taught_size = parse_size(recipe.size or earlier.size)
    if not recipe.size and earlier.tile_stills and isinstance(earlier.size, int):
        # It finds small ships in tiles, so it learns them enlarged and runs no slower than before.
        taught_size = suitable_size(dataset.splits["train"])
        size = min(earlier.size, taught_size)
    recipe, new = recipe.changed({"size": taught_size}), start.card(dataset, size)
    card = replace(
        with_new_classes(earlier, dataset),
        size=size,
        training_data=new.training_data,
        notes=(*new.notes, f"Trained with keep {recipe.keep:g}, to hold on to what that knew."),
        scores={},
    )
    finds = Finds.of(Detector(path, device="cpu"), dataset.splits["val"])
    kept = Kept(name=path.name, classes=len(earlier.classes), finds=finds)
    state = RunState(recipe=recipe, data_digest=data_digest(dataset), kept=kept)
    tensors = with_rows_for(len(card.classes), network.state_dict())
    log.info("Keeping what %s knew. `--keep 0` learns these pictures alone.", path.name)
    return Checkpoint(out, card, state, tensors | {START + k: v for k, v in tensors.items()})
