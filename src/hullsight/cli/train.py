"""hullsight train"""

import os
import sys
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hullsight.cli.options import DataReading, Flag, Plugins, load_plugins, named_values
from hullsight.core.errors import InputError
from hullsight.datasets.options import DataOptions
from hullsight.training.recipe import Recipe


def train(
    *data: Path,
    out: Path,
    model: str | None = None,
    switch: tuple[str, ...] = (),
    recipe: str = "default",
    init: str | None = None,
    teacher: Path | None = None,
    resume: Flag = False,
    overwrite: Flag = False,
    device: str = "auto",
    devices: str | None = None,
    compile: Flag = False,
    tensorboard: Flag = False,
    plugin: Plugins = (),
    json: Flag = False,
    changes: Annotated[Recipe | None, Parameter(name="*", group="Recipe")] = None,
    data_options: DataReading = DataOptions(),
) -> None:
    """Train a detector on labelled pictures.

    Example: `hullsight train data.yaml --out runs/port --minutes 10`

    Parameters
    ----------
    data
        A data.yaml, a file of labels or a folder. Several are merged.
    out
        The run's folder, for best.onnx, best.safetensors, the checkpoint and the report.
    model
        One that `hullsight models` lists. By default fast, or the model of --init.
    switch
        NAME=VALUE changes the architecture, as in msam=true or upsampler=carafe.
    recipe
        The settings to start from: default, msc-yolo or ak-dsam-yolov13.
    init
        Starting weights: a run folder, a .safetensors file, a YOLO11 .pt file, msc-yolo,
        ak-dsam-yolov13 or none. By default, fast starts from the bundled model.
    teacher
        A stronger model, trained on the same classes, to distil from.
    resume
        Go on from the checkpoint in --out, if there is one.
    overwrite
        Replace an earlier run in --out.
    device
        auto, cpu, cuda, cuda:N or mps.
    devices
        Train on several CUDA cards of this machine, as in 0,1.
    compile
        Run the network through torch.compile, which takes minutes to start.
    tensorboard
        Also log each epoch for TensorBoard, in --out.
    json
        Print the last epoch's scores as JSON.
    """
    if not data:
        raise InputError("Give a data set: a data.yaml, a file of labels or a folder.")
    load_plugins(plugin)
    from hullsight.datasets.audit.cut_short import without_cut_short
    from hullsight.datasets.read.load import load_dataset
    from hullsight.training.distributed import launch
    from hullsight.training.train import train as run_training

    is_worker = "LOCAL_RANK" in os.environ  # torchrun sets these.
    restarted = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0") != "0"
    if devices and not is_worker:
        sys.exit(launch(devices, sys.argv[1:]))
    dataset = without_cut_short(load_dataset(data, data_options))
    run = run_training(
        dataset,
        out=out,
        model=model,
        switches=named_values(switch),
        recipe=recipe,
        init=init,
        teacher=teacher,
        resume=resume or restarted,
        overwrite=overwrite and not restarted,
        device=device,
        compile=compile,
        tensorboard=tensorboard,
        **(changes.model_dump(exclude_unset=True) if changes else {}),
    )
    if not is_worker or os.environ["RANK"] == "0":
        print(dumps(run.scores.to_json()) if json else run)
    dataset.require_all_readable()
