"""Fine-tune on a few frames of one camera, and count on its later days and on other cameras.

    python -m benchmarks.fine_tuning river --init OLD/fast.safetensors     # five minutes
    python -m benchmarks.fine_tuning boat-ramp --minutes 2

`river` takes 30 frames of that camera's first two days. `boat-ramp` takes that set as it is. The
starting model needs its .onnx file beside it. Counts are judged by `score-counts`.
"""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Literal

import cyclopts
import numpy as np

import hullsight
from benchmarks.peers import DATA, WORK
from hullsight.datasets.dataset import Dataset
from hullsight.datasets.read.load import load_dataset
from hullsight.inference.model_files import find_weights

FRAMES = 30
CLIPS = sorted(DATA.glob("clips/*.mp4"))
FIRST_DAYS = [clip for clip in CLIPS if clip.name.startswith(("river-0818", "river-0819"))]
LAST_DAYS = [clip for clip in CLIPS if clip.name.startswith("river-082")]
OTHER_SCENES = [clip for clip in CLIPS if not clip.name.startswith("river-")]


def river_frames() -> Dataset:
    """Evenly spaced over the first two days: half with one vessel, and half with several."""
    seaships = load_dataset(DATA / "seaships")
    samples = [each for each in seaships.samples() if each.path.name[:4] in ("0818", "0819")]
    samples.sort(key=lambda sample: sample.path.name)
    places = (np.arange(FRAMES // 2) + 0.5) / (FRAMES // 2)
    halves = [[it for it in samples if (len(it.xyxy) > 1) == several] for several in (False, True)]
    chosen = [half[int(place * len(half))] for half in halves for place in places]
    return replace(seaships, splits={"train": chosen})


def count(model: Path, clips: list[Path], referee: Path) -> None:
    command = Path(sys.executable).with_name("hullsight")
    site = f"model = {json.dumps(str(model.resolve()))}"
    subprocess.run([sys.executable, referee, command, *clips, "--site", site], check=True)


def main(
    camera: Literal["river", "boat-ramp"],
    init: Path | None = None,
    minutes: float = 5,
    steps: int | None = None,
    keep: float | None = None,
    seed: int = 0,
    referee: Path = DATA.parent / "score-counts",
) -> None:
    data = river_frames() if camera == "river" else DATA / camera
    length = {"steps": steps} if steps else {"minutes": minutes}
    out = WORK / "fine-tuning" / camera
    run = hullsight.train(data, out=out, init=init, keep=keep, seed=seed, overwrite=True, **length)
    print(run, f"Epochs: {len(run.history)}", sep="\n")
    for model in find_weights(init).with_suffix(".onnx"), out / "best.onnx":
        for name, clips in {"The river's last days": LAST_DAYS, "Others": OTHER_SCENES}.items():
            print(f"\n{name}, with {model}:", flush=True)
            count(model, clips, referee)


if __name__ == "__main__":
    cyclopts.run(main)
