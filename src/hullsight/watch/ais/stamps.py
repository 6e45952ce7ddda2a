"""The time that a receiver or logger wrote beside a sentence."""

import re
from datetime import UTC, datetime

from pyais.messages import TagBlock

_UNIX = re.compile(r"(?<![\w.])(\d{10})(?:\.?(\d{1,9}))?(?![\w.])")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d\d:?\d\d:?\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_TAG_BLOCK = re.compile(r"\\([^\\]+)\\")


def read_stamp(beside: str) -> float | None:
    """Unix time from the rest of a sentence's line. A damaged stamp is a ValueError.

    >>> read_stamp("2022-06-04T12:05:12+08:00 "), read_stamp(",b003669,1654315512250")
    (1654315512.0, 1654315512.25)
    """
    for text in _TAG_BLOCK.findall(beside):
        block = TagBlock(text.encode())
        block.init()
        if not block.is_valid:
            raise ValueError("the tag block's checksum is wrong")
        if block.receiver_timestamp:
            return _read_time(block.receiver_timestamp)
    return _read_time(_TAG_BLOCK.sub(" ", beside))


def _read_time(text: str) -> float | None:
    if iso := _ISO.search(text):
        moment = datetime.fromisoformat(iso[0])
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if unix := _UNIX.search(text):
        return float(f"{unix[1]}.{unix[2] or 0}")
    return None
