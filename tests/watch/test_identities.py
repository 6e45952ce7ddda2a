from dataclasses import replace

import pytest

from benchmarks.ais_scenes import SIZE, START_S, Scene, Ship
from hullsight.watch.ais.feed import open_feed
from hullsight.watch.ais.settings import AisSettings
from hullsight.watch.lookout import Lookout
from hullsight.watch.spreadsheet import passages_csv
from tests.watch.scenes import blank, camera, detections


def test_passages_carry_what_ais_and_the_calibration_say(tmp_path):
    cargo = Ship(211_000_001, 700 - 150j, 4j, length_m=80)
    silent = Ship(211_000_002, 400 + 100j, -3j, length_m=20, report_s=None)
    scene, records = Scene([cargo, silent], 70), []
    line = {"name": "mouth", "points": [[0.5, 0], [0.5, 1]]}
    watched = camera(calibration=scene.view.calibration(), lines=[line])
    with open_feed(AisSettings(source=str(scene.write_log(tmp_path / "ais.log")))) as feed:
        lookout = Lookout(watched, 0.25, SIZE, feed)
        for time_s in range(scene.seconds):
            found = detections([(*box, 0.9, 0) for box in scene.boxes(time_s).values()])
            records += lookout.update(
                found, replace(blank(*SIZE), time_s=START_S + time_s), watched
            )
    unknown, known = (record.event.to_json() for record in records)
    assert (unknown["ais_status"], unknown["mmsi"]) == ("no AIS match", None)
    assert unknown["speed_kn"] == pytest.approx(5.8, abs=1)
    assert (known["ais_status"], known["mmsi"], known["length_m"]) == ("matched", cargo.mmsi, 80)
    assert ",matched,211000001,SHIP 1,Cargo," in "".join(passages_csv([records[1].event]))
