"""Checks what `train` was asked for, and starts or resumes the run."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hullsight.core.architecture import Architecture
from hullsight.core.errors import InputError, require_extra
from hullsight.core.files import refuse_existing
from hullsight.datasets.audit.cut_short import without_cut_short
from hullsight.datasets.audit.split import with_validation
from hullsight.datasets.dataset import Dataset
from hullsight.datasets.options import DataOptions
from hullsight.datasets.read.load import load_dataset
from hullsight.evaluation.history import Epoch
from hullsight.evaluation.metrics import Scores
from hullsight.inference.model_files import NO_INIT, find_weights
from hullsight.training.recipe import Recipe, named_recipe

if TYPE_CHECKING:
    from hullsight.training.callbacks import Callback


RESULTS = ("last.safetensors", "best.safetensors", "best.onnx", "history.json", "scores.json")
Data = Path | str | Sequence[Path | str] | Dataset


@dataclass(frozen=True)
class Run:
    """A finished run. It can be given wherever the path of its folder can."""

    folder: Path
    scores: Scores
    """Of the last epoch, on the validation split."""
    history: Sequence[Epoch]
    best_scores: Scores
    """Of the epoch in best.onnx, which the report describes. It was chosen for these."""
    changes: str | None = None
    """How the model differs from its start, if the run kept what that knew."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        return (
            f"Last epoch, on the validation split: mAP50 {self.scores.map50:.3f}, "
            f"mAP50-95 {self.scores.map50_95:.3f}\n"
            f"Best epoch, as in the model and the report: mAP50 {self.best_scores.map50:.3f}, "
            f"mAP50-95 {self.best_scores.map50_95:.3f}\n"
            + (f"{self.changes}\n" if self.changes else "")
            + f"Model: {self.folder / 'best.onnx'}\nReport: {self.folder / 'report.html'}"
        )


def train(
    data: Data,
    *,
    out: Path | str,
    model: str | Architecture | None = None,
    switches: Mapping[str, object] | None = None,
    recipe: str | Recipe = "default",
    init: Path | str | None = None,
    teacher: Path | str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
    compile: bool = False,
    tensorboard: bool = False,
    callbacks: Sequence["Callback"] = (),
    data_options: DataOptions | None = None,
    **changes: object,
) -> Run:
    """Train, export and report into the folder `out`.

    The arguments are those of `hullsight train`. `changes` are fields of `Recipe`, such as
    `epochs=300`. After each epoch is saved, each of `callbacks` gets it and the averaged network.
    """
    started = time.monotonic()
    require_extra("train")
    if tensorboard:
        require_extra("tensorboard")
    from hullsight.models.devices import tuned_for
    from hullsight.training.callbacks import tensorboard_log
    from hullsight.training.checkpoint import Checkpoint
    from hullsight.training.distributed import joined
    from hullsight.training.first_checkpoint import first_checkpoint
    from hullsight.training.run import ActiveRun
    from hullsight.training.start import Start

    out = Path(out).expanduser()
    settings = (named_recipe(recipe) if isinstance(recipe, str) else recipe).changed(changes)
    resuming = resume and (out / "last.safetensors").exists()
    _check_folder(out, resume, overwrite)
    replaced = [(out / name).resolve() for name in RESULTS]
    for given in () if resuming else (init, teacher):
        if given and str(given) != NO_INIT and find_weights(given).resolve() in replaced:
            raise InputError(f"A run in {out} would replace its input {given}. Give another --out.")
    dataset = _trainable(data, data_options or DataOptions())
    dataset.require_apart(out, dataset.source)

    with joined(device) as distributed, tuned_for(distributed.device), ExitStack() as logs:
        if resuming:
            checkpoint = Checkpoint.read(out)
            checkpoint.require_same(model, switches or {}, settings)
        else:
            start = Start.chosen(model, switches or {}, init)
            teacher = find_weights(teacher).resolve() if teacher else None
            checkpoint = first_checkpoint(dataset, out, start, settings, teacher)
        run = ActiveRun(dataset, checkpoint, distributed, compile)
        distributed.gather(None)  # All have looked at the folder before it is changed.
        if distributed.is_main:
            out.mkdir(parents=True, exist_ok=True)
            for name in () if resuming else RESULTS:
                (out / name).unlink(missing_ok=True)
            if tensorboard:
                board = logs.enter_context(tensorboard_log(out / "tensorboard", run.state.history))
                callbacks = [board, *callbacks]
        last, best = run.train(started, callbacks)
    if not distributed.is_main:
        return Run(out, last.scores, run.state.history, best.scores)
    run.export_and_report(best)
    return Run(out, last.scores, run.state.history, best.scores, run.changes())


def _check_folder(out: Path, resume: bool, overwrite: bool) -> None:
    if resume and overwrite:
        raise InputError("Give --resume or --overwrite, not both.")
    found = {name for name in RESULTS if (out / name).exists()}
    # A run that was stopped before its first checkpoint has exported nothing.
    can_resume = "last.safetensors" in found or found <= {"best.safetensors", "history.json"}
    if found and not (resume and can_resume):
        cause = "holds an earlier run" + ("" if can_resume else ", with no checkpoint to resume")
        refuse_existing(out, overwrite=overwrite, resumable=can_resume, cause=cause)


def _trainable(data: Data, options: DataOptions) -> Dataset:
    dataset = without_cut_short(data if isinstance(data, Dataset) else load_dataset(data, options))
    if not any((~sample.crowd).any() for sample in dataset.splits.get("train", ())):
        raise InputError(
            f"{dataset.source} has no training boxes. See what is read with: hullsight data check"
        )
    return with_validation(dataset)
