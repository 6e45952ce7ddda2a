import httpx
import pytest

from hullsight.core.errors import InputError
from hullsight.watch.site.settings import ConsoleSettings
from hullsight.web.guard import Access
from tests.support.console import CAMERA, TOKEN, running_console
from tests.support.rig import LINE

READ_TOKEN = "fedcba9876543210-reader"
READER, KEEPER = ({"Authorization": f"Bearer {token}"} for token in (READ_TOKEN, TOKEN))
TOKENS = ', token_env = "CONSOLE_TOKEN", read_token_env = "READ_TOKEN"'


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONSOLE_TOKEN", TOKEN)
        patch.setenv("READ_TOKEN", READ_TOKEN)
        with running_console(tmp_path_factory.mktemp("site"), LINE, TOKENS) as console:
            yield console


def test_a_reader_is_refused_on_every_route_that_could_change_something(console):
    paths = console.client.get("/openapi.json", headers=READER).json()["paths"]
    routes = {(method, path) for path, methods in paths.items() for method in methods}
    harmless = {("post", "/session"), ("delete", "/session"), ("post", "/detect")}
    changing = {route for route in routes - harmless if route[0] != "get"}
    assert {("patch", "/passages/{id}"), ("post", "/site/cameras")} < changing
    for method, path in [*changing, ("post", "/not-yet-written")]:
        answer = console.client.request(method, path, headers=READER)
        assert (answer.status_code, answer.json()["detail"]) == (403, "This token may only read.")
    for path in ("/", "/passages", "/metrics", f"{CAMERA}/view", "/site/cameras"):
        assert console.client.get(path, headers=READER).status_code == 200


def test_a_cookie_can_do_what_its_token_can_and_the_last_sign_in_counts(console):
    with httpx.Client(base_url=console.url, trust_env=False) as browser:
        setup = browser.get(f"{CAMERA}/setup", headers=READER).json()
        for token, may_change, status in [(KEEPER, True, 204), (READER, False, 403)] * 2:
            browser.post("/session", headers=token).raise_for_status()
            assert browser.get("/about").json()["may_change"] is may_change
            assert browser.put(f"{CAMERA}/setup", json=setup).status_code == status
        browser.delete("/session").raise_for_status()
        assert browser.get("/about").status_code == 401


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"read_token_env": "ONE"}, "could change things too"),
        ({"read_token_env": "ONE", "token_env": "ONE"}, "could change things too"),
        ({"read_token_env": "UNSET_TOKEN", "token_env": "ONE"}, "variable UNSET_TOKEN"),
    ],
)
def test_a_read_token_that_would_guard_nothing_is_refused(monkeypatch, keys, message):
    monkeypatch.setenv("ONE", TOKEN)
    with pytest.raises(InputError, match=message):
        Access.of(ConsoleSettings(**keys))
