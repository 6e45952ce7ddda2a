from pathlib import Path

import pytest

from hullsight.core.errors import InputError
from hullsight.watch.site.load import parse_site
from tests.support.rig import LINE, write_site

CAMERA = f"""
[[cameras]]
name = "north"
source = "rtsp://127.0.0.1:1/"
zones = [{{ name = "basin", points = [[0, 0], [1, 0], [1, 1]] }}]
{LINE}
[[cameras]]
name = "archive"
source = "clip.mkv"
"""
RULE = '[[rules]]\nname = "Slow down"\n'


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (
            'zone = "basin"; speed_above_kn = 5',
            "can never fire, as speed_above_kn needs a calibration",
        ),
        ('zone = "basin"; length_below_m = 5', "length_below_m needs a calibration"),
        ('zone = "basin"; no_ais = true', r"no_ais needs an AIS feed: add an \[ais\] table"),
        ('zone = "basin"; mmsis = 257000001', "mmsis needs an AIS feed"),
        ('zone = "mouth"', r"camera 'north' has no zone 'mouth' \(it has 'basin'\)"),
        ('line = "Mouth"', r"has no line 'Mouth' \(it has 'mouth'\)"),
        ('line = "mouth"; direction = "in"', r"no direction 'in' \(it has 'left', 'right'\)"),
        ('cameras = "south"; blind_for_s = 9', "there is no camera 'south'"),
        ('cameras = "archive"; blind_for_s = 9', "'archive' plays recordings"),
        (
            'cameras = ["north", "archive"]; line = "mouth"',
            r"'archive' has no line 'mouth' \(it has none",
        ),
        ('cameras = []; line = "mouth"', r"rules\[1\].cameras"),
        ("", "name either a line or a zone"),
        ('line = "mouth"; zone = "basin"', "name either a line or a zone"),
        ('zone = "basin"; direction = "left"', "direction is the way across a line"),
        ('line = "mouth"; in_zone_s = 60', "in_zone_s needs a zone"),
        ('line = "mouth"; blind_for_s = 60', "about the camera alone: remove line"),
        ('line = "mouth"; mmsis = [2570001]', "nine digits"),
        ('line = "mouth"; mmsis = [257000001]; no_ais = true', "mmsis cannot go with no_ais"),
        ('line = "mouth"; length_above_m = 9; length_below_m = 8', "must be more than"),
        ('line = "mouth"; hours = "22-6"', "22:00-06:00"),
        ('line = "mouth"; hours = "08:00-08:00"', "a different end"),
        ('line = "mouth"; speed_above = 5', "did you mean speed_above_kn"),
        (
            'line = "mouth"; [[rules]]; name = "Slow down"; cameras = "north"; line = "mouth"',
            "2 rules",
        ),
        ('line = "mouth"; [[notifications]]; url_env = "TO"; rules = "Slow"', "a rule 'Slow' that"),
        ('line = "mouth"; [[notifications]]; url_env = "ntfy://s3cret"', "not the secret itself"),
    ],
)
def test_a_rule_that_cannot_fire_is_refused_with_the_cause(keys, cause):
    cameras = "" if keys.startswith("cameras") else 'cameras = ["north"]\n'
    with pytest.raises(InputError, match=cause) as fault:
        parse_site(CAMERA + RULE + cameras + keys.replace("; ", "\n"), Path("site.toml"))
    assert "s3cret" not in str(fault.value)


def test_a_type_that_the_model_never_gives_is_refused_at_the_start(tmp_path, cli):
    live = CAMERA.rpartition("[[cameras]]")[0]
    path = write_site(tmp_path, f'{live}{RULE}cameras = "north"\nline = "mouth"\ntypes = "ferry"')
    outcome = cli("watch", path)
    assert outcome.status
    assert "type 'ferry'" in outcome.err
    assert "'red', 'green', 'blue'" in " ".join(outcome.err.split())
