"""The `hullsight` command."""

import logging
import sys

from cyclopts import App

from hullsight import __version__
from hullsight.core.errors import InputError

app = App(name="hullsight", help="Find, classify and count ships.", version=__version__)

# Each is `hullsight.cli.<name>:<name>`, imported when it is asked for.
COMMANDS = (
    "demo", "detect", "train", "eval", "models", "export", "bench", "data", "study", "explain",
    "track", "watch", "passages", "serve",
)  # fmt: skip
for _name in COMMANDS:
    app.command(f"hullsight.cli.{_name}:{_name}", name=_name)


class _Notices(logging.Handler):
    """Looks up stderr at each write, so that a notice appears above a live progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    notices = logging.getLogger("hullsight")
    notices.setLevel(logging.INFO)
    notices.handlers = [_Notices()]
    try:
        app(arguments)
    except BrokenPipeError:
        sys.stdout = None  # The reader has gone, as with `| head`; flushing would fail again.
        sys.exit(1)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
