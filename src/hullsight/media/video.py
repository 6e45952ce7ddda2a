"""Reading video files."""

import logging
from collections.abc import Iterator
from pathlib import Path

import av

from hullsight.core.errors import InputError
from hullsight.media.decoding import DecodedFrame, Decoder
from hullsight.media.frame import Frame

log = logging.getLogger(__name__)


def read_video(path: Path) -> Iterator[Frame]:
    """Every frame, as upright RGB at full size."""
    return (frame.to_frame() for frame in decode_video(path))


def decode_video(path: Path) -> Iterator[DecodedFrame]:
    """Every frame, not yet converted, for callers that skip some or want them smaller."""
    try:
        with av.open(str(path)) as container:
            yield from Decoder(container, str(path))
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a video ({error.strerror}).") from error
