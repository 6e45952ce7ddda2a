"""Defines the site file's `[clips]` table."""

from pydantic import Field

from hullsight.watch.tables import SettingsTable


class ClipSettings(SettingsTable):
    enabled: bool = True
    """Whether passages and alerts get a clip."""
    before_s: float = Field(default=8, ge=0, le=30)
    after_s: float = Field(default=7, ge=1, le=60)
    keep_days: float = Field(default=30, gt=0)
    max_gb: float = Field(default=10, gt=0)
