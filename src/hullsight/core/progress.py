"""A progress bar for a plain loop."""

from collections.abc import Iterable
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    """Shown on stderr if that is a terminal, and gone once the loop ends."""
    console = Console(stderr=True)
    if not console.is_terminal:
        return items
    return progress.track(items, description, total, console=console, transient=True)
