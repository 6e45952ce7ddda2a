import logging
import socket
from contextlib import closing
from email.header import decode_header, make_header
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from zoneinfo import ZoneInfo

import lxml.html
import pytest

from hullsight.core.errors import InputError
from hullsight.watch.events.event import AisStatus, Event, EventKind, Identity, Record
from hullsight.watch.sinks.notification import Notification
from hullsight.watch.sinks.worker import SinkWorker
from hullsight.watch.site.rules import NotificationSettings
from hullsight.watch.store.alerts import AlertQuery, acknowledge, find_alerts
from hullsight.watch.store.query import EventQuery
from hullsight.watch.store.search import find_other_events
from hullsight.watch.store.store import Store
from tests.support.mail import MailServer
from tests.support.rig import free_port, until

MARKUP, PHOTO = '<A HREF="X">&AMP; *SEA*', b"\xff\xd8 a photo"


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "passages.db", ZoneInfo("Europe/Oslo"))) as store:
        yield store


@pytest.fixture
def server():
    with closing(MailServer()) as server:
        yield server


@pytest.fixture
def notification(store, monkeypatch):
    def make(url, rules=()):
        monkeypatch.setenv("ALERTS_TO", url)
        return Notification(NotificationSettings(url_env="ALERTS_TO", rules=rules), store)

    return make


def add(store, rule="Fart <b>på</b> havna", kind=EventKind.ALERT):
    known = Identity(AisStatus.MATCHED, 257_000_001, MARKUP, speed_kn=9.14, speed_error_kn=0.8)
    event = Event(
        kind=kind, time_s=1_777_622_400, camera="north", rule=rule, label="tug", identity=known,
        detail="in basin, faster than 5 kn",
    )  # fmt: skip
    store.add([Record(event, PHOTO)])
    return event


def test_a_mail_has_the_facts_and_the_photo_and_a_name_stays_text(store, server, notification):
    notification(server.url).send(add(store))
    [mail] = server.mails
    text = mail.get_body(["plain"]).get_content()
    assert mail["Subject"] == "Fart <b>på</b> havna (north)"
    assert not mail.get_body(["html"])
    for fact in (f"Name: {MARKUP}", "2026-05-01 10:00:00 CEST", "9.1 ± 0.8 kn", "MMSI: 257000001"):
        assert fact in text
    assert [it.get_content() for it in mail.iter_attachments()] == [PHOTO]


def test_a_name_stays_text_in_a_mail_that_is_asked_for_as_html(store, server, notification):
    notification(f"{server.url}&format=html").send(add(store))
    page = lxml.html.fromstring(server.mails[0].get_body(["html"]).get_content())
    assert MARKUP in page.text_content().replace("\xa0", " ")
    assert not page.xpath("//a | //b | //img")


def test_ntfy_gets_the_photo_and_nothing_else_is_contacted_or_linked(
    store, notification, monkeypatch
):
    requests, called, connect = [], set(), socket.socket.connect

    class Ntfy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            requests.append((str(make_header(decode_header(str(self.headers)))), body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

    def noted(self, address):
        called.add(address[:2])
        assert address[0] == "127.0.0.1"
        connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", noted)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Ntfy) as ntfy:
        Thread(target=ntfy.serve_forever, daemon=True).start()
        sink = notification(f"ntfy://127.0.0.1:{ntfy.server_port}/harbour?mode=private")
        assert not called
        sink.send(add(store))
        ntfy.shutdown()
    [(head, body)] = requests
    assert (called, body) == ({("127.0.0.1", ntfy.server_port)}, PHOTO)
    assert "faster" in head
    assert "github" not in head


def test_alerts_wait_for_the_server_and_for_the_next_run_and_come_once(store, server, notification):
    server.refusal = "451 Try again later"
    with closing(
        SinkWorker("notifications[1]", notification(server.url, ["a", "b"]), store)
    ) as worker:
        add(store, "a"), add(store, None, EventKind.ENTERED), add(store, "other"), add(store, "b")
        add(store, "a", EventKind.MOORED)
        assert until(lambda: worker.status.fault)
        assert worker.status.backlog == 2
    server.refusal = None
    for _ in range(2):
        SinkWorker("notifications[1]", notification(server.url, ["a", "b"]), store).close()
    assert [mail["Subject"] for mail in server.mails] == ["a (north)", "b (north)"]


@pytest.mark.parametrize(
    "url",
    [
        "ntfy://127.0.0.1:PORT/s3cret?mode=private",
        "mailto://me:s3cret@127.0.0.1:PORT?from=a@example.org",
    ],
)
def test_a_fault_shows_no_secret(store, notification, caplog, monkeypatch, url):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(OSError, match="out of reach") as fault:
        notification(url.replace("PORT", str(free_port()))).send(add(store))
    assert "s3cret" not in caplog.text + str(fault.value)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("", "needs the environment variable ALERTS_TO"),
        ("s3cret", "does not hold an address"),
        ("telegramm://s3cret/1", "does not hold an address"),
        (
            "mailto://me:s3cret@127.0.0.1?from=c@example.org&to=a@example.org,b@example.org",
            "several",
        ),
    ],
)
def test_an_unusable_address_is_refused_by_its_variable(notification, caplog, url, cause):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(InputError, match=cause) as fault:
        notification(url)
    assert "s3cret" not in caplog.text + str(fault.value)


def recount(store, server, notification, *seconds, mmsi=None):
    """Withdraw all, raise alerts at these times, and give how many mails there have been."""
    with closing(SinkWorker("notifications[1]", notification(server.url), store)):
        store.withdraw("north", [(0, 10_000)])
        fields = {"camera": "north", "rule": "fast", "identity": Identity(mmsi=mmsi)}
        store.add(Record(Event(kind=EventKind.ALERT, time_s=it, **fields)) for it in seconds)
    return len(server.mails)


def test_recounts_tell_people_only_of_what_is_new_and_keep_what_they_acknowledged(
    store, server, notification
):
    parts = store, server, notification
    assert recount(*parts, 100, 5000) == 2
    acknowledge(store, [it.id for it, _ in find_alerts(store, AlertQuery()) if it.time_s == 100])
    assert recount(*parts, 103, 130) == 3, "a second vessel, close behind the first"
    assert recount(*parts, 100, 130, 5000) == 3
    assert [it.time_s for it, _ in find_alerts(store, AlertQuery(open=True))] == [5000, 130]
    assert recount(*parts, 5000, mmsi=257_000_001) == 3
    assert recount(*parts, 5000, mmsi=257_000_002) == 4
    taken_back = [it for it in find_other_events(store, EventQuery()) if it.false_alarm]
    assert {(it.kind, it.rule, it.detail) for it in taken_back} == {
        ("revised", "fast", "counted again")
    }
    assert len(taken_back) == 2 + 2 + 3 + 1


def test_an_alert_that_still_waited_at_a_recount_is_sent(store, server, notification):
    server.refusal = "451 Try again later"
    assert recount(store, server, notification, 100) == 0
    store.withdraw("north", [(0, 10_000)])
    server.refusal = None
    assert recount(store, server, notification, 100) == 1
