"""The site's one source of AIS, shared by its cameras."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hullsight.watch.ais.settings import AisSettings


@dataclass(frozen=True)
class FeedHealth:
    up: bool = False
    last_heard_s: float | None = None
    """Unix time of the latest message."""
    vessels: int = 0
    decoded_lines: int = 0
    bad_lines: int = 0


class Feed:
    def health(self) -> FeedHealth:
        return FeedHealth()


@contextmanager
def open_feed(settings: AisSettings, folder: Path = Path()) -> Iterator[Feed]:
    """Listen until the block ends. A log's path is relative to `folder`."""
    yield Feed()
