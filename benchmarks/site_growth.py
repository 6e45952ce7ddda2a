"""Counting, the console and a site's upkeep, on one input and on one ten times as large.

    HULLSIGHT_DATA=DIR python -m benchmarks.site_growth [JOB ...] [--scale X]

A job is a series of steps in a process of its own: commands, requests and calls. It needs Linux,
which lets a process start its peak memory afresh.
"""

import logging
import math
import re
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cyclopts
import httpx

from benchmarks import site_inputs
from benchmarks.console_log import YEAR
from benchmarks.growth import arrow
from benchmarks.moored_camera import moored_camera
from benchmarks.peers import WORK
from benchmarks.process import Cost, measure
from benchmarks.site_inputs import CAMERA
from hullsight.datasets.read.load import load_dataset
from hullsight.watch.clips.shelf import Shelf, clips_folder
from hullsight.watch.examples.namer import Namer
from hullsight.watch.reloading import edit_site
from hullsight.watch.retraining.holdout import hold_out
from hullsight.watch.teaching.export import write_training_set
from hullsight.watch.teaching.frames import Reason, TeachingFrame
from hullsight.watch.teaching.scout import Pick
from tests.support.teaching_site import running_site

OUT = WORK / "site_growth"
Steps = Iterator[tuple[str, Cost]]


def command(text: str, **paths: Path) -> Cost:
    words = [word.format(out=OUT, **paths) for word in shlex.split(text)]
    return measure([sys.executable, "-m", "hullsight", *words])


def call(work: Callable[[], object]) -> Cost:
    """The memory is that of the whole process, with its service."""
    Path("/proc/self/clear_refs").write_text("5")
    start_s, cpu_s = time.perf_counter(), time.process_time()
    work()
    seconds, cpu_s = time.perf_counter() - start_s, time.process_time() - cpu_s
    [peak_kb] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return Cost(seconds, cpu_s, int(peak_kb) * 1024 / 1e6)


def request(client: httpx.Client, route: str, method: str = "GET", **given: Any) -> Cost:
    def ask() -> None:
        with client.stream(method, route, timeout=None, **given) as response:
            assert not response.is_error, response.read()
            sum(map(len, response.iter_raw()))

    return call(ask)


def _copied(site: Path) -> Path:
    return shutil.copytree(site, OUT / "site") / "site.toml"


def counting(count: int) -> Steps:
    paths = {"videos": site_inputs.recordings(count), "model": site_inputs.colour_model()}
    text = "count {videos} --model {model} --out {out}"
    yield "`count --out`", command(text, **paths)
    yield "The same again, with nothing new", command(text, **paths)


def year(passages: int) -> Steps:
    site = _copied(site_inputs.year_site(passages))
    text = "report {site} --since 2025-01-01 --until 2026-01-01 --out {out}/year.html"
    yield "`report` of a year", command(text, site=site)
    yield "`passages --by month`", command("passages {site} --by month", site=site)
    yield "`backup`", command("backup {site} {out}/site.zip", site=site)
    yield "`restore`", command("restore {out}/site.zip {out}/restored")
    with running_site(site) as (service, client):
        service.wait()
        request(client, "/report?month=2024-01")  # Imports the charts.
        yield "`GET /report` of a year", request(client, f"/report?{YEAR}")
        yield "`GET /alerts`", request(client, "/alerts")
        yield "`GET /accuracy`", request(client, "/accuracy")
        yield "`GET /checks/next`", request(client, f"/checks/next?camera={CAMERA}")
    folder = clips_folder(service.site.store) / "events"
    yield "Listing and pruning all clips", call(lambda: Shelf(folder, 1, 0).prune(time.time()))


def marina(boats: int) -> Steps:
    OUT.mkdir()
    with moored_camera(boats, OUT) as watch:
        yield "The first 40 s, with an alert for each boat", call(lambda: watch(40))
        yield "The next 60 s", call(lambda: watch(60))


def teaching(frames: int) -> Steps:
    with running_site(_copied(site_inputs.taught_site(frames))) as (service, client):
        service.wait()
        yield "`GET /teach/frames`", request(client, "/teach/frames")
        listing = client.get("/teach/frames")
        unchanged = {"If-None-Match": listing.headers.get("ETag", "")}
        yield "The same, as the page polls", request(client, "/teach/frames", headers=unchanged)
        route = f"/teach/frames/{listing.json()['frames'][0]['id']}"
        drawn = {"boxes": [{"label": "Type 1", "xyxy": [1, 1, 9, 9]}], "status": "complete"}
        yield "Saving a label", request(client, route, "PUT", json=drawn)
        yield "The next poll", request(client, "/teach/frames", headers=unchanged)
        yield "`GET /trainings`", request(client, "/trainings")
        yield "`GET /corrections.zip`", request(client, "/corrections.zip")
        yield "`GET /examples`", request(client, "/examples")
        yield "Learning the examples, at the start", call(Namer(service.store).types)

        def prepare() -> None:
            samples = write_training_set(service.store, [], OUT / "data").splits["train"]
            hold_out(samples, [(it.time_s or 0,) * 2 for it in samples[:: math.ceil(frames / 40)]])

        yield "Preparing a training", call(prepare)
        frame = TeachingFrame(
            camera=CAMERA, time_s=0, reason=Reason.MOTION, width=128, height=72, focus=(1, 1, 2, 2)
        )
        service.gatherer.submit(Pick(frame, site_inputs.water))
        yield "Gathering one more frame", call(service.gatherer.close)


def reloading(cameras: int) -> Steps:
    with running_site(_copied(site_inputs.cameras_site(cameras))) as (service, _):
        service.wait()
        move_lines = partial(edit_site, service, lambda text: text.replace("0.5", "0.6"))
        yield "A reload that moves every line", call(move_lines)


def labels(pictures: int) -> Steps:
    for tool in site_inputs.TOOLS:
        folder = site_inputs.tool_export(tool, pictures)
        yield f"`load_dataset`, {tool}", call(partial(load_dataset, folder))


@dataclass(frozen=True)
class Job:
    steps: Callable[[int], Steps]
    what: str
    largest: int

    def costs(self, count: int) -> dict[str, Cost]:
        logging.getLogger("hullsight").setLevel(logging.ERROR)
        shutil.rmtree(OUT, ignore_errors=True)
        return dict(self.steps(count))


JOBS = {
    "count": Job(counting, "recordings", 10_000),
    "year": Job(year, "passages", 500_000),
    "marina": Job(marina, "moored boats", 300),
    "teach": Job(teaching, "labelled frames", 5000),
    "reload": Job(reloading, "cameras", 40),
    "labels": Job(labels, "pictures", 5000),
}


def main(*jobs: str, scale: float = 1) -> None:
    """`scale` multiplies the sizes of the inputs."""
    print("| Input | Step | CPU seconds | Peak MB |\n|---|---|--:|--:|")
    for job in (JOBS[name] for name in jobs or JOBS):
        counts = [max(round(job.largest * scale / 10), 2) * factor for factor in (1, 10)]
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
            small, large = processes.map(job.costs, counts)
        size = f"{arrow(counts, ',')} {job.what}"
        for step in small:
            _, cpu_seconds, peak_mb = zip(small[step], large[step], strict=True)
            cells = size, step, arrow(cpu_seconds, ".2f"), arrow(peak_mb, ",.0f")
            print(f"| {' | '.join(cells)} |", flush=True)
            size = ""
    shutil.rmtree(OUT, ignore_errors=True)


if __name__ == "__main__":
    cyclopts.run(main)
