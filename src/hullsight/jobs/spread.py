"""One function over many items, on this machine or on a Ray cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from hullsight.core.errors import InputError, require_extra
from hullsight.core.overlap import ahead
from hullsight.core.usage_reports import turn_off_usage_reports

Item = TypeVar("Item")
Result = TypeVar("Result")

RETRIES = 3
_TASKS_AHEAD = 2000


def spread(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    ray_address: str | None = None,
    cpus: float = 1,
    gpus: float = 0,
) -> Iterator[Result]:
    """`map(work, items)`, in order: here, or on the cluster with `cpus` and `gpus` for each item.

    An item whose worker dies is run again, so `work` should write its files atomically. Workers
    need Hullsight installed, and the same paths as this process, working directory included. They
    outlive an item, so a cached function can keep a model loaded. Errors are raised as they are.
    """
    if ray_address is None:
        yield from map(work, items)
        return
    with _connected(ray_address) as ray:
        if (present := ray.cluster_resources().get("GPU", 0)) < gpus:
            raise InputError(
                f"The cluster at {ray_address} has {present:g} GPUs. Use --device cpu."
            )
        # With max_calls=0, a worker that has used a GPU is kept for the next item.
        task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(_run_in)
        shared_work = ray.put(work)
        submitted = ((item, task.remote(Path.cwd(), shared_work, item)) for item in items)
        for item, pending in ahead(submitted, _TASKS_AHEAD):
            try:
                yield ray.get(pending)
            except ray.exceptions.RayTaskError as error:
                raise error.cause from error
            except ray.exceptions.RayError as error:
                raise OSError(f"Ray gave up on {item}: {error}") from error


def _run_in(folder: Path, work: Callable[[Item], Result], item: Item) -> Result:
    if not folder.is_dir():
        raise InputError(f"A worker has no folder {folder}. Work in one that all machines share.")
    os.chdir(folder)
    return work(item)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Join a running cluster. None is ever started here: a new head asks cloud metadata services
    where it runs, even with its usage reports and dashboard off.
    """
    require_extra("ray", "ray")
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if address != "auto" and ":" not in address:
        raise InputError(
            f"'{address}' is not the address of a Ray cluster. Give HOST:PORT or auto, "
            "or leave out --ray to use this machine."
        )
    turn_off_usage_reports()
    # Keeps Ray from aiming a socket at a public address to learn this machine's own. A driver
    # takes its address from the node that it joins, so clusters of many machines still work.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray

    if ray.is_initialized():
        yield ray
        return
    try:
        ray.init(address, log_to_driver=False, logging_level="error")
    except (ConnectionError, RuntimeError, ValueError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"The Ray cluster at {address} cannot be joined ({cause}). Run this on a node of it."
        ) from error
    try:
        yield ray
    finally:
        ray.shutdown()
