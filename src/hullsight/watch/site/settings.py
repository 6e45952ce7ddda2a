"""Defines and checks the site file's tables."""

import re
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hullsight.core.errors import InputError
from hullsight.core.size import Size, parse_size
from hullsight.inference.model_files import model_path
from hullsight.inference.options import DetectorOptions
from hullsight.media.hardware import Hardware
from hullsight.watch.calibration.settings import Calibration
from hullsight.watch.events.periods import unix_time
from hullsight.watch.site.checks import CheckSettings
from hullsight.watch.site.clips import ClipSettings
from hullsight.watch.site.layout import CameraLayout
from hullsight.watch.site.rules import NotificationSettings, Rule, check_rules
from hullsight.watch.site.secrets import CAMERA_SCHEMES, check_url
from hullsight.watch.tables import ListenSettings, Name, SettingsTable, Variable, require_unique

FORMAT_VERSION = 1


def _beside_site_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path()
    return folder / path.expanduser()


def _model_file(model: Path, info: ValidationInfo) -> Path:
    return model_path(model, info.context or Path())


def _check_recording(source: object, info: ValidationInfo) -> str:
    if not isinstance(source, str) or not source or "://" in source:
        raise ValueError("give one address or path in quotes, or a list of paths")
    if ":" in source and "@" in source and not Path(source).is_absolute():
        raise ValueError("start a camera's address with rtsp:// or http://")
    return str(_beside_site_file(Path(source), info))


def _check_topic(topic: str) -> str:
    if {"+", "#"} & set(topic):
        raise ValueError("remove + and #, which MQTT reserves")
    return topic


SitePath = Annotated[Path, AfterValidator(_beside_site_file)]
ModelPath = Annotated[Path, AfterValidator(_model_file)]
HttpAddress = Annotated[str, AfterValidator(lambda url: check_url(url, ("http", "https")))]


class CameraSettings(CameraLayout):
    name: Annotated[Name, AfterValidator(_check_topic)]
    source: str | tuple[str, ...]
    """An RTSP or HTTP address, or one or more videos, folders, patterns and lists of videos."""
    start: datetime | None = None
    """When the first frame was taken, for files that do not say."""
    name_format: str | None = None
    """How the files' names state the time, in strftime's letters."""
    time_from: Literal["names", "metadata", "start"] | None = None
    real_time: bool = False
    """Play a file at its own speed, as for trying out the console."""
    fps: float | None = Field(None, ge=0.001, le=1000)
    """A file's true frame rate, where it states none or a wrong one."""
    pixel_aspect: float | None = Field(None, ge=0.25, le=4)
    """A pixel's width over its height, where the video states none or a wrong one."""
    detections_per_second: float = Field(2, ge=0.1, le=60)
    model: ModelPath | None = None
    """In place of the site's. It brings its own threshold."""
    conf: float | None = Field(None, gt=0, lt=1)
    smallest_px: float = Field(0, ge=0, le=10_000)
    """A vessel is followed only once the longer side of its box has reached this."""
    skim_s: float | None = Field(None, ge=0, le=30)
    """The longest time between two looks at quiet water. With 0, everything is decoded."""
    key_frames_only: bool = False
    hardware_decoder: Hardware | None = None
    """Decodes every frame in place of the CPU."""
    timeout_s: float = Field(10, ge=1, le=300)
    moored_after_s: float = Field(120, ge=5)
    calibration: Calibration | None = None
    ca_file: SitePath | None = None
    """Who may sign its TLS certificate, in place of this machine's authorities."""
    check_certificate: bool = True

    @property
    def is_live(self) -> bool:
        return "://" in self.sources[0]

    @property
    def glance_s(self) -> float:
        """`skim_s` as it applies. It is 0 where there would be no frame to pass by."""
        period_s = 1 / self.detections_per_second
        # A passage takes four sightings in a row, so one of them is then a glance.
        skim_s = min(4 * period_s, 2.5) if self.skim_s is None else self.skim_s
        return skim_s if skim_s >= 2 * period_s and not self.key_frames_only else 0

    @property
    def skips_decoding(self) -> bool:
        """Whether frames are decoded only as they are needed."""
        return self.skim_s != 0 and not (self.key_frames_only or self.hardware_decoder)

    @property
    def silence_s(self) -> float:
        """The longest time from one picture to the next."""
        return self.timeout_s * (3 if self.key_frames_only else 1)

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.source,) if isinstance(self.source, str) else self.source

    @field_validator("source", mode="before")
    @classmethod
    def _check_source(cls, source: object, info: ValidationInfo) -> str | tuple[str, ...]:
        if isinstance(source, str) and "://" in source:
            return check_url(source, CAMERA_SCHEMES)
        if isinstance(source, list | tuple) and source:
            return tuple(_check_recording(each, info) for each in source)
        return _check_recording(source, info)

    @field_validator("start", mode="before")
    @classmethod
    def _check_time(cls, start: object) -> object:
        # Pydantic would take 20260501 for Unix time, and a bare date for midnight.
        if not re.match(r"(19[7-9]|2\d\d)\d-\d\d-\d\d.\d", str(start)):
            raise ValueError("write the date and the time, as in 2026-05-01T08:00:00")
        return start

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.is_live and (self.start or self.real_time):
            raise ValueError("start and real_time are for files: remove them")
        if self.is_live and self.fps:
            raise ValueError("fps is for files, as a stream is timed by the clock: remove it")
        if self.ca_file and not self.check_certificate:
            raise ValueError("ca_file is for checking the certificate: remove one of the two keys")
        if self.is_live and (self.name_format or self.time_from):
            raise ValueError("name_format and time_from are for files: remove them")
        return self


