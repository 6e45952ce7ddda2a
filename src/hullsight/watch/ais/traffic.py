"""Collects the vessels that a feed has told of."""

import cmath
import math
import re
from collections import OrderedDict
from dataclasses import dataclass
from threading import Lock
from typing import Any

from hullsight.watch.ais.nmea import NmeaDecoder
from hullsight.watch.ais.vessel import LATITUDE, TIME, AisVessel

MAX_VESSELS = 20_000
STALE_S = 900
"""A vessel is gone after this long: five missed reports, if it is moored."""

_POSITION_TYPES = (1, 2, 3, 18, 19)
_PARTICULARS_TYPES = (5, 19, 24)
# Coast stations, aircraft, distress beacons and other devices, and aids to navigation.
_OTHER_MMSI = re.compile(r"00[2-7]|111[2-7]|97[0249]|99[2-7]")
_BEACON_ACTIVE = 14


@dataclass(frozen=True)
class FeedHealth:
    up: bool = False
    last_heard_s: float | None = None
    """Unix time of the latest message."""
    vessels: int = 0
    """With a position from the last 15 minutes."""
    decoded_lines: int = 0
    bad_lines: int = 0


class Traffic:
    """Holds the vessels by MMSI. One thread adds to it, and any may read."""

    def __init__(self, silence_s: float) -> None:
        self.connected = True
        self._silence_s = silence_s
        self._last_heard_s: float | None = None
        self._listening_s = math.inf
        self._lags = 0j
        self._vessels: OrderedDict[int, AisVessel] = OrderedDict()
        self._lock = Lock()

    def add(self, report: Any, received_s: float) -> None:
        if self._last_heard_s is None or received_s - self._last_heard_s > self._silence_s:
            self._listening_s = received_s
        self._last_heard_s = max(received_s, self._last_heard_s or received_s)
        if report.msg_type not in _POSITION_TYPES + _PARTICULARS_TYPES or not _is_vessel(report):
            return
        vessel = self._vessels.get(report.mmsi) or AisVessel(report.mmsi)
        if report.msg_type in _POSITION_TYPES:
            vessel = vessel.with_fix(report, received_s - self._lateness_s(report, received_s))
        if report.msg_type in _PARTICULARS_TYPES:
            vessel = vessel.with_particulars(report)
        with self._lock:
            self._vessels[vessel.mmsi] = vessel
            self._vessels.move_to_end(vessel.mmsi)
            if len(self._vessels) > MAX_VESSELS:
                self._vessels.popitem(last=False)

    def is_up(self, unix_s: float) -> bool:
        heard_s = self._last_heard_s
        return self.connected and heard_s is not None and abs(unix_s - heard_s) <= self._silence_s

    @property
    def complete(self) -> tuple[float, float]:
        """From when until when every transponder in range has surely been heard of.

        That takes `silence_s` from the feed's start or return. A feed that has died passes for up
        for as long again, so only the time up to its last message is sure.
        """
        return self._listening_s + self._silence_s, self._last_heard_s or -math.inf

    def vessels(self, unix_s: float, south: float = -90, north: float = 90) -> list[AisVessel]:
        """Those with a recent position between two latitudes."""
        with self._lock:
            known = list(self._vessels.values())
        return [
            vessel
            for vessel in known
            if len(vessel.fixes)
            and unix_s - vessel.fixes[-1, TIME] < STALE_S
            and south <= vessel.fixes[-1, LATITUDE] <= north
        ]

    def health(self, unix_s: float, decoder: NmeaDecoder) -> FeedHealth:
        return FeedHealth(
            self.is_up(unix_s),
            self._last_heard_s,
            len(self.vessels(unix_s)),
            decoder.decoded_lines,
            decoder.bad_lines,
        )

    def _lateness_s(self, report: Any, received_s: float) -> float:
        """How much later than usual a report came, going by the UTC second of its fix.

        The usual lag cannot be told from a wrong clock, so it is left to the matching.
        """
        if not 0 < report.second < 60:  # Re-encoded feeds write 0 for "not available".
            return 0
        lag = cmath.rect(1, (received_s - report.second) / 60 * math.tau)
        self._lags = 0.995 * self._lags + lag
        lateness_s = cmath.phase(lag * self._lags.conjugate()) / math.tau * 60
        return (lateness_s + 20) % 60 - 20


def _is_vessel(report: Any) -> bool:
    """Beacons and buoys send a vessel's kinds of message too, but under numbers of their own."""
    is_beacon = getattr(report, "status", None) == _BEACON_ACTIVE
    return bool(report.mmsi) and not (is_beacon or _OTHER_MMSI.match(f"{report.mmsi:09}"))
