import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hullsight.core.errors import InputError
from hullsight.watch.site.edit import with_camera_changes, with_camera_keys
from hullsight.watch.site.load import load_site, parse_site, read_site_text, write_site_text
from hullsight.watch.site.settings import CameraSettings
from hullsight.web.setups import Setup
from tests.support.console import CAMERA, LANDMARKS, running_console
from tests.support.rig import LINE

EXAMPLE = (Path(__file__).parents[2] / "examples" / "site.toml").read_text()
SOURCE = 'source = "rtsp://192.0.2.1/"'
SPELLINGS = {
    "example": EXAMPLE,
    "bare": f'[[cameras]]\nname = "a"\n{SOURCE}',
    "inline": f'# All in one.\ncameras = [{{ name = "a", {SOURCE} }}]\n',
    "inline lines": f"""[[cameras]]\nname = "a"\n{SOURCE}\nlines = [
  # First.
  {{ name = "one", points = [[0.2, 0], [0.2, 1]] }},\n]\n""",
    "apart": f"""[[cameras]]\nname = "a"\n{SOURCE}\n
# One.\n[[cameras.lines]]\nname = "one"\npoints = [[0.2, 0], [0.2, 1]]
[cameras.lines.directions]\nleft = "out"\n
[[cameras.zones]]\nname = "berth"\npoints = [[0, 0], [1, 0], [1, 1]]\n
# Two.\n[[cameras.lines]]\nname = "two"\npoints = [[0.4, 0], [0.4, 1]]\ndirections.left = "out"\n
# Log.\n[[jsonl]]\npath = "a.jsonl"\n
# Second camera.\n[[cameras]]\nname = "b"\n{SOURCE}\n""",
    "indented": f"""[[cameras]]\n  name = "a"\n  {SOURCE}\n  [cameras.calibration]\n  # Surveyed.
  latitude = 59.9\n  longitude = 10.7\n  height_m = 20\n  bearing_deg = 0\n  tilt_deg = -10
  field_of_view_deg = 60\n""",
}
OUTLINES = [[[0, 0], [1, 0], [1, 1]], [[0.1, 0.1], [0.5, 0.1], [0.5, 0.5]]]


def line(name, x=0.5, **directions):
    return {"name": name, "points": [[x, 0], [x, 1]], "directions": directions}


def write_setup(path, name, old, new):
    running = CameraSettings(name=name, source="rtsp://192.0.2.1/", **dict(old))
    text = with_camera_changes(read_site_text(path), path, running, new.keys_unlike(old))
    write_site_text(path, text)


def comment_lines(text):
    return [line for line in text.splitlines() if line.strip().startswith("#")]


names = st.sampled_from(["one", "two", "entrance", 'Ø "#" \\ [[x]]'])
lines = st.builds(
    line, names, st.sampled_from([0.2, 0.4]), left=st.sampled_from([None, "out", "up"])
)
zones = st.fixed_dictionaries({"name": names, "points": st.sampled_from(OUTLINES)})
setups = st.builds(
    Setup,
    lines=st.lists(lines, unique_by=lambda it: it["name"]),
    zones=st.lists(zones, unique_by=lambda it: it["name"], max_size=2),
    water=st.lists(st.sampled_from(OUTLINES), max_size=2),
    calibration=st.sampled_from([None, {"points": LANDMARKS}]),
)


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(steps=st.lists(setups, min_size=1, max_size=2))
def test_any_setup_is_saved_in_any_spelling_with_every_comment_line(
    tmp_path_factory, spelling, steps
):
    path = tmp_path_factory.getbasetemp() / "site.toml"
    path.write_text(SPELLINGS[spelling])
    before = load_site(path)
    for new in steps:
        write_setup(path, before.cameras[0].name, Setup.part_of(load_site(path).cameras[0]), new)
    after = load_site(path)
    assert Setup.part_of(after.cameras[0]) == steps[-1]
    assert (after.cameras[1:], after.jsonl) == (before.cameras[1:], before.jsonl)
    assert comment_lines(path.read_text()) == comment_lines(SPELLINGS[spelling])


def test_new_tables_go_above_the_next_sections_comment_and_the_rest_is_untouched():
    camera = tomllib.loads(EXAMPLE)["cameras"][0]
    zones = [*camera["zones"], {"name": "slip", "points": OUTLINES[0]}]
    ignore = [*camera["ignore"], OUTLINES[0]]
    added = '[[cameras.zones]]\nname = "slip"\npoints = [[0, 0], [1, 0], [1, 1]]\n\n# Recordings'
    assert with_camera_keys(EXAMPLE, 0, {"zones": zones, "ignore": ignore}) == EXAMPLE.replace(
        "# Recordings", added
    ).replace("]]]  # The burned", "]], [[0, 0], [1, 0], [1, 1]]]  # The burned")


def test_a_comment_stays_with_its_line_when_another_is_removed():
    second = '\n# Two.\n[[cameras.lines]]\nname = "two"  # Inner.\npoints = [[0.4, 0], [0.4, 1]]\n'
    kept = {"name": "two", "points": [[0.4, 0], [0.4, 1]]}
    head = SPELLINGS["bare"] + "\n"
    assert with_camera_keys(f"{head}\n{LINE}{second}", 0, {"lines": [kept]}) == head + second


