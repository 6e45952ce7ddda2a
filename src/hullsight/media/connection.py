"""One connection to a camera, from its opening to its failure."""

import errno
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from io import BytesIO
from itertools import count
from queue import Empty, SimpleQueue
from threading import Event, Thread

import av
from av.container import InputContainer

from hullsight.media.access import (
    NOT_LIVE,
    UNTRUSTED,
    CameraError,
    LoginError,
    SilenceError,
    Trust,
)
from hullsight.media.coded_frames import SKIPPABLE_CODECS, AnyFrame, PacketGroup, is_fresh_start
from hullsight.media.decoding import VideoDecoder, VideoPacket
from hullsight.media.hardware import Hardware, accelerator
from hullsight.media.packet_buffer import Coding, KeptPacket, PacketBuffer
from hullsight.media.stream_clock import StreamClock

MAX_BACKLOG_S = 10.0
"""A connection that has fallen this far behind is dropped, with all that it has queued."""

_TICKS_PER_S = 1_000_000
_OPTIONS = {
    # A playlist is refused, so that FFmpeg fetches nothing that it names.
    "format_whitelist": ",".join(av.formats_available - {"hls", "dash", "concat", "sdp"}),
    "protocol_whitelist": "rtsp,rtsps,http,https,tcp,tls,rtp,udp",
    "http_proxy": "",
    # UDP loses packets, which smears the picture, so it is only for cameras that refuse TCP.
    "rtsp_flags": "prefer_tcp",
    "buffer_size": str(2**22),
    "allowed_media_types": "video",
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}


