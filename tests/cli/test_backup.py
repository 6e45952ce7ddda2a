import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path
from threading import Event as Signal
from threading import Thread
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import pytest

from hullsight.watch.events.event import Event, EventKind, Record
from hullsight.watch.retraining.record import ModelChoice, Stage, Training
from hullsight.watch.site.load import load_site
from hullsight.watch.store.database import sole_service
from hullsight.watch.store.store import Store

ROOT = Path(__file__).parents[2]
CAMERA = '[[cameras]]\nname = "mole"  # By the light.\nsource = "rtsp://127.0.0.1/"\n'
CERTIFICATE = "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----\n"


def passage(number):
    fields = {"camera": "mole", "place": "mouth", "direction": "in", "label": "tug"}
    return Record(Event(kind=EventKind.CROSSED, time_s=number, **fields), b"jpeg %d" % number)


def opened(path):
    return closing(Store(Path(path), ZoneInfo("UTC")))


def dump(path):
    with closing(sqlite3.connect(path)) as store:
        return [*sorted(store.iterdump()), *store.execute("PRAGMA user_version")]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def repack(changes):
    with ZipFile("port.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | changes
    with ZipFile("port.zip", "w") as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("port/port.toml", CAMERA)
    with opened("port/passages.db") as store:
        store.add(map(passage, range(3)))


@pytest.fixture
def round_trip(cli):
    def run():
        for command in (["backup", "port/port.toml", "port.zip"], ["restore", "port.zip", "new"]):
            outcome = cli(*command)
            assert outcome.status == 0, outcome.err
        return outcome

    return run


def test_the_example_site_comes_back_as_typed_and_names_its_variables(round_trip):
    shutil.copy(ROOT / "examples/site.toml", "port/port.toml")
    assert "environment: NORTH_MOLE_PASSWORD." in round_trip().err
    assert Path("new/site.toml").read_bytes() == Path("port/port.toml").read_bytes()
    assert dump("new/passages.db") == dump("port/passages.db")


def test_a_released_store_keeps_its_schema(round_trip):
    shutil.copy(ROOT / "tests/watch/released/passages.db", "port/passages.db")
    round_trip()
    assert dump("new/passages.db") == dump("port/passages.db")


def test_files_from_anywhere_come_back_inside_the_folder(round_trip, tmp_path):
    shutil.move("port/passages.db", "log.db")
    for name in ("best.onnx", "best.safetensors", "last.safetensors"):
        write(f"runs/quay/{name}", name)
    key = "-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----\n"
    write("a/ca.pem", key + CERTIFICATE)
    write("b/ca.pem", "second")
    sink = "{url = 'mqtts://127.0.0.1', ca_file = '../b/ca.pem'}"
    top = f"'store' = '{tmp_path}/log.db'\nmodel = '''../runs/quay'''\nmqtt = [{sink}, {sink}]\n"
    write("port/port.toml", f'{top}{CAMERA}ca_file = "../a/ca.pem"\n')
    round_trip()
    site = load_site(Path("new/site.toml"))
    assert site.store == tmp_path / "new/log.db" and dump(site.store) == dump("log.db")
    assert site.model == tmp_path / "new/models/quay"
    assert {it.read_text() for it in site.model.iterdir()} == {"best.onnx", "best.safetensors"}
    certificates = [each.ca_file for each in (*site.cameras, *site.mqtt)]
    assert [each.read_text() for each in certificates] == [CERTIFICATE, "second", "second"]
    assert {each.parent for each in certificates} == {tmp_path / "new/certificates"}


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("rtsp://me:hunter2@127.0.0.1:554/a", "rtsp://me:*@127.0.0.1:554/a"),
        ("rtsp://me:p@s/s#?hunter2@127.0.0.1/a", "rtsp://me:*@127.0.0.1/a"),
        ("rtsp://me:key=hunter2@127.0.0.1/a", "rtsp://me:*@127.0.0.1/a"),
        ("http://127.0.0.1:80/?u=a@b&pwd=hunter2&n=1", "http://127.0.0.1:80/?u=a@b&pwd=*&n=1"),
        ("rtsp://127.0.0.1/password=hunter2_channel=1", "rtsp://127.0.0.1/password=*_channel=1"),
    ],
)
def test_a_typed_password_becomes_a_variable(round_trip, typed, kept):
    write("port/port.toml", CAMERA.replace("rtsp://127.0.0.1/", typed))
    assert "SITE_SECRET_1" in round_trip().err
    assert b"hunter2" not in Path("port.zip").read_bytes()
    [camera] = load_site(Path("new/site.toml")).cameras
    assert camera.source == kept.replace("*", "${SITE_SECRET_1}")


