"""Helps threads: how many to use, mapping over them in order, and trying again after a fault."""

import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from hullsight.core.cpu_limits import quota_cores

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if its container or its unit has a quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return math.ceil(min(cores, quota_cores()))


def thread_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """`map` on threads, which work on while the caller produces items and uses results.

    Unlike `Executor.map`, it reads only a few items ahead, so they may be a day of video.
    """
    pool = ThreadPoolExecutor(threads)
    try:
        for future in ahead((pool.submit(work, item) for item in items), 2 * threads):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(items: Iterable[Item], count: int) -> Iterator[Item]:
    """The same items, each taken from `items` while `count` earlier ones still wait."""
    waiting: deque[Item] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


@dataclass
class Backoff:
    """Gives waits that grow while something keeps failing.

    >>> backoff = Backoff(1, 5)
    >>> [backoff.next_s() for _ in range(4)], backoff.reset(), backoff.next_s()
    ([1, 2, 4, 5], None, 1)
    """

    first_s: float
    longest_s: float
    growth: float = 2
    _last_s: float = 0

    def next_s(self) -> float:
        self._last_s = min(self._last_s * self.growth or self.first_s, self.longest_s)
        return self._last_s

    def reset(self) -> None:
        self._last_s = 0


class Worker(threading.Thread):
    """A thread that starts its work again whenever that raises, until `closed` is set."""

    WELL_AFTER_S = 120.0
    """A death is told of for so long, that a monitor which asks each minute hears of it."""

    def __init__(self, work: Callable[[], None], name: str, closed: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self._work, self._closed = work, closed
        self._error, self._died_s = "", -math.inf

    @property
    def fault(self) -> str | None:
        """The kind of error that it lately died of. The message might hold a password."""
        return self._error if time.monotonic() - self._died_s < self.WELL_AFTER_S else None

    def run(self) -> None:
        backoff = Backoff(0.5, 60)
        while True:
            try:
                return self._work()
            except (Exception, SystemExit) as error:
                if not self.fault:
                    backoff.reset()
                    log.exception("The thread '%s' failed, and starts again.", self.name)
                self._error, self._died_s = type(error).__name__, time.monotonic()
            if self._closed.wait(backoff.next_s()):
                return None


def failing_workers() -> list[Worker]:
    return [each for each in threading.enumerate() if isinstance(each, Worker) and each.fault]
