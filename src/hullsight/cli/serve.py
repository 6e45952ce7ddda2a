"""hullsight serve"""

import signal
from threading import Event
from typing import Annotated

from cyclopts import Parameter

from hullsight.core.errors import InputError, require_extra
from hullsight.jobs.detector_options import DetectorOptions
from hullsight.web import CONSOLE_MODULES


def serve(
    *,
    detector: Annotated[
        DetectorOptions, Parameter(name="*", negative_iterable=())
    ] = DetectorOptions(),  # noqa: B008
    host: str = "127.0.0.1",
    port: int = 8470,
    token_env: str | None = None,
    names: Annotated[tuple[str, ...], Parameter(negative_iterable=())] = (),
) -> None:
    """Offer detection in the browser and over HTTP, until stopped.

    Example: `hullsight serve --model runs/port --port 8470`

    Parameters
    ----------
    host
        The address to listen on. Any but loopback needs a token.
    port
        The port to listen on. 0 takes a free one.
    token_env
        The environment variable that holds the token which every request must carry.
    names
        A host name by which it may be reached, as through a proxy. May be repeated.
    """
    require_extra("watch", *CONSOLE_MODULES)
    from pydantic import ValidationError

    from hullsight.jobs.detector import batch_detector
    from hullsight.watch.site import ConsoleSettings
    from hullsight.watch.site_file import describe_faults
    from hullsight.web.server import serving_detector

    try:
        settings = ConsoleSettings(host=host, port=port, token_env=token_env, names=names)
    except ValidationError as error:
        raise InputError(f"{describe_faults(error)}.") from None
    with serving_detector(batch_detector(detector), settings):
        stopping = Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stopping.set())
        while not stopping.wait(0.2):
            pass