class Connection:
    """Iterate over it for frames whose `utc_s` is the Unix time when they were sent.

    A thread of its own reads the packets, so that the time of each one's arrival is known however
    slow the decoding is, and silence is noticed whatever FFmpeg is waiting for.
    """

    def __init__(
        self,
        url: str,
        name: str,
        timeout_s: float,
        key_frames_only: bool,
        trust: Trust,
        pixel_aspect: float | None,
        kept: PacketBuffer | None = None,
        on_demand: bool = False,
        hardware: Hardware | None = None,
    ) -> None:
        """`kept` is given every packet. With `on_demand`, frames come undecoded where they can."""
        self._on_demand, self._starts_afresh, self._hardware = on_demand, False, hardware
        self._group: PacketGroup | None = None
        self._indices, self._key_frames, self._opened_s = count(), 0, time.time()
        self._url, self._name, self._timeout_s, self._trust = url, name, timeout_s, trust
        self._key_frames_only, self._pixel_aspect = key_frames_only, pixel_aspect
        self._decoder: VideoDecoder | None = None
        self._kept = kept
        self._coding: Coding | None = None
        self._clock, self._closed = StreamClock(), Event()
        self._packets: SimpleQueue[tuple[VideoDecoder, VideoPacket | None] | Exception]
        self._packets = SimpleQueue()
        # FFmpeg has one timeout for connecting, and one more for finding the video.
        self._deadline_s = time.monotonic() + 2 * timeout_s
        self.delay_s = 0.0
        """How late frames come when all is well, as HLS sends seconds of video at once."""

    def close(self) -> None:
        self._closed.set()

    @property
    def frames_decoded(self) -> int:
        return self._decoder.frames_decoded if self._decoder else 0

    def __iter__(self) -> Iterator[AnyFrame]:
        Thread(target=self._read, name=f"read {self._name}", daemon=True).start()
        for decoder, packet in self._received():
            for frame in self._frames(decoder, packet):
                sent_s = self._opened_s + frame.time_s
                early_s = sent_s + self.delay_s - time.time()
                if early_s < -MAX_BACKLOG_S:
                    raise CameraError(f"the picture fell more than {MAX_BACKLOG_S:g} s behind")
                self._closed.wait(min(early_s, self.delay_s))
                yield replace(frame, utc_s=sent_s)
            if packet is None:
                return

    def _frames(self, decoder: VideoDecoder, packet: "VideoPacket | None") -> Iterator[AnyFrame]:
        """The stream is decoded as it comes until a key frame has shown that it need not be."""
        is_key = bool(packet and packet.is_keyframe)
        if is_key:
            self._key_frames += 1
            self._group = self._new_group(decoder)
        raws = [] if self._group and packet else decoder.decode(packet)
        for raw in raws:
            if raw.key_frame:
                self._starts_afresh = is_fresh_start(raw)
        if is_key and not self._group:
            self._group = self._new_group(decoder)
        if self._group and packet:
            yield self._group.add(packet, next(self._indices), self._time_s(packet.pts))
        else:
            for raw in raws:
                yield decoder.frame(raw, next(self._indices), self._time_s(raw.pts))

    def _new_group(self, decoder: VideoDecoder) -> PacketGroup | None:
        coding = self._coding
        if not (self._on_demand and coding and coding.codec in SKIPPABLE_CODECS):
            return None
        # With B-frames, the newest frame cannot be had from the packets that have come.
        is_regular = self._starts_afresh and not decoder.reorders and not decoder.lost_frames
        return PacketGroup(decoder, coding, self._key_frames) if is_regular else None

    def _time_s(self, pts: int | None) -> float:
        return (pts / _TICKS_PER_S if pts else time.time()) - self._opened_s

    def _received(self) -> Iterator[tuple[VideoDecoder, "VideoPacket | None"]]:
        while not self._closed.is_set():
            with suppress(Empty):
                if isinstance(received := self._packets.get(timeout=0.1), Exception):
                    raise received
                yield received
                continue
            if time.monotonic() > self._deadline_s + 2 * self.delay_s:
                raise SilenceError(self._timeout_s)

    def _read(self) -> None:
        with ExitStack() as still_needed:
            try:
                self._read_stream(still_needed)
                if not self._decoder:
                    raise CameraError("the stream ended")
                self._packets.put((self._decoder, None))
            except av.FFmpegError as error:
                self._packets.put(self._explained(error))
            except Exception as error:
                self._packets.put(error)
            self._closed.wait()

    def _read_stream(self, still_needed: ExitStack) -> None:
        options = _OPTIONS | self._trust.ffmpeg_options()
        # Our own deadline must come first: at FFmpeg's, it hands out a packet that it held back.
        timeouts_s = self._timeout_s, self._timeout_s + 1
        try:
            container = av.open(
                self._url, options=options, timeout=timeouts_s, hwaccel=accelerator(self._hardware)
            )
        except av.FFmpegError as error:
            if error.errno == errno.EINVAL and self._url.startswith("http"):
                return self._read_playlist(still_needed)
            raise
        decoder = self._start_decoder(still_needed.enter_context(container))
        video = container.streams.video[0]
        has_timestamps = decoder.has_timestamps and video.codec_context.name != "mjpeg"
        if container.duration and has_timestamps and container.format.name != "rtsp":
            raise CameraError(NOT_LIVE)
        # Sound is read too, or FFmpeg would not return for as long as that alone goes on.
        for packet in decoder.demux():
            if self._closed.is_set():
                break
            if packet.size and packet.stream_index == video.index:
                stamp_s = _stamp_s(packet) if has_timestamps else None
                self._queue(decoder, packet, stamp_s, time.time())
        return None

    def _read_playlist(self, still_needed: ExitStack) -> None:
        from hullsight.media.hls import Playlist  # Its libraries come with the watch extra.

        with closing(Playlist(self._url, self._trust, self._timeout_s)) as playlist:
            listed = playlist.load()
            self.delay_s = (listed.target_duration or 1) + 1
            for segment in playlist.segments_after(listed, self._closed):
                self.delay_s = max(self.delay_s, time.time() - segment.start_s)
                if not self._decoder:
                    self._start_decoder(still_needed.enter_context(_opened(segment.content)))
                with _opened(segment.content) as container:
                    self._queue_segment(container, segment.start_s, segment.end_s)

    def _queue_segment(self, container: InputContainer, start_s: float, end_s: float) -> None:
        assert self._decoder
        first_s = None
        for packet in container.demux(video=0):
            if packet.size and (stamp_s := _stamp_s(packet)) is not None:
                first_s = stamp_s if first_s is None else first_s
                filmed_s = min(start_s + max(stamp_s - first_s, 0), end_s)
                self._queue(self._decoder, packet, stamp_s, filmed_s)

    def _start_decoder(self, container: InputContainer) -> VideoDecoder:
        self._decoder = VideoDecoder(
            container, self._name, self._key_frames_only, 1, self._pixel_aspect
        )
        with suppress(ValueError):  # A codec that no file can hold is still watched.
            self._coding = Coding(container.streams.video[0])
        self._deadline_s = time.monotonic() + self._timeout_s
        return self._decoder

    def _queue(
        self, decoder: VideoDecoder, packet: VideoPacket, stamp_s: float | None, came_s: float
    ) -> None:
        self._deadline_s = time.monotonic() + self._timeout_s
        sent_s = came_s if stamp_s is None else self._clock.sent_at(stamp_s, came_s)
        if self._kept and self._coding:
            self._kept.add(KeptPacket(bytes(packet), sent_s, packet.is_keyframe, self._coding))
        if decoder.wants(packet):
            packet.pts = round(sent_s * _TICKS_PER_S)  # The codec hands it on to the frame.
            self._packets.put((decoder, packet))

    def _explained(self, error: av.FFmpegError) -> CameraError:
        """FFmpeg's whole message would name the address."""
        if isinstance(error, av.ExitError):
            return SilenceError(self._timeout_s)
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return LoginError(401 if isinstance(error, av.HTTPUnauthorizedError) else 403)
        checks_tls = self._trust.is_checked and self._url.startswith(("rtsps:", "https:"))
        # FFmpeg says no more than this of a certificate that it refuses.
        if checks_tls and error.errno == errno.EIO and not self._decoder:
            return CameraError(UNTRUSTED)
        return CameraError(error.strerror)


def _opened(segment: bytes) -> InputContainer:
    return av.open(BytesIO(segment), "r", options={"format_whitelist": "mpegts,mp4"})


def _stamp_s(packet: VideoPacket) -> float | None:
    return None if packet.pts is None else float(packet.pts * packet.time_base)
