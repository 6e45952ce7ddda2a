"""Ultralytics as a black box: offline, with its usage reports off and its files in one folder."""

import os
import shutil
from pathlib import Path
from typing import Any

import matplotlib

from hullsight.core.usage_reports import turn_off_usage_reports

WORK = Path(__file__).parents[1] / "runs" / "benchmarks"
DATA = Path(os.environ.get("HULLSIGHT_DATA", "data")).resolve()


def ultralytics() -> Any:
    """Import Ultralytics. Child processes inherit the same settings."""
    turn_off_usage_reports()
    settings = WORK / "settings"
    (settings / "Ultralytics").mkdir(parents=True, exist_ok=True)
    # Its trainer downloads a font unless one is there.
    font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    shutil.copy(font, settings / "Ultralytics" / "Arial.ttf")
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(settings))

    import ultralytics

    ultralytics.settings.update(sync=False, runs_dir=str(WORK / "ultralytics"))
    return ultralytics
