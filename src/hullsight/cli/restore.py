"""hullsight restore"""

import logging
from pathlib import Path

from hullsight.cli.options import Flag

log = logging.getLogger(__name__)


def restore(file: Path, folder: Path, /, *, overwrite: Flag = False) -> None:
    """Make a site again from a file that `hullsight backup` wrote.

    Example: `hullsight restore /mnt/usb/port.zip /var/lib/hullsight`

    Parameters
    ----------
    file
        The backup.
    folder
        Where site.toml, its store, its models and its certificates go.
    overwrite
        Replace those that are there. What was logged after the backup is then lost.
    """
    from hullsight.watch import backup

    variables = backup.restore(file, folder, overwrite)
    log.info("Restored %s.", folder / backup.SITE_FILE)
    if variables:
        log.info("Before you watch it, set these in the environment: %s.", ", ".join(variables))
        log.info("For passwords from the console, copy the site's .passwords.json file instead.")
