import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from PIL import Image

from hullsight.cli.app import COMMANDS
from hullsight.core.errors import EXTRAS

SUMMARIES = {name: text for group in COMMANDS.values() for name, text in group.items()}
DATA_COMMANDS = [f"data {name}" for name in ("check", "convert", "split", "report")]


def test_the_help_says_what_each_command_does(cli):
    words = " ".join(cli("--help").out.split())
    assert all(f"{name} {summary}" in words for name, summary in SUMMARIES.items())


@pytest.mark.parametrize("command", [*SUMMARIES, *DATA_COMMANDS])
def test_each_command_has_an_example(cli, command):
    text = cli(*command.split(), "--help").out
    assert f"Example: hullsight {command}" in text and "--empty-" not in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train x --out y --epochs 0", "epochs: Input should be greater than 0."),
        ("train x --out y --epochs 3 --minutes 1", "Give epochs or minutes, not both."),
        ("detect x --confidence 1", "Unknown option: --confidence. Did you mean --conf?"),
    ],
)
def test_a_wrong_option_is_told_in_one_line(cli, arguments, message):
    outcome = cli(*arguments.split())
    assert (outcome.status, outcome.out, outcome.err) == (2, "", f"Error: {message}\n")


def test_each_extra_is_known_by_all_of_its_modules():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    assert EXTRAS.keys() == extras.keys() - {"all", "dev"}
    for extra, modules in EXTRAS.items():
        names = {Requirement(line).name.removesuffix("-mqtt") for line in extras[extra]}
        assert {module.replace("_", "-") for module in modules} == names


@pytest.mark.parametrize(
    ("absent", "extra", "arguments"),
    [
        ("timm", "train", "train data.yaml --out run"),
        ("timm", "train", "export --out a.onnx --size 320"),
        ("timm", "train", "explain a.jpg"),
        ("torch", "train", "models"),
        ("filelock", "train", "study models data.yaml --out run"),
        ("pyais", "watch", "watch site.toml"),
        ("uvicorn", "watch", "serve"),
    ],
)
def test_a_missing_extra_gives_its_install_line(cli, monkeypatch, absent, extra, arguments):
    monkeypatch.setitem(sys.modules, absent, None)
    outcome = cli(*arguments.split())
    assert outcome.status == 1
    assert outcome.err.endswith(f'{sys.executable} -m pip install "hullsight[{extra}]"\n')


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "货船.jpg")
    ran = subprocess.run(
        [sys.executable, "-m", "hullsight", "detect", "货船.jpg"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert (ran.returncode, ran.stdout[:17]) == (0, rb"\u8d27\u8239.jpg:")
