"""Keeps a broker's retained messages, under some topics, equal to a set that changes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Event as Signal

from paho.mqtt.client import Client, MQTTMessage

from hullsight.core.threads import Worker

LOOK_EVERY_S = 0.5


@dataclass(frozen=True)
class Retained:
    filters: Sequence[str]
    """What the broker holds under these, and is not among `messages`, is deleted."""
    messages: Callable[[], Mapping[str, bytes]]
    """By topic, in the order in which to publish them."""


class RetainedPublisher:
    """The broker itself says what an earlier run left, so nothing need be remembered for it."""

    def __init__(self, retained: Retained, client: Client) -> None:
        self._retained, self._client = retained, client
        self._held: dict[str, bytes] = {}
        self._found: SimpleQueue[str] = SimpleQueue()
        self._reconnected, self._closed = Signal(), Signal()
        client.on_message = lambda _client, _data, message: self._note(message)
        self._thread = Worker(self._run, "retained messages", self._closed)
        self._thread.start()

    def on_connect(self) -> None:
        """A broker that was restarted may have lost them all."""
        self._reconnected.set()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _note(self, message: MQTTMessage) -> None:
        if message.retain:  # Our own messages come back too, but without this flag.
            self._found.put(message.topic)

    def _run(self) -> None:
        while not self._closed.wait(LOOK_EVERY_S):
            if not self._client.is_connected():
                continue
            if self._reconnected.is_set():
                self._reconnected.clear()
                self._held = {}
                self._client.subscribe([(each, 1) for each in self._retained.filters])
            self._publish(self._retained.messages())

    def _publish(self, wanted: Mapping[str, bytes]) -> None:
        while not self._found.empty():
            self._held.setdefault(self._found.get(), b"")
        for topic in self._held.keys() - wanted.keys():
            self._client.publish(topic, b"", qos=1, retain=True)
        for topic, payload in wanted.items():
            if self._held.get(topic) != payload:
                self._client.publish(topic, payload, qos=1, retain=True)
        self._held = dict(wanted)
