"""A subscriber reads the discovery messages as Home Assistant's manual says that it does."""

import json
import re
from contextlib import closing
from datetime import datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import jinja2
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from hullsight.watch import home_assistant
from hullsight.watch.events.event import Event, EventKind, Record
from hullsight.watch.reloading import edit_camera
from tests.support.fed_site import BOAT, fed_camera, fed_site
from tests.support.graphs import picture
from tests.support.rig import LINE, mosquitto, needs, until, write_site

pytestmark = [pytest.mark.slow, needs("mosquitto")]

ZONE = '[[cameras.zones]]\nname = "{{ 1/0 }}"\npoints = [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]\n'
NORTH = fed_camera("Nørth/1", shapes=f'{LINE}directions.right = "in"\n{ZONE}')
ANY = {"name", "unique_id", "device", "availability", "availability_mode", "icon"}
ANY |= {"entity_category", "json_attributes_topic"}
STATE = {"state_topic", "value_template", "device_class"}
KEYS = {
    "sensor": ANY | STATE | {"state_class", "unit_of_measurement", "last_reset_value_template"},
    "binary_sensor": ANY | STATE,
    "image": ANY | {"image_topic", "content_type"},
}


class Home:
    def __init__(self, broker):
        self.held, self.deleted = {}, []
        self.client = client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_message = lambda _client, _data, message: self._take(message)
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def _take(self, message):
        self.held[message.topic] = message.payload
        if not message.payload and message.topic.endswith("/config"):
            self.deleted.append(message.topic)

    def entities(self):
        held, found = dict(self.held), {}
        for topic, payload in held.items():
            if payload and topic.startswith("homeassistant/"):
                form = r"homeassistant/(\w+)/[\w-]+/[\w-]+/config"
                component, config = re.fullmatch(form, topic, re.ASCII)[1], json.loads(payload)
                assert config.keys() <= KEYS[component] and config["device"]["identifiers"]
                assert "last_reset_value_template" not in config or config["state_class"] == "total"
                found[config["device"]["name"], config["name"]] = config
        assert len({config["unique_id"] for config in found.values()}) == len(found)
        return found

    def state(self, name, template="value_template"):
        if not (config := self.entities().get(("Nørth/1", name))):
            return None
        if any(self.held.get(it["topic"]) != b"online" for it in config["availability"]):
            return "unavailable"
        payload = self.held.get(config.get("state_topic") or config["image_topic"])
        if not payload or "image_topic" in config:
            return payload
        return jinja2.Template(config[template]).render(value_json=json.loads(payload))


@pytest.fixture
def broker(tmp_path):
    with closing(mosquitto(tmp_path)) as broker:
        yield broker


@pytest.fixture
def home(broker):
    with closing(Home(broker)) as home:
        yield home


def site(folder, broker, cameras):
    sink = f'mqtt = [{{ url = "mqtt://127.0.0.1:{broker.port}", home_assistant = true }}]\n'
    return write_site(folder, f'time_zone = "Pacific/Auckland"\n{sink}{cameras}')


def test_counts_zones_the_photo_and_health_follow_the_camera(tmp_path, monkeypatch, broker, home):
    with fed_site(site(tmp_path, broker, NORTH), monkeypatch) as fed:
        until(lambda: home.state("In {{ 1/0 }}") == "unavailable")
        until(lambda: home.state("mouth in today") == "0")
        fed.show("Nørth/1", BOAT)
        until(lambda: home.state("mouth in today") == home.state("In {{ 1/0 }}") == "1")
        assert until(lambda: home.state("Last passage")).startswith(b"\xff\xd8")
        assert (home.state("mouth left today"), home.state("Health")) == ("0", "OFF")
        fed.show("Nørth/1", [picture()] * 60)
        until(lambda: home.state("Health") == "ON")
        until(lambda: home.state("In {{ 1/0 }}") == "unavailable")
        assert home.state("mouth in today") == "1"
    until(lambda: home.state("Health") == "unavailable")


def test_today_begins_at_the_sites_midnight(tmp_path, monkeypatch, broker, home):
    midnight = datetime(2026, 5, 2, tzinfo=ZoneInfo("Pacific/Auckland"))
    now_s = midnight.timestamp() - 1
    monkeypatch.setattr(home_assistant, "time", SimpleNamespace(time=lambda: now_s))
    with fed_site(site(tmp_path, broker, NORTH), monkeypatch) as fed:
        fields = {"camera": "Nørth/1", "place": "mouth", "direction": "in", "label": "tug"}
        times_s = [(midnight + timedelta(hours=it)).timestamp() for it in (-25, -23, -1, 1)]
        fed.service.store.add(
            Record(Event(kind=EventKind.CROSSED, time_s=it, **fields)) for it in times_s
        )
        until(lambda: home.state("mouth in today") == "2")
        now_s += 2 * 3600
        until(lambda: home.state("mouth in today") == "1")
        reset = home.state("mouth in today", "last_reset_value_template")
        assert reset == "2026-05-02T00:00:00+12:00"


def test_entities_go_with_their_line_or_camera_and_no_others(tmp_path, monkeypatch, broker, home):
    with fed_site(site(tmp_path, broker, NORTH + fed_camera("south")), monkeypatch) as fed:
        until(lambda: len(home.entities()) == 9)
        edit_camera(fed.service, "south", {"lines": None})
        until(lambda: len(home.entities()) == 7)
    before = home.entities()
    home.deleted.clear()
    other = "homeassistant/sensor/other/lamp/config"
    lamp = {"name": "Lamp", "unique_id": "lamp", "device": {"name": "Hall", "identifiers": ["h"]}}
    home.client.publish(other, json.dumps(lamp), qos=1, retain=True).wait_for_publish()
    with fed_site(site(tmp_path, broker, NORTH), monkeypatch):
        until(lambda: len(home.deleted) >= 2)
    with closing(Home(broker)) as later:
        until(lambda: len(later.entities()) == 6)
        assert len(home.deleted) == 2
        assert later.entities() == {
            ("Hall", "Lamp"): lamp,
            **{key: config for key, config in before.items() if key[0] != "south"},
        }


def test_a_broker_that_has_forgotten_all_is_told_again(tmp_path, monkeypatch, broker, home):
    with fed_site(site(tmp_path, broker, NORTH), monkeypatch):
        until(lambda: home.state("Health"))
        broker.close()
        (tmp_path / "mosquitto.db").unlink()
        home.held.clear()
        broker.start()
        until(lambda: home.state("mouth in today") == "0")