def test_comments_stay_with_their_shapes_when_one_is_removed_and_the_next_is_edited():
    masks = "water = [\n  [[0, 0], [1, 0], [1, 1]],  # Sea.\n  {},  # Dock.\n]\n"
    second = '\n# Two.\n[[cameras.lines]]\nname = "{}"  # Inner.\npoints = [[0.4, 0], [0.4, 1]]\n'
    moved = [[0.1, 0.1], [0.5, 0.1], [0.6, 0.6]]
    head = SPELLINGS["bare"] + "\n"
    text = f"{head}{masks.format(OUTLINES[1])}\n{LINE}{second.format('two')}"
    renamed = {"name": "gate", "points": [[0.4, 0], [0.4, 1]]}
    saved = with_camera_keys(text, 0, {"lines": [renamed], "water": [moved]})
    assert saved == f"{head}water = [\n  {moved},  # Dock.\n]\n{second.format('gate')}"


@pytest.mark.parametrize("between", ["", "points = [[0, 0], [1, 1]]\n"])
@pytest.mark.parametrize("directions", [{"up": "out", "down": "in"}, {"right": "in"}, {}])
def test_dotted_directions_can_be_changed(between, directions):
    keys = f'directions.left = "out"\n{between}directions.right = "in"\n'
    text = f'{SPELLINGS["bare"]}\n[[cameras.lines]]\nname = "one"\n{keys}'
    new = {"name": "one", "points": [[0, 0], [1, 1]]}
    new |= {"directions": directions} if directions else {}
    if not between:
        text += "points = [[0, 0], [1, 1]]\n"
    saved = with_camera_keys(text, 0, {"lines": [new]})
    assert tomllib.loads(saved)["cameras"][0]["lines"] == [new]


def test_points_keep_their_notes_when_one_is_moved_and_one_is_added():
    rows = ["{ x = 0.1, y = 0.5 },  # The buoy.", "{ x = 0.2, y = 0.5 },  # The steps."]
    text = f"{SPELLINGS['bare']}\ncalibration.points = [\n  {rows[0]}\n  {rows[1]}\n]\n"
    points = [{"x": x, "y": 0.5} for x in (0.1, 0.25, 0.3)]
    saved = with_camera_keys(text, 0, {"calibration": {"points": points}})
    assert tomllib.loads(saved)["cameras"][0]["calibration"] == {"points": points}
    assert rows[0] in saved and rows[1].replace("0.2", "0.25") in saved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_linked_private_file_from_windows_stays_so(tmp_path, encoding):
    real, link = tmp_path / "real.toml", tmp_path / "site.toml"
    real.write_text(f"# Tromsø\n{SPELLINGS['bare']}", encoding, newline="\r\n")
    real.chmod(0o600)
    link.symlink_to(real)
    write_setup(link, "a", Setup(), Setup(lines=[line("one")]))
    saved = real.read_bytes().decode()
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert saved.startswith("# Tromsø\r\n") and saved.count("\n") == saved.count("\r\n")
    assert parse_site(saved, link).cameras[0].lines[0].name == "one"


def test_edits_by_hand_are_never_undone(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text(f"{SPELLINGS['bare']}\n{LINE}")
    with pytest.raises(InputError, match="Restart"):
        write_setup(path, "a", Setup(), Setup(lines=[line("one")]))
    write_setup(path, "a", Setup(), Setup(water=OUTLINES))
    [camera] = load_site(path).cameras
    assert (camera.lines[0].name, len(camera.water)) == ("mouth", 2)


def test_a_saved_setup_counts_and_measures_at_once_and_a_refused_one_changes_nothing(tmp_path):
    with running_console(tmp_path) as console:
        client, path, url = console.client, console.service.site_path, f"{CAMERA}/setup"
        text, version = path.read_text(), {"If-Match": client.get(url).headers["etag"]}
        for wrong, named in [
            ({"lines": [line("a"), line("a")]}, "named 'a'"),
            ({"lines": [line("a", 640)]}, "lines[1].points[1][1]"),
            ({"zones": [{"name": "z", "points": [[0, 0], [1, 1], [1, 0], [0, 1]]}]}, "cross"),
            ({"calibration": {"points": LANDMARKS[:3]}}, "four or more"),
            ({"source": "other.mkv"}, "source"),
        ]:
            assert named in client.put(url, json=wrong).json()["detail"]
        assert client.put(url, json={"lines": [line("a" * 2_000_000)]}).status_code == 413
        assert path.read_text() == text

        setup = {"lines": [line("mouth", right="in")], "calibration": {"points": LANDMARKS}}
        assert client.put(url, json=setup, headers=version).status_code == 204
        assert client.put(url, json={}, headers=version).status_code == 412
        [passage] = console.play()
    assert (passage.place, passage.direction) == ("mouth", "in")
    assert 59.900898 < passage.identity.latitude < 59.903590
    assert len(load_site(path).cameras[0].calibration.points) == 4
