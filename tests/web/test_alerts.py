"""Alerts and rules, over the API and in the page."""

import pytest
from playwright.sync_api import expect

from hullsight.watch.events.event import AisStatus, Event, EventKind, Identity, Record
from hullsight.watch.reloading import reload_site
from hullsight.watch.site.load import load_site
from tests.support.console import CAMERA, START_S, chromium, running_console
from tests.support.rig import LINE, needs, stored

pytestmark = pytest.mark.slow
MARKUP = '<img src=x onerror="alert(1)">'
ZONE = '[[cameras.zones]]\nname = "berth"\npoints = [[0, 0.6], [0.4, 0.6], [0.4, 1], [0, 1]]\n'
RULE = """
# The harbour master's wish.
[[rules]]
name = "Inbound"
cameras = ["north/1"]
line = "mouth"
direction = "right"  # Towards the town.
"""
LINGERING = {"name": "Lingering", "cameras": ["north/1"], "zone": "berth", "in_zone_s": 6}


@pytest.fixture
def console(tmp_path):
    with running_console(tmp_path, LINE + ZONE + RULE) as console:
        yield console


def listed(console, **query):
    return console.client.get("/alerts", params=query).raise_for_status().json()


def test_a_saved_rule_is_in_the_file_and_fires_and_its_alert_is_acknowledged(console):
    client, path = console.client, console.service.site_path
    before = client.get("/rules")
    rules, version = {"rules": [*before.json()["rules"], LINGERING]}, before.headers["ETag"]
    client.put("/rules", json=rules, headers={"If-Match": version}).raise_for_status()
    assert client.put("/rules", json=rules, headers={"If-Match": version}).status_code == 412
    assert RULE in path.read_text()
    assert "in_zone_s = 6\n" in path.read_text()

    console.play()
    alerts = listed(console)["alerts"]
    assert [(it["rule"], it["label"]) for it in alerts] == [
        ("Lingering", "green"),
        ("Inbound", "red"),
    ]
    assert listed(console, after=listed(console, limit=1)["next"])["alerts"] == alerts[1:]
    assert listed(console, rule="Inbound")["alerts"] == alerts[1:]
    client.patch("/alerts", json={"ids": [alerts[0]["id"]]}).raise_for_status()
    assert listed(console, open=True)["alerts"] == alerts[1:]
    assert listed(console)["alerts"][0]["acknowledged_time"]
    assert client.get("/alerts/open").json() == {"open": 1}
    client.patch("/alerts", json={"ids": [alerts[0]["id"]], "acknowledged": False})
    assert listed(console)["alerts"] == alerts
    assert client.patch("/alerts", json={"ids": [console.play()[0].id]}).status_code == 404


def test_a_recount_raises_the_alerts_again_and_a_second_run_does_not(tmp_path, cli):
    rule = '[[rules]]\nname = "Lingering"\ncameras = "north/1"\nzone = "berth"\nin_zone_s = 6\n'
    with running_console(tmp_path, ZONE + rule) as console:
        console.play()
    path = console.service.site_path
    for keys in ("", "moored_after_s = 60\n"):
        path.write_text(path.read_text().replace("source =", f"{keys}source ="))
        assert cli("watch", path).status == 0
        assert [it.label for it in stored(tmp_path)[1] if it.kind == "alert"] == ["green"]


def test_rules_that_are_typed_apply_on_a_reload_and_are_not_overwritten_before(console):
    path = console.service.site_path
    path.write_text(path.read_text().replace('"right"', '"left"'))
    assert "SIGHUP" in console.client.put("/rules", json={"rules": []}).json()["detail"]
    assert reload_site(console.service).applied == ["rules"]
    assert console.play()
    assert listed(console)["alerts"] == []


def test_a_rule_may_name_a_type_that_people_have_taught(console):
    [passage] = console.play()
    console.client.patch(f"/passages/{passage.id}", json={"label": "tug"}).raise_for_status()
    assert console.client.get("/rules").json()["cameras"][0]["types"] == [
        "red",
        "green",
        "blue",
        "tug",
    ]
    console.client.put(
        "/rules", json={"rules": [LINGERING | {"types": ["Tug"]}]}
    ).raise_for_status()


def test_a_rule_whose_type_lacks_examples_is_told_of_and_blocks_no_other_change(console):
    client, [passage] = console.client, console.play()
    client.patch(f"/passages/{passage.id}", json={"label": "tug"})
    client.put("/rules", json={"rules": [LINGERING | {"types": ["Tug", "red"]}]})
    [problem] = [it for it in client.get("/cameras").json()["problems"] if "rule" in it]
    assert "cannot fire for 'Tug'" in problem
    client.delete("/examples", params={"label": "tug"}).raise_for_status()
    client.patch(f"/site{CAMERA}", json={"conf": 0.4}).raise_for_status()


