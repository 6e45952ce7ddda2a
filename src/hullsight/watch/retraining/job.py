"""The training process. It reads an order from stdin, and prints the training at each change.

It ends when stdin closes, so it outlives no service, however that stops.
"""

import math
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import replace
from threading import Thread

from hullsight.core.card import ModelCard
from hullsight.core.errors import InputError
from hullsight.datasets.dataset import Dataset, Sample
from hullsight.evaluation.history import Epoch
from hullsight.inference.detector import Detector
from hullsight.training.comparison import Finds
from hullsight.training.recipe import suitable_keep
from hullsight.training.train import train
from hullsight.watch.retraining.holdout import hold_out
from hullsight.watch.retraining.order import Order
from hullsight.watch.retraining.record import MODEL_FILES, Errors, Outcome, Stage, Trial
from hullsight.watch.retraining.replay import Replay
from hullsight.watch.store.store import Store
from hullsight.watch.teaching.export import write_training_set

BATCH, SAVE_EVERY = 8, 1000
LEAST_KEEP = 0.5
"""However many frames there are, they are all of one camera."""
Tell = Callable[..., None]


def work(order: Order, tell: Tell) -> Outcome:
    base = Detector(order.weights, device="cpu", threads=order.threads).card
    with closing(Store(order.store)) as store:
        frames = write_training_set(store, base.classes, order.scratch / "data", order.camera.name)
    replays = {(it.check.start_s, it.check.end_s): it for it in order.replays}
    held = hold_out(frames.splits["train"], list(replays))
    if not any(len(sample.xyxy) for sample in held.trained):
        raise InputError("The frames to train on show no vessel. Label more that do.")
    _train(order, replace(frames, splits={"train": held.trained, "val": held.scored}), base, tell)

    tell(stage=Stage.COMPARING, progress=0, left_s=None)
    options = replace(order.old, threads=order.threads)
    old = Detector(**vars(options))
    new = Detector(**vars(replace(options, model=order.folder, conf=None)))
    return Outcome(
        trained_frames=len(held.trained),
        frames=_on_frames(old, new, held.scored),
        are_frames_apart=held.is_apart,
        stretches=_on_stretches(old, new, [replays[span] for span in held.spans], order, tell),
        added_types=tuple(name for name in new.card.classes if name not in old.card.classes),
    )


def _train(order: Order, dataset: Dataset, base: ModelCard, tell: Tell) -> None:
    """The length is in steps, since the cameras may leave it any share of the time."""
    count, steps, seconds = len(dataset.splits["train"]), order.training.steps, list[float]()

    def on_epoch(epoch: Epoch, _: object) -> None:
        done = min(epoch.epoch * math.ceil(count / BATCH) / steps, 1)
        seconds.append(epoch.seconds)
        tell(progress=done, left_s=sum(seconds) * (1 / done - 1))

    tell(stage=Stage.TRAINING)
    can_keep = base.architecture and not base.architecture.cpg
    run = train(
        dataset,
        out=order.scratch / "run",
        init=order.weights,
        device=order.old.device,
        callbacks=[on_epoch],
        steps=steps,
        batch=BATCH,
        save_every=SAVE_EVERY,
        keep=max(suitable_keep(count), LEAST_KEEP) if can_keep else 0,
    )
    for name in MODEL_FILES:
        (run.folder / name).replace(order.folder / name)


def _on_frames(old: Detector, new: Detector, samples: Sequence[Sample]) -> Trial:
    finds = Finds.of(old, samples), Finds.of(new, samples)
    before, now = (Errors(missed=it.vessels - it.found, false=it.false) for it in finds)
    return Trial(count=len(samples), true=finds[0].vessels, old=before, new=now)


def _on_stretches(
    old: Detector, new: Detector, replays: Sequence[Replay], order: Order, tell: Tell
) -> Trial:
    true = sum(len(replay.check.true_passages) for replay in replays)
    trial = Trial(count=len(replays), true=true, old=Errors(), new=Errors())
    for done, replay in enumerate(replays, start=1):
        for detector, total in (old, trial.old), (new, trial.new):
            errors = replay.errors(order.camera, detector)
            total.missed += errors.missed
            total.false += errors.false
        tell(progress=done / len(replays))
    return trial


def _end_with_stdin() -> None:
    os.read(sys.stdin.fileno(), 1)  # Not the buffer, whose lock the interpreter needs to exit.
    os._exit(1)


def main() -> None:
    order, service = Order.model_validate_json(sys.stdin.buffer.readline()), sys.stdout
    if hasattr(os, "nice"):  # Windows has none. Threads that start from now on inherit it.
        os.nice(order.niceness)
    Thread(target=_end_with_stdin, daemon=True).start()

    def tell(**changes: object) -> None:
        order.training = order.training.model_copy(update=changes)
        print(order.training.model_dump_json(), file=service, flush=True)

    try:
        with redirect_stdout(sys.stderr):
            tell(outcome=work(order, tell), stage=Stage.DONE)
    except (InputError, OSError) as error:
        tell(stage=Stage.FAILED, fault=str(error))


if __name__ == "__main__":
    main()
