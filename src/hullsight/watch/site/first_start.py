"""Writes a site file with no cameras, so that the first can be added in the console."""

import logging
from pathlib import Path
from zoneinfo import available_timezones

from hullsight.core.files import write_file

log = logging.getLogger(__name__)

_TEXT = """\
# Add cameras in the console, or here as in examples/site.toml.
format_version = 1
time_zone = "{zone}"  # Where hours and days begin.
cameras = []
"""


def write_first_site(path: Path) -> None:
    """Unless the name may be a slip, which must not leave a site's cameras unwatched."""
    folder = path.parent
    if path.exists() or path.is_symlink() or path.suffix != ".toml" or not folder.is_dir():
        return
    if any(folder.glob("*.db")) or any(map(_is_site, folder.glob("*.toml"))):
        return
    zone = Path("/etc/localtime").resolve().as_posix().partition("zoneinfo/")[2]
    write_file(path, _TEXT.format(zone=zone if zone in available_timezones() else "UTC"))
    log.info("There was no site file, so %s was written.", path)


def _is_site(path: Path) -> bool:
    return path.is_file() and b"cameras" in path.read_bytes()
