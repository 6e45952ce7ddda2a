"""A camera's recording of any length, with as much traffic as is wanted, made of a real clip.

`lighthouse-ferry` shows two boats crossing a bay in 80 s. For quiet water, the strip that they sail
in is covered by its median, and the nearer water moves on. Both are enlarged to 1080p, given a
sensor's noise, and encoded as a camera does: H.264 Main at 15 fps and 4 Mbit/s, with no B-frames
and a key frame every 2 s.
"""

import subprocess
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.peers import DATA, WORK
from hullsight.media.images import write_image
from hullsight.media.video import decode_video

FPS, BUSY_S, QUIET_S = 15, 80, 40
FOLDER = WORK / "harbour"
_SOURCE = DATA / "clips" / "lighthouse-ferry.mp4"
_LANE = slice(226, 272)
_AS_A_CAMERA = (
    f"fps={FPS},tpad=stop=-1:stop_mode=clone,scale=1920:1080,noise=c0s=4:c0f=t -c:v libx264 "
    f"-preset superfast -profile:v main -bf 0 -g {2 * FPS} -sc_threshold 0 -b:v 4M -pix_fmt yuv420p"
)


def recording(parts: str) -> Path:
    """Each "b" of `parts` is 80 s of boats, and each "q" is 40 s of quiet water."""
    if not (path := FOLDER / f"{parts}.mp4").exists():
        _ffmpeg(path, "-f", "concat", "-i", playlist(parts), "-c", "copy")
    return path


def playlist(parts: str, from_s: int = 0) -> Path:
    """The same as a list for FFmpeg's concat format. `from_s` is a key frame's time."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    lines = [f"file {(_busy() if part == 'b' else _quiet()).name}\n" for part in parts]
    lines.insert(1, f"inpoint {from_s}\n")
    (path := FOLDER / f"{parts}-{from_s}.txt").write_text("".join(lines))
    return path


def a_tenth_busy(after: int) -> str:
    """The parts of 800 s, in which the boats come after so many quiet ones."""
    return "q" * after + "b" + "q" * (18 - after)


def _busy() -> Path:
    if not (path := FOLDER / "busy.mp4").exists():
        _ffmpeg(path, "-i", _SOURCE, "-t", BUSY_S, "-vf", *_AS_A_CAMERA.split())
    return path


def _quiet() -> Path:
    if not (path := FOLDER / "quiet.mp4").exists():
        lanes = [frame.pixels()[_LANE] for frame in islice(decode_video(_SOURCE), 0, None, 50)]
        write_image(lane := FOLDER / "lane.png", np.median(lanes, axis=0).astype(np.uint8))
        graph = f"overlay=0:{_LANE.start},{_AS_A_CAMERA}".split()
        _ffmpeg(path, "-i", _SOURCE, "-i", lane, "-t", QUIET_S, "-filter_complex", *graph)
    return path


def _ffmpeg(path: Path, *arguments: object) -> None:
    unfinished = path.with_name(f"making-{path.name}")
    command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *arguments, unfinished]
    subprocess.run(list(map(str, command)), check=True)
    unfinished.rename(path)
