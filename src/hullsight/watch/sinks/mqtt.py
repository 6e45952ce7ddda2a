"""Publishes events to an MQTT broker, and on a status topic whether the service is there."""

import json
import logging
import socket
import sys
from contextlib import suppress
from hashlib import sha256
from threading import Event as Signal
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from hullsight.watch.events.event import Event
from hullsight.watch.sinks.retained import Retained, RetainedPublisher
from hullsight.watch.site.secrets import fill_in
from hullsight.watch.site.settings import MqttSettings

log = logging.getLogger(__name__)

KEEP_ALIVE_S, TIMEOUT_S = 15, 3.0


class Mqtt:
    """`owner` tells it from this machine's other clients with the same topic, across restarts."""

    def __init__(
        self, settings: MqttSettings, owner: str = "", retained: Retained | None = None
    ) -> None:
        url = urlsplit(fill_in(settings.url))
        self._topic, self._status_topic = settings.topic, f"{settings.topic}/status"
        self.address = f"mqtt {url.hostname} {url.port} {settings.topic}"
        self._connected, self._fault = Signal(), "the broker does not answer"
        self._unacknowledged: tuple[str, MQTTMessageInfo] | None = None

        # Under the same id, a broker ends the old session at once, and its will cannot come late.
        digest = sha256(f"{socket.gethostname()} {owner!r} {settings.topic}".encode()).hexdigest()
        client = self._client = Client(CallbackAPIVersion.VERSION2, f"hullsight{digest[:14]}")
        if url.username:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        if url.scheme == "mqtts":
            client.tls_set(str(settings.ca_file) if settings.ca_file else None)
        client.will_set(self._status_topic, "offline", qos=1, retain=True)
        client.on_connect = lambda *arguments: self._on_connect(arguments[3])
        # paho passes no cause, but calls this while it handles the error.
        client.on_connect_fail = lambda *_: self._note(f"no connection: {sys.exception()}")
        client.on_disconnect = lambda *_: self._on_disconnect()
        self._retained = retained and RetainedPublisher(retained, client)
        client.reconnect_delay_set(1, 5)
        port = url.port or (8883 if url.scheme == "mqtts" else 1883)
        client.connect_async(str(url.hostname), port, KEEP_ALIVE_S)
        client.loop_start()

    def send(self, event: Event) -> None:
        if not self._connected.wait(TIMEOUT_S):
            raise OSError(self._fault)
        try:
            # The client itself repeats a message after reconnecting, so it is handed over once.
            if not self._unacknowledged or self._unacknowledged[0] != event.id:
                topic, text = f"{self._topic}/events/{event.camera}", json.dumps(event.to_json())
                self._unacknowledged = event.id, self._client.publish(topic, text, qos=1)
            message = self._unacknowledged[1]
            message.wait_for_publish(TIMEOUT_S)
        except RuntimeError as error:
            self._unacknowledged = None
            raise OSError(str(error)) from None
        if not message.is_published():
            raise OSError("the broker does not acknowledge")

    def close(self) -> None:
        if self._retained:
            self._retained.close()
        if self._connected.is_set():
            self._connected.clear()
            with suppress(RuntimeError):  # The connection has just failed: the will says the same.
                self._announce("offline").wait_for_publish(TIMEOUT_S)
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._note(f"the broker refuses: {reason}")
        else:
            self._fault = "the broker does not answer"
            self._announce("online")
            self._connected.set()
            if self._retained:
                self._retained.on_connect()

    def _on_disconnect(self) -> None:
        if self._connected.is_set():
            log.warning("MQTT topic %s: the broker has gone.", self._topic)
        self._connected.clear()

    def _note(self, fault: str) -> None:
        if fault != self._fault:
            log.warning("MQTT topic %s: %s.", self._topic, fault.rstrip("."))
        self._fault = fault

    def _announce(self, status: str) -> MQTTMessageInfo:
        return self._client.publish(self._status_topic, status, qos=1, retain=True)
