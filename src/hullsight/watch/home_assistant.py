"""Describes a site to Home Assistant by MQTT discovery: a device for each camera."""

import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from hullsight import __version__
from hullsight.watch.events.periods import iso_time, period_end, period_start
from hullsight.watch.sinks.retained import Retained
from hullsight.watch.site.settings import CameraSettings, MqttSettings
from hullsight.watch.status import State
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import count_passages, find_passages

if TYPE_CHECKING:
    from hullsight.watch.service import Service

_SEEING = (State.RUNNING, State.LAGGING)
_STATE_KEYS = {
    "sensor": ("state_topic",),
    "binary_sensor": ("state_topic", "json_attributes_topic"),
    "image": ("image_topic",),
}
"""The keys by which each component is told the topic of its state."""


@dataclass(frozen=True)
class _Entity:
    component: str
    key: tuple[str, ...]
    """What it is within its camera. Home Assistant keeps its history for as long as that stays."""
    config: Mapping[str, Any]
    state: Mapping[str, Any] | bytes | None
    needs_sight: bool = False


@dataclass(frozen=True)
class _Log:
    """What the store has of one camera."""

    today: Mapping[tuple[str, ...], int]
    """By line and direction."""
    photo: bytes | None


class HomeAssistant:
    def __init__(self, settings: MqttSettings, service: "Service") -> None:
        self._topic, self._prefix, self._service = (
            settings.topic,
            settings.discovery_prefix,
            service,
        )
        self._node, self._states = f"hullsight_{_id(settings.topic)}", f"{settings.topic}/entities"
        self._logs = lru_cache(maxsize=1)(self._read_logs)

    def retained(self) -> Retained:
        filters = f"{self._prefix}/+/{self._node}/+/config", f"{self._states}/+"
        return Retained(filters, self.messages)

    def messages(self) -> dict[str, bytes]:
        # The site's cameras, not the running ones: an entity that went would lose its history.
        site, store = self._service.site, self._service.store
        day_s = period_start(time.time(), "day", site.time_zone)
        logs = self._logs(tuple(it.name for it in site.cameras), day_s, store.newest_seq)
        since = datetime.fromtimestamp(day_s, site.time_zone).isoformat()
        return dict(
            message
            for camera in site.cameras
            for message in self._of_camera(camera, logs[camera.name], since)
        )

    def _read_logs(self, names: tuple[str, ...], day_s: int, _newest_seq: int) -> dict[str, _Log]:
        store, logs = self._service.store, {}
        times = day_s, period_end(day_s, "day", store.zone)
        for name in names:
            query = EventQuery(camera=name)
            last = next(find_passages(store, query, limit=1), None)
            today = count_passages(store, query, ("line", "direction"), times)
            logs[name] = _Log(today, store.photo(last.id) if last else None)
        return logs

    def _of_camera(
        self, camera: CameraSettings, log: _Log, since: str
    ) -> Iterator[tuple[str, bytes]]:
        device_id = _id(self._topic, camera.name)
        device = {
            "identifiers": [f"hullsight_{device_id}"],
            "name": camera.name,
            "manufacturer": "Hullsight",
            "sw_version": __version__,
        }
        running, sight = self._service.cameras.get(camera.name), f"{self._states}/{device_id}"
        yield sight, b"online" if running and running.status.state in _SEEING else b"offline"
        for entity in (*_from_log(camera, log, since), *self._from_camera(camera)):
            entity_id = _id(self._topic, camera.name, *entity.key)
            topic, needed = f"{self._states}/{entity_id}", [f"{self._topic}/status"]
            config = {
                **entity.config,
                **dict.fromkeys(_STATE_KEYS[entity.component], topic),
                "unique_id": f"hullsight_{entity_id}",
                "device": device,
                "availability": [{"topic": it} for it in needed + [sight] * entity.needs_sight],
                "availability_mode": "all",
            }
            if state := entity.state:
                yield topic, state if isinstance(state, bytes) else json.dumps(state).encode()
            yield (
                f"{self._prefix}/{entity.component}/{self._node}/{entity_id}/config",
                json.dumps(config).encode(),
            )

    def _from_camera(self, camera: CameraSettings) -> Iterator[_Entity]:
        running = self._service.cameras.get(camera.name)
        inside = running.counter.occupancy() if running else {}
        for zone in camera.zones:
            config = _vessels(f"In {zone.name}", state_class="measurement", icon="mdi:anchor")
            state = {"vessels": inside.get(zone.name, 0)}
            yield _Entity("sensor", ("zone", zone.name), config, state, needs_sight=True)

        status, moved_s = (running.status, running.counter.moved_s) if running else (None, None)
        is_failing = status and status.state in (State.BLIND, State.LAGGING)
        health = {
            "problem": "ON" if is_failing or moved_s else "OFF",
            "camera_state": status.state if status else State.CONNECTING,
            "cause": status and status.cause,
            "view_moved": moved_s and iso_time(moved_s),
        }
        config = {
            "name": "Health",
            "device_class": "problem",
            "entity_category": "diagnostic",
            "value_template": "{{ value_json.problem }}",
        }
        yield _Entity("binary_sensor", ("health",), config, health)


def _from_log(camera: CameraSettings, log: _Log, since: str) -> Iterator[_Entity]:
    for line in camera.lines:
        for direction in map(line.direction, (1, -1)):
            # A false alarm lowers a count, which "total_increasing" would take for a new day.
            config = _vessels(
                f"{line.name} {direction} today",
                state_class="total",
                last_reset_value_template="{{ value_json.since }}",
                icon="mdi:ferry",
            )
            state = {"vessels": log.today.get((line.name, direction), 0), "since": since}
            yield _Entity("sensor", ("line", line.name, direction), config, state)
    config = {"name": "Last passage", "content_type": "image/jpeg"}
    yield _Entity("image", ("photo",), config, log.photo)


def _vessels(name: str, **more: str) -> dict[str, str]:
    return {
        "name": name,
        "value_template": "{{ value_json.vessels }}",
        "unit_of_measurement": "vessels",
        **more,
    }


def _id(*names: str) -> str:
    """Discovery allows few signs in an id, and people's names must stay out of its templates."""
    return sha256(json.dumps(names).encode()).hexdigest()[:12]
