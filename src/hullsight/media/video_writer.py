"""Writing H.264 video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av

from hullsight.core.arrays import Pixels
from hullsight.core.files import replacing

_TICK_S = Fraction(1, 90_000)


@contextmanager
def writing_video(path: Path) -> Iterator[Callable[[Pixels, float], None]]:
    """Yield `write(pixels, time_s)`. The file appears when the block ends well."""
    with replacing(path) as scratch, av.open(str(scratch.absolute()), "w") as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast"})
        stream.codec_context.time_base = _TICK_S
        started = False

        def write(pixels: Pixels, time_s: float) -> None:
            nonlocal started
            if not started:
                stream.height, stream.width = (side + side % 2 for side in pixels.shape[:2])
                started = True
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = round(time_s / _TICK_S), _TICK_S
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())
