"""hullsight backup"""

import logging
from pathlib import Path

from hullsight.cli.options import Flag

log = logging.getLogger(__name__)


def backup(site: Path, file: Path, /, *, overwrite: Flag = False) -> None:
    """Write a site's file, store, photos, models and certificates into one file.

    The service may be running. Passwords and recordings are left out.

    Example: `hullsight backup site.toml /mnt/usb/port.zip`

    Parameters
    ----------
    site
        The site file.
    file
        The backup to write, which is a ZIP file.
    overwrite
        Replace an earlier backup of that name, once the new one is whole.
    """
    from hullsight.watch.backup import back_up

    # By folder, since a site may have thousands of clips.
    parts = dict.fromkeys(name.partition("/")[0] for name in back_up(site, file, overwrite))
    log.info("Wrote %s (%.1f MB) with %s.", file, file.stat().st_size / 1e6, ", ".join(parts))
