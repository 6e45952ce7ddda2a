"""Alerts from the service as a process, with real servers for video, MQTT and mail."""

import socket
import time
from contextlib import ExitStack, closing, suppress
from io import BytesIO

import av
import httpx
import numpy as np
import pytest

from tests.support.ais_scenes import KNOT_M_S, SIZE, Ship, View, sentences
from tests.support.graphs import picture
from tests.support.harbours import dim_harbour
from tests.support.mail import MailServer
from tests.support.rig import (
    BoatCamera,
    Subscriber,
    Watch,
    camera_table,
    free_port,
    mediamtx,
    mosquitto,
    needs,
    stored,
    until,
    write_site,
)

pytestmark = [pytest.mark.slow, needs("mediamtx", "mosquitto", "ffmpeg")]

VIEW, PICTURE = View(height_m=30, tilt_deg=-20), (320, 180)
SPEEDER = Ship(211_000_001, 60 - 42j, 10j * KNOT_M_S, 10)
LAWFUL = Ship(211_000_002, 60 - 36j, 4j * KNOT_M_S, 10)
LINGERER = Ship(211_000_003, 130 - 30j, 0, 20)
SILENT = Ship(0, 85 + 35j, -2j * KNOT_M_S, 12, report_s=None)
ZONES = """
detections_per_second = 4
calibration = {{ {pose} }}
zones = [
    {{ name = "basin", points = [[0.1, 0.1], [0.9, 0.1], [0.9, 1], [0.1, 1]] }},
    {{ name = "berth", points = [[0.1, 0.1], [0.5, 0.1], [0.5, 0.4], [0.1, 0.4]] }},
]
"""
RULES = """
[[rules]]
name = "Speeding"
cameras = ["north"]
zone = "basin"
speed_above_kn = 5

[[rules]]
name = "Lingering"
cameras = ["north"]
zone = "berth"
in_zone_s = 10

[[rules]]
name = "No AIS"
cameras = ["north"]
zone = "basin"
no_ais = true
ais_wait_s = 10

[[notifications]]
url_env = "HARBOUR_MASTER"
"""


class Waterway(BoatCamera):
    """Films the ships that were launched, each in a colour, and sends their AIS reports."""

    def __init__(self, server, name, ais_port):
        self._ais_address, self._ships = ("127.0.0.1", ais_port), {}
        super().__init__(server, name, PICTURE)

    def launch(self, **ships):
        self._ships = self._ships | {colour: (it, time.time()) for colour, it in ships.items()}

    def _film(self, width, height):
        start_s, radio = time.time(), socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError), self.process.stdin as pipe, radio:
            for number in range(10**6):
                due_s = start_s + number / self.FPS
                time.sleep(max(due_s - time.time(), 0))
                ships = {key: (it, due_s - at_s) for key, (it, at_s) in self._ships.items()}
                boxes = {
                    colour: [round(edge * width / SIZE[0]) for edge in box]
                    for colour, (ship, age_s) in ships.items()
                    if (box := ship.box(VIEW, age_s))
                }
                pixels = np.maximum(dim_harbour(width, height), picture(width, height, **boxes))
                pipe.write(pixels.tobytes())
                if number % self.FPS == 0:
                    radio.sendto("\n".join(reports(ships.values())).encode(), self._ais_address)


def reports(ships):
    yield from sentences(type=4, mmsi=2110001)
    for ship, age_s in ships:
        if ship.report_s:
            lat, lon = VIEW.coordinates(ship.state(age_s)[0])
            course, speed = VIEW.bearing_deg + 90, abs(ship.velocity) / KNOT_M_S
            motion = {"lat": lat, "lon": lon, "speed": speed, "course": course, "heading": course}
            yield from sentences(type=1, mmsi=ship.mmsi, **motion)
            half = round(ship.length_m / 2)
            yield from sentences(type=5, mmsi=ship.mmsi, to_bow=half, to_stern=half)


@pytest.fixture
def started():
    with ExitStack() as stack:
        yield lambda part: stack.enter_context(closing(part))


