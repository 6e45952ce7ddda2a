"""How long scoring takes, beside pycocotools and Ultralytics.

.venv/bin/python -m benchmarks.evaluation_speed predictions
HULLSIGHT_DATA=DIR .peers/bin/python -m benchmarks.evaluation_speed model YOLO11N_RUN
"""

import contextlib
import io
import json
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from cyclopts import App

from benchmarks.peers import DATA, WORK, ultralytics
from hullsight import evaluate

app = App()
FOLDER = WORK / "evaluation"


@app.command
def predictions(pictures: int = 3500, per_picture: int = 30) -> None:
    """Generated COCO files, by default with as many pictures as SeaShips' test split."""
    from pycocotools.coco import COCO  # type: ignore[import-untyped]
    from pycocotools.cocoeval import COCOeval  # type: ignore[import-untyped]

    truth, results = _generate(pictures, per_picture)

    def reference() -> float:
        with contextlib.redirect_stdout(io.StringIO()):
            labels = COCO(truth)
            evaluation = COCOeval(labels, labels.loadRes(str(results)), "bbox")
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        return float(evaluation.stats[0])

    _time("hullsight", lambda: evaluate(truth, predictions=results).map50_95)
    _time("pycocotools", reference)


@app.command
def model(run: Path, size: int = 320) -> None:
    """Our trained YOLO11n on ship-types, against theirs with random weights.

    Theirs finds next to nothing, which spares it most of the suppression and scoring.
    """
    data = FOLDER / "ship-types"  # A copy, as Ultralytics writes a cache into the set.
    shutil.copytree(DATA / "ship-types", data, dirs_exist_ok=True, copy_function=shutil.copyfile)
    theirs = ultralytics().YOLO("yolo11n.yaml")
    theirs.save(FOLDER / "yolo11n.pt")
    load = ultralytics().YOLO
    onnx = load(FOLDER / "yolo11n.pt").export(
        format="onnx", imgsz=size, dynamic=True, simplify=False
    )

    def validate(weights: Path) -> float:
        settings = {"imgsz": size, "plots": False, "verbose": False, "project": FOLDER}
        return float(load(weights, task="detect").val(data=data / "data.yaml", **settings).box.map)

    _time("hullsight", lambda: evaluate(data, run, size=str(size)).map50_95)
    _time("ultralytics, PyTorch", partial(validate, FOLDER / "yolo11n.pt"))
    _time("ultralytics, ONNX", partial(validate, onnx))


def _generate(pictures: int, per_picture: int) -> tuple[Path, Path]:
    rng = np.random.default_rng(0)
    labels, found = [], []
    for index in range(2 * pictures):
        box = np.concatenate([rng.uniform(0, 800, 2), rng.uniform(15, 250, 2)])
        ids = {"image_id": index // 2 + 1, "category_id": int(rng.integers(1, 7))}
        area = box[2] * box[3]
        labels.append({"id": index + 1, **ids, "bbox": box.tolist(), "area": area, "iscrowd": 0})
        for looseness in rng.random(per_picture // 2):
            guess = abs(box + rng.normal(0, looseness / 2, 4) * np.tile(box[2:], 2)).round(2)
            found.append({**ids, "bbox": guess.tolist(), "score": round(1 - looseness, 5)})
    images = [{"id": index + 1, "file_name": f"{index}.jpg"} for index in range(pictures)]
    categories = [{"id": index, "name": f"class {index}"} for index in range(1, 7)]
    truth = {"info": {}, "images": images, "categories": categories, "annotations": labels}
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "truth.json").write_text(json.dumps(truth))
    (FOLDER / "results.json").write_text(json.dumps(found))
    return FOLDER / "truth.json", FOLDER / "results.json"


def _time(name: str, work: Callable[[], float]) -> None:
    started, started_cpu = time.perf_counter(), time.process_time()
    map50_95 = work()
    wall, cpu = time.perf_counter() - started, time.process_time() - started_cpu
    print(f"{name}: {wall:.2f} s ({cpu:.2f} s of CPU), mAP50-95 {map50_95:.6f}")


if __name__ == "__main__":
    app()
