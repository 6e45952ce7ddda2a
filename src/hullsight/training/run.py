"""Trains on a data set, validates, and keeps the results in a run folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from hullsight.core.errors import InputError
from hullsight.core.size import parse_size
from hullsight.datasets.dataset import Dataset
from hullsight.evaluation.history import Epoch, write_history
from hullsight.evaluation.report.page import write_report
from hullsight.export.onnx_file import export_onnx
from hullsight.inference.detector import Detector
from hullsight.models.folding import fold
from hullsight.models.network import Network
from hullsight.models.weights import load_network, save_network, stored_network
from hullsight.training.callbacks import SCORES, Callback
from hullsight.training.checkpoint import Checkpoint, data_digest
from hullsight.training.comparison import Finds
from hullsight.training.data.loader import TrainLoader
from hullsight.training.distributed import Distributed
from hullsight.training.keeping import START, relabelled, start_shares
from hullsight.training.losses.detection import DetectionLoss, similarity_matrix
from hullsight.training.losses.keeping import KeepingLoss
from hullsight.training.recipe import USUAL_CLASS_GAIN
from hullsight.training.start import load_to_learn_from
from hullsight.training.trainer import Trainer
from hullsight.training.validation import Validation, validate

log = logging.getLogger(__name__)

VALIDATIONS = 5
NORM_PICTURES = 256
LOWEST_DEFAULT_CONF = 0.05
"""A model that has found nothing yet has its best F1 at no threshold at all."""


class ActiveRun:
    """Goes on from a checkpoint, and writes a new one after each epoch."""

    def __init__(
        self, dataset: Dataset, stored: Checkpoint, distributed: Distributed, compiled: bool = False
    ) -> None:
        out, card, state = stored.folder, stored.card, stored.state
        self.out, self.card, self.state = out, card, state
        if state.data_digest != data_digest(dataset):
            raise InputError(
                f"{dataset.source} is not the data that the run in {out} began with. "
                f"To train on it, start a new run with --init {out}."
            )
        self.dataset = dataset = relabelled(dataset, card.classes)
        self._start = {k: v for k, v in stored.tensors.items() if k.startswith(START)}
        samples, recipe = dataset.splits["train"], state.recipe
        network = stored_network(card, stored.tensors, out)
        self.loader = loader = TrainLoader(
            samples, parse_size(recipe.size or card.size), recipe, distributed
        )
        architecture = network.architecture
        class_gain = recipe.class_gain or USUAL_CLASS_GAIN  # The oldest checkpoints state none.
        loss: DetectionLoss
        if kept := state.kept:
            start = {name.removeprefix(START): value for name, value in self._start.items()}
            loss = KeepingLoss(architecture, class_gain, bool(card.general_class), kept.classes)
            teacher: Network | None = fold(stored_network(card, start, out))
        else:
            similarity = similarity_matrix(dataset) if architecture.cpg else None
            loss = DetectionLoss(architecture, similarity, class_gain)
            teacher = _teacher(state.teacher, dataset, network) if state.teacher else None
        self.trainer = Trainer(network, loader, loss, recipe, distributed, teacher, compiled)
        if kept:
            self.trainer.learner.mix_in(start, start_shares(start, kept.classes, recipe.keep or 0))
        log.info(
            "Training %s on %d pictures at size %s, on %s.",
            *(card.name, len(samples), recipe.size, distributed.device),
        )
        if state.history:
            self.trainer.learner.restore(stored.tensors)
            self.trainer.steps = len(state.history) * loader.epoch_steps
            self.trainer.progress = state.progress
            log.info("Resuming after epoch %d.", len(state.history))

    def train(self, started: float, callbacks: Sequence[Callback]) -> tuple[Validation, Validation]:
        """Train to the end, and return the validations of the last epoch and of the best.

        `started` is the `time.monotonic()` at which this attempt began.
        """
        trainer, samples = self.trainer, self.dataset.splits["val"]
        trainer.started, last, best = started - self.state.seconds, None, None
        for epoch in trainer.epochs():
            last = self._validate() if self._is_due(epoch) else None
            self._record(epoch, last)
            best = last if self.state.best is self.state.history[-1] else best
            for callback in callbacks if trainer.distributed.is_main else ():
                callback(self.state.history[-1], trainer.learner.ema)
        # Either may date from before the run was resumed.
        last = last or validate(trainer.learner, self.card, samples)
        if best is None:
            kept, _ = load_network(self.out / "best.safetensors")
            trainer.learner.ema.load_state_dict(kept.state_dict())
            best = validate(trainer.learner, self.card, samples)
        return last, best

    def export_and_report(self, best: Validation) -> None:
        assert self.state.best is not None
        export_onnx(*load_network(self.out / "best.safetensors"), self.out / "best.onnx")
        write_report(
            self.out,
            f"{self.card.name}: best.onnx (epoch {self.state.best.epoch}) on the validation split",
            self.dataset.splits["val"],
            best.detections,
            best.scores,
            self.state.history,
            self.dataset.unreadable,
        )

    def changes(self) -> str | None:
        """Say how the model of a run that keeps differs from the one that it started as."""
        if not (kept := self.state.kept):
            return None
        detector = Detector(self.out / "best.safetensors", device="cpu")
        finds = Finds.of(detector, self.dataset.splits["val"])
        added = self.card.classes[kept.classes :]
        return (
            f"Kept the classes and the threshold ({self.card.conf:g}) of {kept.name}"
            + (f", and added {', '.join(added)}" if added else "")
            + f"\nBefore, on the validation split: {kept.finds}. Now: {finds}"
        )

    def _is_due(self, epoch: Epoch) -> bool:
        every, now = self.state.recipe.validate_every, self.trainer.progress
        if every:
            return now == 1 or epoch.epoch % every == 0
        return int(now * VALIDATIONS + 1e-9) > int(self.state.progress * VALIDATIONS + 1e-9)

    def _validate(self) -> Validation:
        started = self.trainer.seconds
        if not self.state.kept:
            count = min(self.trainer.steps, -(-NORM_PICTURES // self.loader.batch))
            self.trainer.learner.refresh_norms(islice(self.loader.like_the_last(), count))
        validation = validate(self.trainer.learner, self.card, self.dataset.splits["val"])
        self.trainer.reserve_s = self.trainer.seconds - started
        return validation

    def _record(self, epoch: Epoch, validation: Validation | None) -> None:
        state, trainer = self.state, self.trainer
        if validation:
            scores = validation.scores
            figures = {k: getattr(scores, k) for k in SCORES}
            epoch = replace(epoch, val_losses=validation.losses, **figures)
            if not state.kept:  # The best threshold for one camera's frames would blind others.
                conf = max(round(scores.best_conf, 3), LOWEST_DEFAULT_CONF)
                self.card = replace(self.card, conf=conf)
        state.history.append(epoch)
        state.seconds, state.progress = trainer.seconds, trainer.progress
        if validation and state.best and state.is_stalled:
            log.info("Stopping early: nothing has beaten epoch %d.", state.best.epoch)
            state.progress = trainer.progress = 1
        if not trainer.distributed.is_main:
            return

        # Only the last epoch's scores go in a card: an earlier best was chosen for being high.
        card = replace(self.card, scores=figures) if state.progress == 1 else self.card
        if state.best is epoch:
            save_network(self.out / "best.safetensors", trainer.learner.ema, card)
        write_history(self.out / "history.json", state.history)
        if validation or epoch.epoch % (state.recipe.save_every or 1) == 0:
            Checkpoint(self.out, card, state, trainer.learner.state() | self._start).write()
        log.info(_summary(epoch, state.seconds, trainer.batches.work_done(state.progress)))


def _teacher(path: Path, dataset: Dataset, student: Network) -> Network:
    network, card = load_to_learn_from(path)
    if card.classes != dataset.classes and not len(card.classes) == len(dataset.classes) == 1:
        raise InputError(
            f"The teacher {path} knows {', '.join(card.classes)}, which are not the classes "
            f"of {dataset.source} in order. Train the teacher on this data first."
        )
    if network.architecture.strides != student.architecture.strides:
        raise InputError(f"The teacher {path} has other levels. Set stride4 alike for both.")
    return fold(network)


def _summary(epoch: Epoch, seconds: float, work_done: float) -> str:
    parts = [f"Epoch {epoch.epoch}: loss {sum(epoch.train_losses.values()):.3f}"]
    if epoch.map50 is not None:
        parts.append(f"mAP50 {epoch.map50:.3f}, mAP50-95 {epoch.map50_95:.3f}")
    if work_done < 1:
        parts.append(f"about {seconds * (1 / work_done - 1) / 60:.1f} min left")
    return ", ".join(parts)