def alerts_in(folder):
    return [event for event in stored(folder)[1] if event.kind == "alert"]


def test_three_offenders_give_one_alert_each_with_a_clip_across_a_kill(
    tmp_path, started, monkeypatch
):
    video, broker, mail = (
        started(mediamtx(tmp_path)),
        started(mosquitto(tmp_path)),
        started(MailServer()),
    )
    ais_port, port, subscriber = free_port(), free_port(), started(Subscriber(broker))
    water = started(Waterway(video, "north", ais_port))
    pose = ", ".join(f"{key} = {value}" for key, value in vars(VIEW).items())
    path = write_site(
        tmp_path,
        f'console.port = {port}\nais = {{ source = "udp://127.0.0.1:{ais_port}", silence_s = 6 }}\n'
        f'[[mqtt]]\nurl = "mqtt://127.0.0.1:{broker.port}"\n'
        + camera_table(video, "north", ZONES.format(pose=pose))
        + RULES,
    )
    path.write_text(path.read_text().replace("console.enabled = false\n", ""))
    monkeypatch.setenv("HARBOUR_MASTER", mail.url)
    watch = started(Watch(path))
    client = started(httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30))

    def is_watching():
        with suppress(httpx.TransportError):
            return client.get("/cameras").json()["cameras"][0]["frame_time"]

    until(is_watching)
    water.launch(red=SPEEDER, green=LINGERER, blue=SILENT)
    until(lambda: len(mail.mails) >= 3)
    # Delivery is at least once: a kill before the server's answer is noted would repeat a mail.
    until(lambda: 'backlog{sink="notifications[1]"} 0' in client.get("/metrics").text)
    watch.close(9)
    watch.start()
    until(is_watching)
    water.launch(red=LAWFUL)
    # By its passage, the two that are still there have met their rules all over again.
    until(lambda: any(it.identity.mmsi == LAWFUL.mmsi for it in stored(tmp_path)[0]))
    until(lambda: any(it.label == "blue" for it in stored(tmp_path)[0]))

    alerts = alerts_in(tmp_path)
    expected = [("Lingering", "green"), ("No AIS", "blue"), ("Speeding", "red")]
    assert sorted((it.rule, it.label) for it in alerts) == expected, watch.log
    [speed] = (it.identity.speed_kn for it in alerts if it.rule == "Speeding")
    assert speed == pytest.approx(10, abs=1.5)
    for alert in alerts:
        with av.open(
            BytesIO(client.get(f"/clips/{alert.id}/video").raise_for_status().content)
        ) as clip:
            frames = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
        channel = ("red", "green", "blue").index(alert.label)
        assert sum(frame[..., channel].max() > 150 for frame in frames) >= 3 * water.FPS
    assert watch.close() == 0
    assert sorted(it["Subject"] for it in mail.mails) == [f"{rule} (north)" for rule, _ in expected]
    assert all(next(it.iter_attachments()).get_content()[:2] == b"\xff\xd8" for it in mail.mails)
    published = {(it["id"], it["rule"]) for it in subscriber.events if it["kind"] == "alert"}
    assert published == {(it.id, it.rule) for it in alerts}


def test_a_blind_camera_alerts_once_for_each_outage_across_a_kill(tmp_path, started):
    video = started(mediamtx(tmp_path))
    rule = '[[rules]]\nname = "Blind"\ncameras = "north"\nblind_for_s = 3\ncool_down_s = 0\n'
    watch = started(Watch(write_site(tmp_path, camera_table(video, "north", "") + rule)))
    [first] = until(lambda: alerts_in(tmp_path))
    assert (first.rule, first.detail.partition(":")[0]) == ("Blind", "blind for more than 3 s")
    watch.close(9)
    watch.start()
    time.sleep(9)
    assert len(alerts_in(tmp_path)) == 1
    with closing(BoatCamera(video, "north")):
        until(lambda: "camera back" in watch.log)
        time.sleep(2)
    until(lambda: len(alerts_in(tmp_path)) == 2)
