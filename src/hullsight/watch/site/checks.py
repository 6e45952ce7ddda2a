"""Defines the site file's `[checks]` table."""

from pydantic import Field

from hullsight.watch.tables import SettingsTable


class CheckSettings(SettingsTable):
    """The video that live cameras keep, so that their counts can be checked."""

    minutes_per_day: float = Field(default=6, ge=0, le=1440)
    """For each camera."""
    keep_days: float = Field(default=365, gt=0)
    max_gb: float = Field(default=5, gt=0)
    """For all cameras together."""
