"""Identifies one camera's tracks: each round, a track gains, keeps or loses a vessel."""

import math
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hullsight.core.arrays import Floats
from hullsight.tracking.track import Track
from hullsight.watch.ais.assignment import NOBODY, assign, compare
from hullsight.watch.ais.feed import Feed
from hullsight.watch.ais.speedometer import Speed, Speedometer, speed_of
from hullsight.watch.ais.traffic import Traffic
from hullsight.watch.ais.vessel import LATITUDE, LONGITUDE, AisVessel, reckon, with_reports
from hullsight.watch.calibration.estimate import PoseEstimate
from hullsight.watch.calibration.measure import Sightings, from_picture, shows_an_end
from hullsight.watch.calibration.pose import (
    BEARING,
    CLOCK,
    LOG_HEIGHT,
    TILT,
    Belief,
    Observation,
    focal_lengths,
)
from hullsight.watch.calibration.settings import Calibration
from hullsight.watch.events.event import AisStatus, Identity

WINDOW_S = 90
_ROUND_S = 0.95
_SPEED_WINDOW_S = 30
_LEARNT_AFTER_S = 20
_MAX_ENDED = _MAX_UNMATCHED = 1000
_LONGEST_ROUND_S = 10
_TO_GAIN, _TO_KEEP = 0.9, 0.7
_LEAST_SIGHTINGS = 3
_HELD_LOG_ODDS = 3
"""Stands for the evidence that has left the window, once a match has been held that long."""
_LEAST_FITS, _ALLOWED_MISFIT, _WORSE_THAN_USUAL = 4, 3, 10
_RANGE_M = 15_000
_RANGE_DEG = 0.3
_MAX_VESSELS = 200
_OVERRULING_ERRORS = 3


@dataclass(frozen=True, eq=False)
class Match:
    vessel: AisVessel
    since_s: float
    observation: Observation
    misfit: float = 0


@dataclass(eq=False)
class TrackHistory:
    """What is remembered of one track while it lasts."""

    rows: deque[tuple[float, ...]] = field(default_factory=lambda: deque(maxlen=WINDOW_S))
    """Time, then the box in shares of the frame, about once a second while it is visible."""
    deaf: deque[bool] = field(default_factory=lambda: deque(maxlen=WINDOW_S))
    """Whether the feed was down, for each row."""
    match: Match | None = None
    identity: Identity | None = None
    """Kept until the next row, as measuring is slow."""
    unmatched: deque[float] = field(default_factory=lambda: deque(maxlen=_MAX_UNMATCHED))
    """The times of the rounds since its last match in which it was seen and the feed was up."""

    @property
    def last_seen_s(self) -> float:
        return self.rows[-1][0]

    @property
    def was_deaf(self) -> bool:
        """The feed was down at the last sighting, or for most of the recent ones."""
        return self.deaf[-1] or sum(self.deaf) > len(self.deaf) / 2

    def add(self, unix_s: float, box: Floats, deaf: bool) -> None:
        if self.rows and unix_s <= self.last_seen_s:  # The clock was set back.
            self.rows.clear()
        self.rows.append((unix_s, *box.tolist()))
        self.deaf.append(deaf)
        self.identity = None

    def latest(self, seconds: float) -> Sightings:
        rows = np.array([row for row in self.rows if row[0] >= self.last_seen_s - seconds])
        return Sightings.of(rows[:, 0], rows[:, 1:])

    def at(self, times_s: set[float]) -> Floats:
        return np.array([row for row in self.rows if row[0] in times_s])


