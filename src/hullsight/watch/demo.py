"""Does the whole job on a generated clip: from video to a table of passages."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from hullsight.core.arrays import Pixels
from hullsight.core.detections import Detections
from hullsight.core.files import refuse_existing
from hullsight.media.drawing import draw_caption, draw_detections
from hullsight.media.images import write_image
from hullsight.media.video_writer import writing_video
from hullsight.synthetic.clip import DEMO_SECONDS, DEMO_VESSELS, harbour_clip
from hullsight.watch.clips.shelf import clip_files
from hullsight.watch.events.event import EventKind, Record
from hullsight.watch.listing import PHOTOS, TABLE, Listing, write_passages
from hullsight.watch.service import open_detector, running_service
from hullsight.watch.site.layout import Line
from hullsight.watch.site.load import parse_site
from hullsight.watch.status import Snapshot
from hullsight.watch.store.store import Store

log = logging.getLogger(__name__)

FPS = 10
SITE = f"""\
# Written by `hullsight demo`, for a generated clip.
format_version = 1

[[cameras]]
name = "harbour"
source = "harbour.mp4"
start = 2026-05-01T08:00:00Z
detections_per_second = {FPS}

[[cameras.lines]]
name = "entrance"
points = [[0.5, 0.38], [0.5, 1.0]]
directions = {{ right = "inbound", left = "outbound" }}
"""
_OUTPUTS = (
    "site.toml", "harbour.mp4", "annotated.mp4", "annotated.jpg", TABLE, PHOTOS,
    "passages.db", "passages.db-wal", "passages.db-shm",
)  # fmt: skip
_WHITE = (255, 255, 255)
_STILL_AT_S = 15.5


def run_demo(out: Path, model: Path | None = None, overwrite: bool = False) -> Listing:
    """Fill `out`, and return the passages. An earlier demo there is replaced."""
    site_path = out / "site.toml"
    site = parse_site(SITE, site_path).model_copy(update={"model": model})
    detector = open_detector(site)
    _clear(out, overwrite)
    site_path.write_text(SITE)

    log.info(
        "Generating %d s of a harbour, in which %d vessels pass.", DEMO_SECONDS, len(DEMO_VESSELS)
    )
    with writing_video(out / "harbour.mp4") as write:
        for index, (pixels, _) in enumerate(harbour_clip(fps=FPS)):
            write(pixels, index / FPS)

    log.info("Watching it.")
    with writing_video(out / "annotated.mp4") as write:
        film = _Film(write, site.cameras[0].lines[0], detector.card.classes, out / "annotated.jpg")
        with running_service(site, site_path, detector, film.add) as service:
            service.wait()

    with closing(Store(site.store)) as store:
        return write_passages(store, out)


def _clear(out: Path, overwrite: bool) -> None:
    site_path = out / "site.toml"
    is_earlier_demo = site_path.is_file() and site_path.read_text(errors="replace") == SITE
    earlier = [out / name for name in _OUTPUTS if (out / name).exists()]
    refuse_existing(*earlier, overwrite=overwrite or is_earlier_demo)
    for path in [*earlier, *clip_files(out / "passages.db")]:
        if path.is_dir():
            for photo in path.glob("2026-05-01T08*Z-*.jpg"):
                photo.unlink()
        else:
            path.unlink()
    out.mkdir(parents=True, exist_ok=True)


@dataclass
class _Film:
    """Draws the tracks, the line and the count so far on each frame."""

    write: Callable[[Pixels, float], None]
    line: Line
    classes: tuple[str, ...]
    still: Path
    counts: Counter[str | None] = field(default_factory=Counter)

    def add(self, snapshot: Snapshot, records: list[Record]) -> None:
        self.counts.update(
            it.event.direction for it in records if it.event.kind is EventKind.CROSSED
        )
        frame, tracks = snapshot.frame, [track for track in snapshot.tracks if track.visible]
        pixels = frame.pixels()
        start, end = (np.array(self.line.points) * frame.shape).astype(int).tolist()
        cv2.line(pixels, start, end, _WHITE, 2, cv2.LINE_AA)
        found = Detections(
            np.array([track.xyxy for track in tracks]).reshape(-1, 4),
            np.array([track.score for track in tracks]),
            np.array([self.classes.index(track.label) for track in tracks], int),
            self.classes,
        )
        pixels = draw_detections(pixels, found, [f"{it.label} {it.id}" for it in tracks])
        tally = "   ".join(f"{way}: {self.counts[way]}" for way in ("inbound", "outbound"))
        draw_caption(pixels, f"Generated scene   {tally}", 10, 28, _WHITE)
        self.write(pixels, frame.index / FPS)
        if frame.index == _STILL_AT_S * FPS:
            write_image(self.still, pixels)