def test_no_change_leaves_a_rule_that_cannot_fire(console):
    client, path = console.client, console.service.site_path
    text, setup = path.read_text(), client.get(f"{CAMERA}/setup").json()
    for answer, cause in (
        (client.put("/rules", json={"rules": [LINGERING | {"speed_above_kn": 5}]}), "calibration"),
        (client.put("/rules", json={"rules": [LINGERING | {"types": ["tug"]}]}), "type 'tug'"),
        (client.put(f"{CAMERA}/setup", json=setup | {"lines": []}), "'Inbound' can never fire"),
        (client.delete(f"/site{CAMERA}"), "'Inbound' can never fire"),
    ):
        assert (answer.status_code, cause in answer.json()["detail"]) == (422, True), answer.text
    assert path.read_text() == text


def test_a_rule_follows_its_line_and_its_zone_when_they_are_renamed(console):
    client, path = console.client, console.service.site_path
    client.put("/rules", json={"rules": [*client.get("/rules").json()["rules"], LINGERING]})
    setup = client.get(f"{CAMERA}/setup").json()
    setup["lines"][0] |= {"name": "gate", "directions": {"left": "out", "right": "in"}}
    setup["zones"][0]["name"] = "quay"
    client.put(f"{CAMERA}/setup", json=setup).raise_for_status()
    assert [(it.place, it.direction) for it in load_site(path).rules] == [
        ("gate", "in"),
        ("quay", None),
    ]
    console.play()
    assert [it["place"] for it in listed(console)["alerts"]] == ["quay", "gate"]


@needs("chromium")
def test_the_page_edits_rules_and_shows_and_acknowledges_alerts(console):
    expect.set_options(timeout=20_000)
    with chromium() as browser:
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{console.url}/#/alerts")

        def press(name):
            page.get_by_role("button", name=name, exact=True).last.click()

        press("Add a rule")
        page.get_by_label("Name").fill(MARKUP)
        page.get_by_label("In the zone for").fill("0.1")
        page.get_by_label("green").check()
        page.get_by_label("Faster than").fill("5")
        press("Save")
        expect(page.get_by_role("alert")).to_contain_text("needs a calibration")
        page.get_by_label("Faster than").fill("")
        press("Save")
        expect(page.locator(".rules li").last).to_contain_text(
            f"{MARKUP}ChangeGreen, in berth, for 6 s"
        )
        press("Change Inbound")
        press("Save")
        expect(page.locator("dialog")).to_have_count(0)
        assert RULE in console.service.site_path.read_text()

        console.play()
        known = Identity(AisStatus.MATCHED, 257_000_001, MARKUP, speed_kn=9.1, speed_error_kn=0.8)
        speeding = Event(
            kind=EventKind.ALERT, time_s=START_S, camera="north/1", rule="Speeding", label="red",
            detail="in basin, faster than 5 kn", identity=known,
        )  # fmt: skip
        console.service.store.add([Record(speeding)])
        rows = page.locator(".log tbody tr")
        expect(rows).to_have_count(3)
        expect(rows.last).to_contain_text(f"9.1 ± 0.8 kn {MARKUP}")
        rows.nth(1).get_by_role("button", name="Open the alert").click()
        page.wait_for_function("() => document.querySelector('dialog video')?.readyState >= 2")
        press("Acknowledge")
        expect(rows.nth(1)).to_contain_text("Acknowledged")
        press("Acknowledge these 2")
        page.get_by_label("Show").select_option("true")
        expect(page.get_by_text("No alerts match")).to_be_visible()

        press("Change Inbound")
        press("Remove")
        expect(page.locator(".rules li")).to_have_count(1)
    assert [rule.name for rule in console.service.site.rules] == [MARKUP]
    assert not faults


@needs("chromium")
def test_the_page_keeps_a_rules_type_that_has_lost_its_examples(console):
    client, [passage] = console.client, console.play()
    client.patch(f"/passages/{passage.id}", json={"label": "tug"})
    client.put("/rules", json={"rules": [LINGERING | {"types": ["tug"]}]})
    client.delete("/examples", params={"label": "tug"}).raise_for_status()
    with chromium() as browser:
        (page := browser.new_page()).goto(f"{console.url}/#/alerts")
        page.get_by_role("button", name="Change Lingering").click()
        page.get_by_label("In the zone for").fill("2")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("dialog")).to_have_count(0, timeout=20_000)
    assert [(it.types, it.in_zone_s) for it in console.service.site.rules] == [(("tug",), 120)]
