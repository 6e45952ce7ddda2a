import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from hullsight.batch.ray_map import ray_map
from hullsight.core.errors import InputError
from hullsight.media.images import write_image
from tests.support.clips import write_clip
from tests.support.graphs import our_model, picture

pytestmark = pytest.mark.slow

# A head without its API server, which asks cloud metadata services where it runs even when the
# dashboard and usage reports are off, and without the autoscaler, which listens for metrics.
HEAD = """
import sys
from unittest.mock import patch
import ray
from ray._private.node import Node

with patch.object(Node, "start_api_server"), patch.object(Node, "start_monitor"):
    cluster = ray.init(
        "local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=80_000_000,
        _node_ip_address="127.0.0.1", _temp_dir=sys.argv[1],
    )
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
# Every cluster has the same one, since a process keeps the first token that it reads.
TOKEN = secrets.token_hex()


@pytest.fixture
def cluster(monkeypatch):
    # Otherwise Ray makes up a token and saves it in the home folder.
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", TOKEN)
    # Paths of Unix sockets must be short, and pytest's are not.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-c", HEAD, folder],
            env={**os.environ, **LOOPBACK_ONLY},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as head,
    ):
        yield head.stdout.readline().strip(), psutil.Process(head.pid)


def test_a_cluster_that_is_not_there_is_reported_at_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Nothing answers"):
            list(ray_map(str, [1], f"127.0.0.1:{closed.getsockname()[1]}"))


def test_locally_it_is_a_lazy_map():
    assert next(ray_map(lambda number: 6 / number, [2, 0])) == 3


@pytest.mark.parametrize("address", ["local", "", "auto"])
def test_no_cluster_is_ever_started(address, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "local")
    with pytest.raises(InputError, match="HOST:PORT"):
        list(ray_map(str, [1], address))


def test_a_cluster_tracks_as_this_machine_does(cluster, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    our_model("m.onnx")
    Path("in").mkdir()
    for colour in ("red", "green"):
        frames = [picture(**{colour: [x, 40, x + 40, 60]}) for x in range(0, 60, 2)]
        write_clip(f"in/{colour}.mp4", frames, preset="ultrafast")
    Path("in/bad.mp4").write_text("junk")
    arguments = ["track", "in", "--model", "m.onnx", "--json"]
    local = cli(*arguments, "--out", "local")
    spread_out = cli(*arguments, "--out", "spread", "--ray", cluster[0])
    assert (spread_out.status, spread_out.out) == (1, local.out) and "bad.mp4" in spread_out.err
    labels = [json.loads(line)["tracks"][0]["label"] for line in local.out.splitlines()]
    assert labels == ["green", "red"] and contents("spread") == contents("local")


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(
    cluster, cli, tmp_path, monkeypatch
):
    address, head = cluster
    monkeypatch.chdir(tmp_path)
    our_model("m.onnx")
    for step in range(3):
        write_image(Path(f"in/{step}.png"), picture(red=[step * 10, 0, 60, 60]))
    write_clip("in/1_long.mp4", [picture(green=[step % 99, 0, 120, 60]) for step in range(400)])
    Path("in/bad.jpg").write_text("junk")
    arguments = [
        "detect",
        "in",
        "--model",
        "m.onnx",
        "--json",
        "--format",
        "csv",
        "--format",
        "yolo",
    ]
    arguments += ["--every", "0.3"]
    local = cli(*arguments, "--out", "local")

    command = [sys.executable, "-m", "hullsight", *arguments, "--out", "spread", "--ray", address]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        while not (writers := writers_of("1_long.jsonl", head)):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.005)
        processes = {process.pid: process for process in head.children(recursive=True)}
        processes.pop(writers[0].pid).kill()
        assert not Path("spread/.progress/files/1_long.jsonl").exists()
        hosts = hosts_in_use({run.pid, head.pid, *processes})
        printed, complaints = run.communicate(timeout=120)

    assert (run.returncode, printed) == (1, local.out) and "in/bad.jpg" in complaints
    assert len(printed.splitlines()) == 3 + 134
    assert contents("spread") == contents("local")
    assert hosts and all(host.is_loopback for host in hosts)


def writers_of(name, head):
    found = []
    for process in head.children(recursive=True):
        with suppress(psutil.Error):
            found += [process for file in process.open_files() if file.path.endswith(name)]
    return found


def hosts_in_use(pids):
    sockets = [each for each in psutil.net_connections() if each.pid in pids]
    ends = [end.ip for each in sockets for end in (each.laddr, each.raddr) if end]
    return {ip_address(end.removeprefix("::ffff:")) for end in ends}


def contents(folder):
    """Encoded video differs with the number of threads, so it only has to exist."""
    return {
        path.relative_to(folder): path.suffix == ".mp4" or path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file()
    }
