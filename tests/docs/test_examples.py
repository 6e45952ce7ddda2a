"""Runs each page's examples in order, offline, in a folder of its own with generated files.

`pytest tests/docs -rs` names what is skipped. To save time, training gets a tiny budget, the demo a
short clip, a built-in study only its last row, plots are not rendered, and exports are not
compared with PyTorch. Other tests cover those.
"""

import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import hullsight
from hullsight.cli.app import COMMANDS, app_for
from hullsight.datasets.read.config import read_config
from hullsight.studies.plan import read_plan
from hullsight.watch.site.load import parse_site
from tests.docs.pages import PAGES, examples_on
from tests.docs.props import TINY_BUDGET, short_clip, write_props

pytestmark = pytest.mark.slow

EXAMPLES = [example for page in PAGES for example in examples_on(page)]
OTHER_PROGRAMS = {
    "make|pip|git|sudo|python3": "installs or builds",
    "torchrun": "needs several machines",
    "kill": "needs a running service",
    "unzip|export|cd|cp|mkdir|source": "is the shell's own work",
}
NEEDS = {
    r"--ray\b": "a Ray cluster",
    r"runs/seaships/": "SeaShips",
    r"--devices|--device cuda|--backend tensorrt": "a GPU",
}
CONSOLE = "http://127.0.0.1:8470"
A_CAMERA = '[[cameras]]\nname = "pier"\nsource = "rtsp://127.0.0.1/"\n'


@pytest.fixture(scope="module")
def folder_of(tmp_path_factory, offline):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Figure, "savefig", lambda *_, **__: None)
        patch.setattr("hullsight.export.onnx_file.check_parity", lambda *_: None)
        patch.setattr("hullsight.studies.study._BENCH_SECONDS", 0)
        patch.setattr("hullsight.studies.study.read_plan", _only_last_row)
        patch.setattr("hullsight.watch.demo.harbour_clip", short_clip)
        write_props(props := tmp_path_factory.mktemp("props"))

        @cache
        def lay_out(page):
            folder = shutil.copytree(props, tmp_path_factory.mktemp("page"), dirs_exist_ok=True)
            # What a page trains for itself must not be there before.
            for name in re.findall(r"train\b.*out[ =]\"?(runs/[\w-]+)", page.read_text("utf-8")):
                shutil.rmtree(folder / name, ignore_errors=True)
            return folder

        yield lay_out


def _only_last_row(path, encoding):
    plan = read_plan(path, encoding)
    if not path.is_relative_to(Path(hullsight.__file__).parent):
        return plan
    return plan.model_copy(update={"variants": plan.variants[-1:]})


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_an_example_works(example, folder_of, offline, cli, capsys, monkeypatch):
    monkeypatch.chdir(folder_of(example.page))
    monkeypatch.setenv("HULLSIGHT_TOKEN", "a token of enough letters")
    reader = Reader(cli, capsys, monkeypatch)
    getattr(reader, example.language)(example)
    assert not offline


class Reader:
    """Does with an example what its reader would. A method for each language."""

    def __init__(self, cli, capsys, monkeypatch):
        self.cli, self.capsys, self.patch = cli, capsys, monkeypatch.setattr

    def python(self, example):
        train = hullsight.train

        def briefly(*data, minutes=None, **options):
            return train(*data, **options | TINY_BUDGET)

        self.patch(hullsight, "train", briefly)
        exec(compile(example.text, str(example), "exec"), {})

    def toml(self, example):
        if "[[variant]]" in example.text:
            Path("port.toml").write_text(example.text, "utf-8")
        elif example.text.startswith("[cameras."):
            parse_site(A_CAMERA + example.text, Path("site.toml"))
        else:
            camera = "" if "[[cameras]]" in example.text else A_CAMERA
            parse_site(example.text + camera, Path("site.toml"))

    def yaml(self, example):
        Path("example.yaml").write_text(example.text, "utf-8")
        assert read_config(Path("example.yaml"), None).names

    def sh(self, example):
        match example.words:
            case ["hullsight", *arguments]:
                for pattern, need in NEEDS.items():
                    if re.search(pattern, example.text):
                        app_for(arguments).parse_args(arguments, exit_on_error=False)
                        pytest.skip(f"{example}: parsed only, as it needs {need}")
                self.hullsight(arguments)
            case ["curl", *arguments]:
                self.curl(arguments)
            case [_, "-m", module, *_] if module.startswith("benchmarks."):
                assert find_spec(module)
                pytest.skip(f"{example}: is a benchmark")
            case [program, *_]:
                reasons = [
                    why for names, why in OTHER_PROGRAMS.items() if program in names.split("|")
                ]
                assert reasons, f"Say in OTHER_PROGRAMS why {program} is not run, or run it."
                pytest.skip(f"{example}: {reasons[0]}")

    def hullsight(self, arguments):
        command = arguments[0]
        if command in ("train", "study"):
            arguments = _with_options(arguments, minutes=None, **TINY_BUDGET)
        if command == "study":
            arguments = _with_options(arguments, repeats=1)
        if command == "bench":
            arguments = _with_options(arguments, seconds=0.1)
        if command == "serve":
            arguments = _with_options(arguments, host="127.0.0.1", port=0)
            self.patch("hullsight.cli.serve.wait_for", lambda _: None)
        if "--stay" in arguments:
            self.patch("hullsight.cli.watch.wait_for", lambda *_: None)
        reads_store = command in ("passages", "report", "backup")
        if reads_store and "site.toml" in arguments and not Path("passages.db").exists():
            self.hullsight(["watch", "site.toml"])
        outcome = self.cli(*arguments)
        assert outcome.status == 0, outcome.err
        if command == "study":
            out = Path(arguments[arguments.index("--out") + 1])
            assert (out / Path(arguments[1]).stem / "report.html").exists()

    def curl(self, arguments):
        assert all(word.startswith(f"{CONSOLE}/") for word in arguments if "://" in word)
        if not shutil.which("curl"):
            pytest.skip("needs curl")

        def ask(*_):
            url = re.search(r"http://127\.0\.0\.1:\d+", self.capsys.readouterr().err)[0]
            moved = [word.replace(CONSOLE, url) for word in arguments]
            subprocess.run(["curl", "--fail", "--noproxy", "*", *moved], check=True)

        self.patch("hullsight.cli.watch.wait_for", ask)
        assert self.cli("watch", "site.toml", "--stay").status == 0


def _with_options(arguments, **options):
    """Replace the values that `arguments` give these options. None takes one out."""
    arguments = list(arguments)
    for name, value in options.items():
        if f"--{name}" in arguments:
            at = arguments.index(f"--{name}")
            del arguments[at : at + 2]
        if value is not None:
            arguments += [f"--{name}", str(value)]
    return arguments


def test_every_command_is_in_an_example():
    shown = {word for it in EXAMPLES if it.language == "sh" for word in it.words[1:2]}
    assert shown >= {name for group in COMMANDS.values() for name in group}


def test_a_connection_would_be_noticed(offline):
    with pytest.raises(ConnectionRefusedError):
        sys.audit("socket.connect", None, ("192.0.2.1", 80))  # The event alone, with no socket.
    assert offline.pop() == "192.0.2.1"
