"""Playing one camera's files as one stream, in Unix time."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hullsight.core.errors import InputError
from hullsight.media.coded_frames import AnyFrame
from hullsight.media.recordings import Recording

log = logging.getLogger(__name__)

GAP = "the recording has a gap"
_SLACK_S = 1.001
"""Names hold whole seconds, so files that meet may seem this far apart, or to overlap."""
_USUAL_STEP_S = 0.04


@dataclass(frozen=True)
class Placement:
    """Where a file's footage lies in time."""

    start_s: float
    end_s: float


@dataclass(frozen=True)
class Gap:
    start_s: float
    end_s: float
    cause: str


class Playback:
    """Takes the files in order, and gives each frame its `utc_s`. Time only goes forward.

    No moment comes twice. A step of more than `longest_step_s` within a file is a gap too.
    """

    def __init__(self, decode: Callable[[Path], Iterable[AnyFrame]], longest_step_s: float) -> None:
        self._decode, self._longest_step_s = decode, longest_step_s
        self._end_s = self._last_s = -math.inf
        self._stated_start_s = self._stated_end_s = -math.inf
        """Of the file that reaches furthest, by its own name."""
        self._length_s, self._cause = 0.0, GAP
        self.placement: Placement | None = None
        """Of the last file, if it was read to its end."""
        self.damaged: list[Path] = []
        self.overlap_s = 0.0

    def play(
        self, file: Recording, start_s: float | None = None, length_s: float | None = None
    ) -> Iterator[AnyFrame | Gap]:
        """`start_s` is where an earlier run placed it, and `length_s` outranks its last frame."""
        follows, start_s = self.follows(file), self.start_of(file) if start_s is None else start_s
        if file.start_s is None and not follows:
            log.warning(
                "The file before %s is taken to be %.1f s long. If it is not, later times are off.",
                *(file.path, self._length_s),
            )
        self.placement, at_s, step_s = None, None, _USUAL_STEP_S
        try:
            for frame in self._decode(file.path):
                time_s, is_first = start_s + frame.time_s, at_s is None
                is_broken = at_s is not None and frame.time_s - at_s > self._longest_step_s
                if at_s is not None and not is_broken:
                    step_s = frame.time_s - at_s
                at_s = frame.time_s
                if follows and time_s <= self._last_s:
                    time_s = self._last_s + step_s / 2  # The camera's clock runs fast: catch up.
                elif time_s <= self._last_s:
                    self.overlap_s += step_s
                    continue
                is_apart = self._cause != GAP or time_s > self._end_s + _SLACK_S
                is_late = is_first and is_apart and not follows
                if (is_broken or is_late) and math.isfinite(self._last_s):
                    yield Gap(self._last_s, time_s, self._cause)
                self._last_s, self._cause = time_s, GAP
                yield replace(frame, utc_s=time_s)
        except (InputError, OSError) as error:
            self.give_up(file, start_s, str(error))
        else:
            length_s = length_s if length_s and length_s > (at_s or 0) else (at_s or 0) + step_s
            self.placement = Placement(start_s, start_s + length_s)
            self._advance(file, self.placement)

    def pass_over(self, file: Recording, placement: Placement) -> None:
        """Go on as if it had been played."""
        self._advance(file, placement)
        self._last_s, self._cause = max(self._last_s, placement.end_s - _USUAL_STEP_S / 4), GAP

    def follows(self, file: Recording) -> bool:
        """Whether it begins where the footage so far ends, as nearly as names can tell."""
        if file.start_s is None:
            return self._cause == GAP
        late_s = file.start_s - self._stated_end_s
        early_s = max(file.precision_s - 1, _SLACK_S)
        return -early_s <= late_s <= _SLACK_S and file.start_s > self._stated_start_s

    def start_of(self, file: Recording) -> float:
        if file.start_s is None:
            return self._end_s
        if not self.follows(file):
            return file.start_s
        # Joined frame to frame, but never further from its name than the name can be wrong.
        return min(max(self._end_s, file.start_s - 1), file.start_s + file.precision_s)

    def _advance(self, file: Recording, placement: Placement) -> None:
        self._length_s = placement.end_s - placement.start_s
        if placement.end_s > self._end_s:
            self._stated_start_s = placement.start_s if file.start_s is None else file.start_s
            self._end_s, self._stated_end_s = placement.end_s, self._stated_start_s + self._length_s

    def give_up(self, file: Recording, start_s: float, notice: str) -> None:
        """The rest of the file is a gap."""
        self.damaged.append(file.path)
        self._cause = f"{file.path.name} cannot be read"
        log.warning("%s", notice)
        if file.start_s is None:
            self._end_s = max(start_s + self._length_s, self._last_s)
        elif not math.isfinite(self._end_s):
            self._end_s = start_s
