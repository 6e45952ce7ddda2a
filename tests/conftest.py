import os
from dataclasses import dataclass
from json import loads
from pathlib import Path

import pytest
from hypothesis import settings

from hullsight.cli.app import main
from hullsight.core.usage_reports import turn_off_usage_reports

turn_off_usage_reports()
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if "HULLSIGHT_DATA" not in os.environ:
        pytest.skip("set HULLSIGHT_DATA to the folder of real data sets")
    return Path(os.environ["HULLSIGHT_DATA"]).resolve()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run `hullsight ARGUMENTS...` in this process."""

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code or 0
        return Outcome(status, *capsys.readouterr())

    return run