class AisSettings(SettingsTable):
    source: str = Field(min_length=1)
    """`tcp://HOST:PORT` to connect to, `udp://ADDRESS:PORT` to listen on, or a log's path."""
    silence_s: float = Field(default=200, gt=0)
    """The feed is down after this long without a message. Moored vessels report every 180 s."""
    examples: bool = True
    """Whether matched vessels serve as examples of the types that they broadcast."""

    @field_validator("source")
    @classmethod
    def _check_address(cls, source: str) -> str:
        if "://" in source:
            url = urlsplit(source)
            if url.scheme not in ("tcp", "udp") or "@" in source or not (url.hostname and url.port):
                raise ValueError("give tcp://HOST:PORT, udp://ADDRESS:PORT or the path of a log")
            url.hostname.encode("idna")  # Or a typo such as "a..b" would fail at each connection.
        return source


class JsonLinesSettings(SettingsTable):
    path: SitePath

    @field_validator("path")
    @classmethod
    def _check_suffix(cls, path: Path) -> Path:
        # A slip here would otherwise append to the store, a recording or the site file.
        if path.suffix not in (".jsonl", ".ndjson"):
            raise ValueError("give a name that ends in .jsonl")
        return path


class MqttSettings(SettingsTable):
    url: Annotated[str, AfterValidator(lambda url: check_url(url, ("mqtt", "mqtts")))]
    topic: Annotated[Name, AfterValidator(_check_topic)] = "hullsight"
    home_assistant: bool = False
    """Announce each camera's counts, zones, last photo and health by MQTT discovery."""
    discovery_prefix: Annotated[Name, AfterValidator(_check_topic)] = "homeassistant"
    ca_file: SitePath | None = None


class WebhookSettings(SettingsTable):
    url: HttpAddress
    secret_env: Variable
    proxy: HttpAddress | None = None
    """The environment's proxy variables are not used."""
    ca_file: SitePath | None = None


class ConsoleSettings(ListenSettings):
    enabled: bool = True
    read_token_env: Variable | None = None
    """The environment variable that holds a second token, which may only read."""


class Site(SettingsTable, DetectorOptions):  # type: ignore[misc]  # Both are frozen.
    """The whole file. Each of the detector's options is a key at its top."""

    format_version: Literal[1] = 1
    time_zone: ZoneInfo = ZoneInfo("UTC")
    """Where hours and days begin, and what a time without an offset means."""
    store: SitePath = Field(Path("passages.db"), validate_default=True)
    keep_days: float = Field(730, gt=0)
    keep_photos_days: float = Field(90, gt=0)
    keep_frames_mb: float = Field(300, ge=0)
    """The room for frames that are offered for labelling."""
    model: ModelPath | None = None
    size: Annotated[Size, BeforeValidator(parse_size)] | None = None  # type: ignore[assignment]
    conf: float | None = Field(None, gt=0, lt=1)
    cameras: tuple[CameraSettings, ...]
    jsonl: tuple[JsonLinesSettings, ...] = ()
    mqtt: tuple[MqttSettings, ...] = ()
    webhooks: tuple[WebhookSettings, ...] = ()
    clips: ClipSettings = Field(ClipSettings(), validate_default=True)
    checks: CheckSettings = Field(CheckSettings(), validate_default=True)
    console: ConsoleSettings = ConsoleSettings()
    ais: AisSettings | None = None
    rules: tuple[Rule, ...] = ()
    notifications: tuple[NotificationSettings, ...] = ()

    def camera(self, name: str) -> CameraSettings:
        for camera in self.cameras:
            if camera.name == name:
                return camera
        raise InputError(f"The site has no camera '{name}'. Reload the page, or the site file.")

    def detector_options(self) -> DetectorOptions:
        return DetectorOptions(*(getattr(self, key.name) for key in fields(DetectorOptions)))

    @field_validator("clips", "checks")
    @classmethod
    def _keep_as_pictures(
        cls, table: ClipSettings | CheckSettings, info: ValidationInfo
    ) -> ClipSettings | CheckSettings:
        """Video outlasts the site's limit on pictures only where its own table says so."""
        if "keep_days" in table.model_fields_set:
            return table
        limits = (info.data.get(key, table.keep_days) for key in ("keep_days", "keep_photos_days"))
        return table.model_copy(update={"keep_days": min(table.keep_days, *limits)})

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.detector_options()
        if not self.cameras and not self.console.enabled:
            raise ValueError("add a [[cameras]] table, or enable the console to add one there")
        require_unique((camera.name for camera in self.cameras), "cameras")
        if self.ais and not any(camera.calibration for camera in self.cameras):
            raise ValueError("[ais] needs a camera with a calibration table: add one")
        for camera in self.cameras:
            if camera.start:
                unix_time(camera.start, self.time_zone)
        require_unique((str(sink.path) for sink in self.jsonl), "jsonl files")
        check_rules(self.rules, self.notifications, self.cameras, self.ais is not None)
        return self
