"""hullsight models"""

from dataclasses import asdict
from json import dumps
from typing import Annotated

from cyclopts import Parameter, validators

from hullsight.cli.options import Json, Plugins, load_plugins, named_values
from hullsight.core.architecture import PRESETS
from hullsight.reports.table import Table, to_columns


def models(
    *,
    classes: Annotated[int, Parameter(validator=validators.Number(gt=0, lte=100_000))] = 80,
    switch: tuple[str, ...] = (),
    plugin: Plugins = (),
    json: Json = False,
) -> None:
    """List the models, with their parameters and GFLOPs at 640x640, before folding.

    Example: `hullsight models --classes 6`

    Parameters
    ----------
    classes
        The number of classes, on which the size of the head depends.
    switch
        NAME=VALUE changes each architecture, as in msam=true.
    """
    load_plugins(plugin)
    from hullsight.models.network import cost_of
    from hullsight.models.switches import with_switches

    costs = {name: cost_of(with_switches(name, named_values(switch)), classes) for name in PRESETS}
    if json:
        print(dumps([{"name": name, **asdict(cost)} for name, cost in costs.items()]))
        return
    rows = [(name, f"{cost.parameters:,}", f"{cost.gflops:.2f}") for name, cost in costs.items()]
    print(to_columns(Table(("Model", "Parameters", "GFLOPs at 640x640"), rows)))
