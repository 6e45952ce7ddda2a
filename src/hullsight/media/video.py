"""Reading video files."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer

from hullsight.core.errors import InputError
from hullsight.media.coded_frames import AnyFrame
from hullsight.media.decoding import DEFAULT_FPS, DecodedFrame, FileDecoder
from hullsight.media.hardware import Hardware, accelerator
from hullsight.media.image_codecs import MAX_PIXELS
from hullsight.media.skimming import IrregularError, Skimmer, sampled

log = logging.getLogger(__name__)

_OPTIONS = {
    # A playlist in a video's clothes must not make us fetch anything.
    "protocol_whitelist": "file",
    # In joined .ts files the video may change its id, and a step back in time is no overflow.
    "merge_pmt_versions": "1",
    "correct_ts_overflow": "0",
    "max_pixels": str(MAX_PIXELS),
}
DAMAGED = "%s: read past %d damaged packet(s)."
_NO_RATE = (
    "%s states no frame rate, so it is timed at %d frames a second. "
    "If that is wrong, give the rate with --fps, or as fps in the camera's table."
)


def sample_video(
    path: Path,
    every_s: float | None,
    cores: int,
    *,
    fps: float | None = None,
    pixel_aspect: float | None = None,
) -> Iterator[DecodedFrame]:
    """The first frame of each period, or every frame, as fast as a detector on `cores` needs."""
    if not every_s:
        yield from decode_video(
            path, False, math.ceil(cores / 3), fps=fps, pixel_aspect=pixel_aspect
        )
        return
    done_s = -1.0
    with suppress(IrregularError), open_video(path) as container:
        skimmer = Skimmer(container, str(path), False, cores, pixel_aspect, fps)
        for frame in skimmer.every(every_s):
            yield frame
            done_s = frame.time_s
        return
    frames = sampled(decode_video(path, False, cores, fps=fps, pixel_aspect=pixel_aspect), every_s)
    yield from (frame for frame in frames if frame.time_s > done_s)


def skim_video(
    path: Path, threads: int = 1, *, fps: float | None = None, pixel_aspect: float | None = None
) -> Iterator[AnyFrame]:
    """The frames of `decode_video`, left undecoded for as far as the file is regular enough."""
    done_s = -1.0
    with suppress(IrregularError), open_video(path) as container:
        skimmer = Skimmer(container, str(path), False, 1, pixel_aspect, fps)
        for coded in skimmer.coded(threads):
            done_s = coded.time_s
            yield coded
        return
    frames = decode_video(path, False, threads, fps=fps, pixel_aspect=pixel_aspect)
    yield from (frame for frame in frames if frame.time_s > done_s)


def decode_video(
    path: Path,
    key_frames_only: bool = False,
    threads: int = 1,
    *,
    fps: float | None = None,
    pixel_aspect: float | None = None,
    hardware: Hardware | None = None,
) -> Iterator[DecodedFrame]:
    """Every frame, not yet converted. `fps` and `pixel_aspect` overrule what the file states.

    Any number of `threads` gives the same frames, though a damaged one may be patched differently.
    """
    done = 0
    # Threads can lose frames after damage, even silently. At any sign of it, one starts over.
    for count in (threads, 1) if threads > 1 else (1,):
        with open_video(path, hardware) as container:
            decoder = FileDecoder(container, str(path), key_frames_only, count, pixel_aspect, fps)
            for frame in islice(decoder, done, None):
                if count > 1 and decoder.damaged_packets:
                    break
                if frame.index == 1 and decoder.is_rate_guessed:
                    log.warning(_NO_RATE, path, DEFAULT_FPS)
                yield frame
                done += 1
        if done and done == decoder.packets and not decoder.damaged_packets:
            return
    if not done:
        raise InputError(f"{path} has no frame that can be decoded. Check it or replace it.")
    if decoder.damaged_packets:
        log.warning(DAMAGED, path, decoder.damaged_packets)


@contextmanager
def open_video(path: Path, hardware: Hardware | None = None) -> Iterator[InputContainer]:
    try:
        with av.open(f"file:{path}", options=_OPTIONS, hwaccel=accelerator(hardware)) as container:
            if container.format.name == "tty":  # FFmpeg would draw a text file as a film.
                raise InputError(f"{path} is text. Give a picture or a video.")
            yield container
    except av.FFmpegError as error:
        raise InputError(
            f"{path} cannot be read as a video ({error.strerror}). Check it or replace it."
        ) from error
