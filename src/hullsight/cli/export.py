"""hullsight export"""

import atexit
import gc
from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hullsight.cli.options import DataReading, Json, Plugins, load_plugins
from hullsight.datasets.options import DataOptions
from hullsight.export.options import ExportOptions


def export(
    model: Path | None = None,
    *,
    out: Path,
    # Names stay as they are, or --int8 would be --int-8.
    options: Annotated[ExportOptions, Parameter(name="*", name_transform=str)] = ExportOptions(),
    plugin: Plugins = (),
    json: Json = False,
    data_options: DataReading = DataOptions(),
) -> None:
    """Fold a model and write it as ONNX, checked against PyTorch.

    Example: `hullsight export runs/port --out port-int8.onnx --int8 --data data.yaml`

    Parameters
    ----------
    model
        A run folder or a .safetensors file. By default, the bundled model.
    out
        The .onnx file to write.
    """
    # PyTorch and timm load a host of objects that last. Searching them for garbage, as they load
    # and again at exit, would take a quarter of the command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if plugin:  # It loads PyTorch, which a copy of the bundled file can do without.
        load_plugins(plugin)
    from hullsight.export.export import export as run

    scores = run(model, out, data_options, **vars(options))
    if json:
        print(dumps({"path": str(out), **{name: each.to_json() for name, each in scores.items()}}))
        return
    for name, each in scores.items():
        print(f"{name}: mAP50 {each.map50:.3f}, mAP50-95 {each.map50_95:.3f}")
    print(out)
