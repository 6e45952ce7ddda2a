"""hullsight count"""

import logging
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hullsight.cli.options import FLAT, Flag
from hullsight.cli.passages import print_table
from hullsight.cli.watch import stop_signal
from hullsight.core.progress import progress_bar
from hullsight.watch.count_options import ModelOptions, RecordingOptions

if TYPE_CHECKING:
    from hullsight.watch.count import Count, CountProgress

log = logging.getLogger(__name__)

NOTICE_EVERY_S = 30.0
"""Where there is no terminal for a bar, as under nohup."""


def count(
    *sources: Path,
    options: Annotated[RecordingOptions, FLAT, Parameter(negative=())] = RecordingOptions(),
    model: Annotated[ModelOptions, FLAT, Parameter(group="Model")] = ModelOptions(),
    out: Path | None = None,
    json: Flag = False,
    overwrite: Flag = False,
    ray: str | None = None,
) -> None:
    """Count the vessels that cross a line in one camera's recordings.

    Example: `hullsight count /mnt/nvr/quay --line 0.5,0.3,0.5,1 --out may`

    Parameters
    ----------
    sources
        Videos, folders, quoted patterns, or text files that list them.
    out
        A folder for the store, a CSV, the photos and a site file. A count there is resumed.
    json
        Print a line of JSON for each passage.
    overwrite
        Replace the count that is in --out, and start again. Corrections are kept.
    ray
        Spread the work over the Ray cluster at HOST:PORT, or auto. It must see the same files.
    """
    from hullsight.watch.count import count_recordings

    with _progress() as show:
        counted = count_recordings(sources, options, model, out, overwrite, stop_signal, show, ray)
    if json:
        sys.stdout.writelines(f"{dumps(row)}\n" for row in counted.passages.rows)
    elif counted.passages.rows:
        print_table(counted.passages)
    log.info("%s", _summary(counted))
    if not counted.is_finished:
        again = f"Run the same command{' without --overwrite' * overwrite} to go on"
        log.warning("Stopped before the end. %s.", again if out else "With --out, it could go on")
        sys.exit(130)
    if out:
        log.info("The table and the photos are in %s. To look through and correct them:", out)
        log.info("  hullsight watch %s --stay", shlex.quote(str(out / "site.toml")))


@contextmanager
def _progress() -> Iterator[Callable[["CountProgress"], None]]:
    from rich.progress import BarColumn, TextColumn

    bar = progress_bar(BarColumn(), TextColumn("{task.description}", markup=False))
    task, noticed_s = bar.add_task("", total=1), time.monotonic()

    def show(progress: "CountProgress") -> None:
        nonlocal noticed_s
        left = "" if progress.left_s is None else f", about {_duration(progress.left_s)} left"
        text = f"{progress.share:.0%}, at {progress.moment:%Y-%m-%d %H:%M:%S}{left}"
        if not bar.disable:
            bar.start()  # Only now, as finding the files may have a bar of its own.
            bar.update(task, completed=progress.share, description=text)
        elif time.monotonic() - noticed_s >= NOTICE_EVERY_S:
            noticed_s = time.monotonic()
            log.info("%s.", text)

    try:
        yield show
    finally:
        bar.stop()


def _summary(counted: "Count") -> str:
    ways = Counter((row["place"], row["direction"]) for row in counted.passages.rows)
    split = ", ".join(f"{n} {way} over {line}" for (line, way), n in sorted(ways.items()))
    said = [
        f"{ways.total()} passage(s) in {_duration(counted.seen_s)} of video{split and ': '}{split}."
    ]
    if counted.gaps_s:
        said.append(f"Blind for {_duration(sum(counted.gaps_s))}, in {len(counted.gaps_s)} gap(s).")
    if counted.overlap_s >= 1:
        said.append(f"Files overlapped by {_duration(counted.overlap_s)}, which was counted once.")
    if counted.damaged:
        said.append(f"{len(counted.damaged)} file(s) could not be read.")
    return " ".join(said)


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