class Identifier:
    """Measures and matches one camera's tracks about once a second, in that camera's thread."""

    def __init__(self, calibration: Calibration, feed: Feed | None = None) -> None:
        self._calibration = calibration
        self._reader = feed.reader() if feed else None
        self._estimate: PoseEstimate | None = None
        self._deaf = True
        self._traffic: Traffic | None = None
        self._rounds: deque[tuple[int, float]] = deque(maxlen=WINDOW_S)
        self._histories: dict[int, TrackHistory] = {}
        self._speedometers: dict[int, Speedometer] = {}
        self._past_misfits: deque[float] = deque(maxlen=20)
        self._ended: OrderedDict[int, Identity] = OrderedDict()

    def update(self, tracks: Sequence[Track], unix_s: float, size: tuple[int, int]) -> None:
        """Take the tracker's whole answer for a frame of `size` (width, height)."""
        # A later change of resolution shows the same view, even if it squeezes it.
        self._estimate = self._estimate or PoseEstimate(self._calibration, size[0] / size[1])
        for track_id in self._histories.keys() - {track.id for track in tracks}:
            self._end(track_id, self._estimate)
        for track in (track for track in tracks if track.visible):
            speedometer = self._speedometers.setdefault(track.id, Speedometer())
            for seen in track.news:
                speedometer.add(seen.time_s, np.divide(seen.detected, size * 2))
        self._speedometers = {
            it.id: self._speedometers[it.id] for it in tracks if it.id in self._speedometers
        }
        number, previous_s = self._rounds[-1] if self._rounds else (0, unix_s - 1)
        if abs(unix_s - previous_s) < _ROUND_S:
            return
        if unix_s < previous_s:  # The clock was set back.
            self._rounds.clear()
        self._rounds.append((number + 1, unix_s))
        self._estimate.age(abs(unix_s - previous_s))

        traffic = self._traffic = self._reader.traffic_at(unix_s) if self._reader else None
        self._deaf = not (traffic and traffic.is_up(unix_s))
        for track in tracks:
            if track.visible and shows_an_end(box := np.divide(track.xyxy, size * 2)):
                self._histories.setdefault(track.id, TrackHistory()).add(unix_s, box, self._deaf)
        if traffic and not self._deaf:
            histories, times_s = self._histories.values(), self._compared_times()
            _match(histories, times_s, traffic, self._estimate, self._past_misfits)
        for history in self._histories.values():
            if history.match or self._deaf:
                history.unmatched.clear()
            elif history.last_seen_s == unix_s:
                history.unmatched.append(unix_s)

    def identify(self, track_id: int) -> Identity:
        """The best answer so far. The latest thousand ended tracks keep their last one."""
        if track_id in self._ended:
            return self._ended[track_id]
        if not (self._estimate and (history := self._histories.get(track_id))):
            return Identity(self._unmatched(self._deaf))
        history.identity = history.identity or self._answer(history, self._estimate)
        return history.identity

    def unmatched_s(self, track_id: int) -> float:
        """How long it has been seen with no match, while its transponder would have been known."""
        if not (self._traffic and (history := self._histories.get(track_id))):
            return 0
        since_s, until_s = self._traffic.complete
        times_s = [time_s for time_s in history.unmatched if since_s <= time_s <= until_s]
        return float(np.diff(times_s).clip(0, _LONGEST_ROUND_S).sum())

    def speed(self, track_id: int, since_s: float, until_s: float = math.inf) -> Speed | None:
        """The speed that it held for the last seconds of that time.

        AIS knows it better, as a rule, but says nothing of a burst between two reports.
        """
        if not ((estimate := self._estimate) and (meter := self._speedometers.get(track_id))):
            return None

        def measure(seen: Sightings) -> Identity:
            return from_picture(seen, seen.times_s[-1], estimate.belief, estimate.map)

        seen, history = meter.held(since_s, until_s, measure), self._histories.get(track_id)
        if not (seen and history and history.match):
            return seen
        ais_time_s = min(until_s, history.last_seen_s) + estimate.belief.mean[CLOCK]
        told = speed_of(with_reports(Identity(), history.match.vessel, ais_time_s, estimate.map))
        if not told or seen.kn - _OVERRULING_ERRORS * seen.error_kn > told.kn:
            return seen
        return min(seen, told, key=lambda speed: speed.error_kn)

    def _compared_times(self) -> Floats:
        """The last ten rounds and every fourth before them: more would add time, not evidence."""
        latest, now_s = self._rounds[-1]
        sparse = len(self._rounds) > 1 and now_s - self._rounds[-2][1] > 3
        return np.array(
            [
                unix_s
                for number, unix_s in self._rounds
                if latest - number < 10
                or (now_s - unix_s <= WINDOW_S and (sparse or number % 4 == 0))
            ]
        )

    def _answer(self, history: TrackHistory, estimate: PoseEstimate) -> Identity:
        sightings = history.latest(_SPEED_WINDOW_S)
        seen = from_picture(sightings, history.last_seen_s, estimate.belief, estimate.map)
        if history.match:
            ais_time_s = history.last_seen_s + estimate.belief.mean[CLOCK]
            return with_reports(seen, history.match.vessel, ais_time_s, estimate.map)
        return replace(seen, status=self._unmatched(history.was_deaf))

    def _unmatched(self, deaf: bool) -> AisStatus | None:
        if self._reader is None:
            return None
        return AisStatus.FEED_DOWN if deaf else AisStatus.NO_MATCH

    def _end(self, track_id: int, estimate: PoseEstimate) -> None:
        self._ended[track_id] = self.identify(track_id)
        if len(self._ended) > _MAX_ENDED:
            self._ended.popitem(last=False)
        history = self._histories.pop(track_id)
        if history.match and history.last_seen_s - history.match.since_s >= _LEARNT_AFTER_S:
            estimate.learn(history.match.observation)
            self._past_misfits.append(history.match.misfit)


