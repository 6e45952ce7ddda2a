"""Live cameras: the newest frames, and a new connection whenever the old one fails."""

from collections import deque
from contextlib import closing
from functools import partial
from threading import Condition, Event

from hullsight.core.errors import InputError
from hullsight.core.threads import Backoff, Worker
from hullsight.media.access import CameraError, LoginError, Trust, exempt_from_proxy
from hullsight.media.coded_frames import AnyFrame
from hullsight.media.connection import Connection
from hullsight.media.decoding import DecodedFrame
from hullsight.media.hardware import Hardware
from hullsight.media.packet_buffer import PacketBuffer

FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 5.0
_BACKOFF = 1.25
"""Gentle, so that waiting adds at most a quarter to an outage."""
FIRST_REFUSED_RETRY_S, LONGEST_REFUSED_RETRY_S = 30.0, 1800.0
"""Some cameras lock their user out after five wrong passwords in half an hour."""
_MOST_WAITING = 600


class LiveStream:
    """Decodes in a thread of its own. A frame's `utc_s` is the Unix time when it was sent.

    With `on_demand`, they are left to whoever takes them to decode, where the stream allows.
    The address may hold a password, so it appears in no message.
    """

    def __init__(
        self,
        url: str,
        name: str,
        timeout_s: float,
        key_frames_only: bool,
        trust: Trust,
        pixel_aspect: float | None = None,
        kept: PacketBuffer | None = None,
        on_demand: bool = False,
        hardware: Hardware | None = None,
    ) -> None:
        exempt_from_proxy(url)
        self._connect = partial(
            Connection,
            url,
            name,
            timeout_s,
            key_frames_only,
            trust,
            pixel_aspect,
            kept,
            on_demand,
            hardware,
        )
        self._connection = self._connect()
        self._waiting: deque[AnyFrame] = deque(maxlen=_MOST_WAITING)
        self._arrived, self._closed = Condition(), Event()
        self.fault: str | None = None
        """Why the last connection failed. None while frames come."""
        self.frames_received = self.reconnections = self._earlier_decoded = 0
        self._earlier_delay_s = 0.0
        self._thread = Worker(self._read_for_ever, f"decode {name}", self._closed)
        self._thread.start()

    @property
    def delay_s(self) -> float:
        """How late frames come when all is well."""
        return self._connection.delay_s or self._earlier_delay_s

    @property
    def frames_decoded(self) -> int:
        return self._earlier_decoded + self._connection.frames_decoded

    def take(self, wait_s: float) -> AnyFrame | None:
        """The next frame, or None if none comes in time. Of decoded ones, only the newest waits."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._waiting, wait_s)
            return self._waiting.popleft() if self._waiting else None

    def close(self) -> None:
        self._closed.set()
        self._connection.close()
        self._thread.join(1)

    def _read_for_ever(self) -> None:
        failures = Backoff(FIRST_RETRY_S, LONGEST_RETRY_S, _BACKOFF)
        refusals = Backoff(FIRST_REFUSED_RETRY_S, LONGEST_REFUSED_RETRY_S, growth=4)
        while not self._closed.is_set():
            received = self.frames_received
            error = self._read()
            if self.frames_received > received:
                failures.reset()
                refusals.reset()
            if self.frames_received != received + 1:  # A single picture is there to be polled.
                is_ours = isinstance(error, CameraError | InputError)
                self.fault = str(error) if is_ours else type(error).__name__
            self._closed.wait((refusals if isinstance(error, LoginError) else failures).next_s())
            self._earlier_delay_s, decoded = self.delay_s, self.frames_decoded
            self._connection, self._earlier_decoded = self._connect(), decoded
            self.reconnections += 1

    def _read(self) -> Exception:
        """Until the connection ends. Returns the cause."""
        try:
            with closing(self._connection) as frames:
                for frame in frames:
                    with self._arrived:
                        if isinstance(frame, DecodedFrame):
                            self._waiting.clear()
                        self._waiting.append(frame)
                        self.fault = None
                        self._arrived.notify()
                    self.frames_received += 1
        except Exception as error:  # Whatever a camera sends, it is called again.
            return error
        return CameraError("the stream ended")
