"""Running a site file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hullsight.core.cores import usable_cores
from hullsight.jobs.detector import Detector
from hullsight.tracking.tracker import detection_floor
from hullsight.watch.service import Service, running_service
from hullsight.watch.site import Site
from hullsight.watch.site_file import load_site


@contextmanager
def watching(site_path: Path) -> Iterator[Service]:
    """Watch a site, with the model that its file names, until the block ends."""
    site = load_site(site_path)
    with running_service(site, site_path, *open_detector(site)) as service:
        yield service


def open_detector(site: Site) -> tuple[Detector, float]:
    """The one detector of all cameras, and the score at which a box may start a track."""
    callers = min(len(site.cameras), usable_cores())
    options = {key: getattr(site, key) for key in ("size", "only", "backend", "device")}
    detector = Detector(site.model, callers=callers, **options)
    conf = site.conf or detector.card.conf
    detector.finder.conf = detection_floor(conf)
    return detector, conf