def _match(
    histories: Iterable[TrackHistory],
    times_s: Floats,
    traffic: Traffic,
    estimate: PoseEstimate,
    past_misfits: Sequence[float],
) -> None:
    """Compare at `times_s`, the last of which is now. Hidden tracks keep their answer."""
    now_s, wanted = times_s[-1], set(times_s.tolist())
    rows = {history: history.at(wanted) for history in histories}
    tracks = {
        history: Sightings.of(own[:, 0], own[:, 1:])
        for history, own in rows.items()
        if len(own) >= _LEAST_SIGHTINGS
    }
    tracks = {history: track for history, track in tracks.items() if track.span_s > 0}
    heard = traffic.vessels(now_s, estimate.latitude - _RANGE_DEG, estimate.latitude + _RANGE_DEG)
    if not (tracks and heard and (vessels := _in_sector(heard, estimate))):
        estimate.settle([], False)
        return

    pose = estimate.belief.mean
    hulls = reckon(vessels, times_s + pose[CLOCK], estimate.map)
    evidence = compare(list(tracks.values()), hulls, times_s, pose)
    columns = {vessel.mmsi: column for column, vessel in enumerate(vessels)}
    for row, history in enumerate(tracks):
        if (held := history.match) and held.vessel.mmsi in columns:
            share = min((now_s - held.since_s) / WINDOW_S, 1)
            evidence.log_odds[row, columns[held.vessel.mmsi]] += share * _HELD_LOG_ODDS
    # A vessel may have two tracks, one after the other, if the tracker lost it.
    first_s, last_s = np.array([rows[history][[0, -1], 0] for history in tracks]).T
    together = (first_s[:, None] <= last_s) & (first_s <= last_s[:, None])
    answer = assign(evidence, together, estimate.beliefs(), estimate.chances())

    found = {}
    for row, history in enumerate(tracks):
        if (column := answer.vessels[row]) != NOBODY:
            held = history.match
            since_s = held.since_s if held and held.vessel.mmsi == vessels[column].mmsi else now_s
            if answer.confidences[row] >= (_TO_KEEP if since_s < now_s else _TO_GAIN):
                observation = evidence.observations[row, [column]][0]
                found[history] = Match(vessels[column], since_s, observation)
    is_far_out = answer.belief_index == 1
    estimate.settle([match.observation for match in found.values()], is_far_out)
    sound = _without_outliers(found, estimate.belief, past_misfits)
    if len(sound) < len(found):
        estimate.settle([match.observation for match in sound.values()], is_far_out)

    still_heard = {vessel.mmsi for vessel in heard}
    for history in tracks:
        # A transponder that falls silent does not make its vessel another one.
        fell_silent = history.match and history.match.vessel.mmsi not in still_heard
        if history.last_seen_s == now_s and (history in sound or not fell_silent):
            history.match = sound.get(history)


def _without_outliers(
    found: dict[TrackHistory, Match], belief: Belief, past_misfits: Sequence[float]
) -> dict[TrackHistory, Match]:
    """Drop the matches that fit far worse than is usual on this camera.

    The allowances for errors suit a poor camera. On a good one, they let a boat without a
    transponder pass for an unseen neighbour.
    """
    found = {key: replace(it, misfit=belief.misfit(it.observation)) for key, it in found.items()}
    misfits = [*past_misfits, *(match.misfit for match in found.values())]
    if len(misfits) < _LEAST_FITS:
        return found
    allowed = max(_ALLOWED_MISFIT, _WORSE_THAN_USUAL * float(np.median(misfits)))
    return {history: match for history, match in found.items() if match.misfit <= allowed}


def _in_sector(vessels: Sequence[AisVessel], estimate: PoseEstimate) -> list[AisVessel]:
    """The nearest of those that are in view, or could be by now."""
    pose = estimate.belief.mean
    latest = np.array([vessel.fixes[-1] for vessel in vessels])
    places = np.array(estimate.map(latest[:, LONGITUDE], latest[:, LATITUDE]))
    east_m, north_m = places - pose[:LOG_HEIGHT, None]
    ranges_m = np.hypot(east_m, north_m)
    off_axis = abs((np.arctan2(east_m, north_m) - pose[BEARING] + np.pi) % (2 * np.pi) - np.pi)
    half_view = np.arctan2(0.5 / focal_lengths(pose)[0], np.cos(pose[TILT]))
    sideways_m = (off_axis - half_view - np.radians(15)) * ranges_m
    near = np.flatnonzero((ranges_m < _RANGE_M) & (sideways_m < 1000))
    return [vessels[index] for index in near[ranges_m[near].argsort()[:_MAX_VESSELS]]]