def test_comments_and_webhooks_give_no_secret_away(round_trip):
    comments = '# source = "rtsp://me:hunter2@127.0.0.1/"\n# The password is hunter2\n# Passages.\n'
    hook = "url = 'https://127.0.0.1/hooks/hunter2hunter2hunter2'\nsecret_env = 'HOOK'"
    write("port/port.toml", f"{comments}{CAMERA}[[webhooks]]\n{hook}")
    assert "HOOK, SITE_SECRET_1" in round_trip().err
    assert b"hunter2" not in Path("port.zip").read_bytes()
    text = Path("new/site.toml").read_text()
    assert f"# Passages.\n{CAMERA}" in text
    assert tomllib.loads(text)["webhooks"][0]["url"] == "https://127.0.0.1/hooks/${SITE_SECRET_1}"


def test_a_store_that_is_being_written_is_copied_whole(round_trip):
    done = Signal()

    def keep_writing():
        while not done.is_set():
            store.add(map(passage, range(10)))

    with sole_service(Path("port/passages.db")), opened("port/passages.db") as store:
        (writer := Thread(target=keep_writing)).start()
        try:
            round_trip()
        finally:
            done.set()
            writer.join()
    with closing(sqlite3.connect("new/passages.db")) as copy:
        [(count,)] = copy.execute("SELECT count(*) FROM events JOIN photos USING (seq)")
        assert count % 10 == 3 and [*copy.execute("PRAGMA integrity_check")] == [("ok",)]


def test_an_old_write_ahead_log_is_not_replayed(cli, round_trip):
    round_trip()
    with closing(sqlite3.connect("new/passages.db", isolation_level=None)) as store:
        store.executescript("PRAGMA journal_mode = WAL; DELETE FROM photos")
        left_by_a_kill = Path("new/passages.db-wal").read_bytes()
    Path("new/passages.db-wal").write_bytes(left_by_a_kill)
    assert cli("restore", "port.zip", "new", "--overwrite").status == 0
    assert dump("new/passages.db") == dump("port/passages.db")


def test_nothing_is_replaced_unasked_or_in_use(cli, round_trip):
    round_trip()
    before = contents(".")
    assert "--overwrite" in cli("backup", "port/port.toml", "port.zip").err
    assert "--overwrite" in cli("restore", "port.zip", "new").err
    assert "part of the" in cli("backup", "port/port.toml", "port/passages.db", "--overwrite").err
    with sole_service(Path("new/passages.db")):
        assert "Stop it" in cli("restore", "port.zip", "new", "--overwrite").err
    assert contents(".") == before


@pytest.mark.parametrize(
    "key", ['model = "gone.onnx"\n{}', '{}ca_file = "gone.pem"', "gone = 1\n{}"]
)
def test_a_site_that_is_not_whole_is_refused(cli, key):
    write("port/port.toml", key.format(CAMERA))
    assert "gone" in cli("backup", "port/port.toml", "port.zip").err
    assert not Path("port.zip").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"../out.txt": "x"}, "leads out"),
        ({"..\\out.txt": "x"}, "leads out"),
        ({"passages.db": None}, "damaged"),
        ({"backup.json": "[]"}, "damaged"),
        ({"backup.json": json.dumps({"format_version": 2})}, "newer release"),
        ({"passages.db": "not a database" * 99}, "The store in port.zip"),
        ({"site.toml": f'store = "../port/passages.db"\n{CAMERA}'}, "lacks its site's store"),
    ],
)
def test_a_wrong_backup_changes_nothing(cli, round_trip, changes, cause):
    round_trip()
    repack(changes)
    before = contents(".")
    outcome = cli("restore", "port.zip", "new", "--overwrite")
    assert outcome.status == 1 and cause in outcome.err and contents(".") == before


def test_a_cut_or_flipped_backup_is_refused(cli, round_trip):
    round_trip()
    whole = Path("port.zip").read_bytes()
    for damaged in (b"", whole[:-30], whole.replace(b"jpeg 1", b"jpeg 7")):
        Path("port.zip").write_bytes(damaged)
        assert "damaged" in cli("restore", "port.zip", "other").err
    assert not Path("other").exists()


def test_a_link_does_not_lead_files_out_of_the_folder(cli, round_trip):
    write("port/models/own.onnx", "model")
    write("port/port.toml", f'model = "models/own.onnx"\n{CAMERA}')
    round_trip()
    assert Path("new/models/own.onnx").read_text() == "model"
    Path("other").mkdir()
    Path("other/models").symlink_to(Path("port/models").absolute())
    assert "A link leads" in cli("restore", "port.zip", "other", "--overwrite").err


def test_a_restored_camera_can_go_back_to_its_own_model_and_train_from_it(round_trip):
    names = [f"mine/{it}.{kind}" for it in ("first", "second") for kind in ("onnx", "safetensors")]
    for name in names:
        write(f"port/{name}", name)
    Training(
        id="a", camera="mole", started_s=0, steps=1, old_model="old", stage=Stage.DONE,
        base="mine/first.onnx", before=ModelChoice(model="mine/second.onnx"),
    ).write(Path("port/passages.db-models"))  # fmt: skip
    round_trip()
    assert [Path("new", name).read_text() for name in names] == names
