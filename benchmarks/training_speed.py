"""Pictures a second in training YOLO11n on 16:9 frames at 640, beside Ultralytics.

    python -m benchmarks.training_speed

The last epoch is timed, without validation. Both start from random weights.
"""

import time
from dataclasses import replace

import cyclopts
import torch

from benchmarks.peers import DATA, WORK, ultralytics
from hullsight import train
from hullsight.core.cores import usable_cores
from hullsight.datasets.load import load_dataset
from hullsight.datasets.write import write_dataset


def main(pictures: int = 64, epochs: int = 2) -> None:
    peer = ultralytics()
    shore = load_dataset(DATA / "shore-livecams" / "data.yaml")
    splits = {"train": shore.splits["train"][:pictures], "val": shore.splits["val"][:4]}
    if not (data := WORK / f"frames-{pictures}" / "data.yaml").exists():
        write_dataset(replace(shore, splits=splits), data.parent, "yolo")

    marks: list[float] = []
    model = peer.YOLO("yolo11n.yaml")
    # It would otherwise keep to one thread on a machine with two cores.
    model.add_callback("on_train_epoch_start", lambda _: torch.set_num_threads(usable_cores()))
    for event in ("on_train_epoch_start", "on_train_epoch_end"):
        model.add_callback(event, lambda _: marks.append(time.monotonic()))
    model.train(data=data, epochs=epochs, val=False, plots=False, close_mosaic=0, exist_ok=True)
    theirs = pictures / (marks[-1] - marks[-2])

    rates = {"Ultralytics": theirs}
    for name, adaptive in (("Hullsight, whole frames", False), ("Hullsight, defaults", True)):
        options = {"size": 640, "epochs": epochs, "plain_share": 0, "adaptive_canvas": adaptive}
        run = train(data, out=WORK / "training", model="yolo11n", overwrite=True, **options)
        rates[name] = pictures / run.history[-1].seconds
    for name, rate in rates.items():
        print(f"{name}: {rate:.1f} pictures a second, {rate / theirs:.2f}x")


if __name__ == "__main__":
    cyclopts.run(main)
