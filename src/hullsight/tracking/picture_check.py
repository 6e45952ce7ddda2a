"""Notices a picture that could show no vessel: blank, dark, fogged or frozen."""

import math
import zlib
from collections import deque
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from cv2.typing import MatLike

from hullsight.core.arrays import Pixels
from hullsight.media.decoding import DecodedFrame

THUMBNAIL = 192, 108
BLANK = "the picture is blank"
DARK = "it is too dark to see"
FOG = "nothing can be seen, as in fog"
FROZEN = "the picture is frozen"

MARGIN = THUMBNAIL[1] // 8
"""Rows at the top and the bottom, where a camera burns in its name and its clock."""

# In grey levels of the thumbnail.
DARK_LEVEL = 50
_LEAST_CONTRAST, _LEAST_DARK_CONTRAST, _DISTINCT = 1.0, 3.0, 8.0
_RIPPLE, _CODEC_ERROR = 2, 10

_LIVELY_PATIENCE_S, _PATIENCE_S, _LONGEST_GOP_S = 5.0, 30.0, 90.0
_MAX_REMEMBERED, _DOUBTED_FRAMES = 2000, 20


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """All that is judged of a frame."""

    rgb: Pixels

    @classmethod
    def of(cls, frame: DecodedFrame) -> "Thumbnail":
        return cls(frame.pixels(THUMBNAIL))

    @cached_property
    def grey(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    @property
    def middle(self) -> Pixels:
        """The grey picture without its captions."""
        return self.grey[MARGIN:-MARGIN]

    @cached_property
    def brightness(self) -> float:
        return float(cv2.mean(self.middle)[0])

    @cached_property
    def saturation(self) -> float:
        hsv = cv2.cvtColor(self.rgb[MARGIN:-MARGIN:4, ::4], cv2.COLOR_RGB2HSV)
        return float(cv2.mean(hsv)[1]) / 255

    @cached_property
    def marks(self) -> Pixels:
        """Where the middle differs from its commonest level."""
        level = int(np.bincount(self.middle[::2, ::2].ravel()).argmax())
        return np.asarray(255 - cv2.inRange(self.middle, np.array(level - 3), np.array(level + 3)))

    @property
    def is_card(self) -> bool:
        """Whether nearly all of it is of one level, as behind the words NO SIGNAL."""
        return bool(cv2.countNonZero(self.marks) < 0.1 * self.marks.size)


def why_featureless(picture: Thumbnail, strictness: float = 1) -> str | None:
    """None if anything shows: a shore, a horizon, ripples, a few lights or the sea's colour."""
    if _has_shore_in_a_margin(picture):
        return None
    is_dark = picture.brightness < DARK_LEVEL
    grey = picture.middle.astype(np.float32)
    contrast = cv2.absdiff(cv2.blur(grey, (3, 3)), cv2.blur(grey, (11, 11)))[3:-3, 5:-5].ravel()
    much, little = np.partition(contrast, (-100, -6))[[-100, -6]]
    # A sensor's noise differs from each pixel to the next, while ripples lie in rows.
    noise = 0.85 * cv2.mean(cv2.absdiff(grey[:, 1:], grey[:, :-1]))[0]
    least = strictness * (_LEAST_DARK_CONTRAST if is_dark else _LEAST_CONTRAST)
    if _is_blank(picture):
        return BLANK
    if much - noise >= least:
        return None
    if is_dark:
        return DARK
    return None if little - 2 * noise >= _DISTINCT or picture.saturation > 0.35 else FOG


def _is_blank(picture: Thumbnail) -> bool:
    """Black, or one colour that no sensor gives, with at most a few words on it."""
    _, _, width, height = cv2.boundingRect(picture.marks)
    if width > THUMBNAIL[0] / 4 or height > THUMBNAIL[1] / 6:
        return False
    deviation = cv2.meanStdDev(picture.middle, mask=255 - picture.marks)[1].item()
    return bool(deviation < 0.3 or picture.brightness < 2 or picture.saturation > 0.8)


def _has_shore_in_a_margin(picture: Thumbnail) -> bool:
    """Unlike a caption, it runs across most of the picture."""
    noise = cv2.mean(cv2.absdiff(picture.middle[:, 1:], picture.middle[:, :-1]))[0]
    return any(
        _spread(cv2.absdiff(rows[:, 1:], rows[:, :-1]), _DISTINCT + 5 * noise) > 0.7
        for rows in (picture.grey[: MARGIN + 3], picture.grey[-MARGIN - 3 :])
    )


def _spread(differences: MatLike, least: float) -> float:
    """The share of 16 upright strips in which some difference is greater than `least`."""
    peaks = np.maximum.reduceat(differences.max(axis=0), range(0, THUMBNAIL[0], THUMBNAIL[0] // 16))
    return float((peaks > least).mean())


class FreezeDetector:
    """Tells a frozen picture from still water, whose frames a codec may also repeat.

    A codec does so only until its next key frame, which brings the sensor's noise anew. A frozen
    picture comes back exactly, even where a recorder encodes it again and again.
    """

    def __init__(self) -> None:
        self._anchor: Pixels | None = None
        """The picture at the last change that could be seen."""
        self._last: Pixels | None = None
        self._was_lively, self._rippled = False, deque([False], maxlen=4)
        self._first_seen: dict[int, tuple[float, int]] = {}
        """By checksum: the time, and the count of key frames."""
        self._still_s = self._proven_s = -math.inf
        self._still_frames = 0
        self._since_s: float | None = None

    @property
    def is_in_doubt(self) -> bool:
        """Whether lively water has just fallen still, which the next frames will explain."""
        is_new = self._since_s is None and 1 < self._still_frames < _DOUBTED_FRAMES
        return self._was_lively and is_new and not self._rippled[-1]

    def copy(self) -> "FreezeDetector":
        other = copy(self)
        other._rippled, other._first_seen = self._rippled.copy(), self._first_seen.copy()
        return other

    def note_turn(self) -> None:
        """What has just moved was the camera, and not the water."""
        self._rippled.append(False)
        self._was_lively = False

    def update(self, picture: Thumbnail, time_s: float, key_frames: int) -> float | None:
        """Since when it has been frozen, if it is."""
        grey, last, self._last = picture.middle, self._last, picture.middle
        self._rippled.append(last is not None and _spread(cv2.absdiff(grey, last), _RIPPLE) >= 0.5)
        is_still = (
            self._anchor is not None and cv2.absdiff(grey, self._anchor).max() <= _CODEC_ERROR
        )
        if not is_still:
            self._anchor, self._still_s, self._since_s = grey, time_s, None
            self._was_lively, self._still_frames = all(self._rippled), 0
        if not is_still or len(self._first_seen) > _MAX_REMEMBERED:
            self._first_seen.clear()
        self._still_frames += 1

        checksum, still_for_s = zlib.crc32(grey.tobytes()), time_s - self._still_s
        first_s, first_key_frames = self._first_seen.setdefault(checksum, (time_s, key_frames))
        # Water that moved all over does not fall still in an instant.
        repeats = self._still_frames - len(self._first_seen)
        is_sudden = self._was_lively and still_for_s < 2 * _PATIENCE_S
        is_sudden &= repeats >= max(3, self._still_frames / 4) and not any(self._rippled)
        if is_sudden or key_frames != first_key_frames or time_s - first_s >= _LONGEST_GOP_S:
            self._proven_s, since_s = time_s, max(self._still_s, first_s - _PATIENCE_S)
            patience_s = _LIVELY_PATIENCE_S if self._was_lively else _PATIENCE_S
            if self._since_s is None and time_s - since_s >= patience_s:
                self._since_s = since_s
        elif time_s - self._proven_s > 2 * _LONGEST_GOP_S:
            self._since_s = None
        return self._since_s
