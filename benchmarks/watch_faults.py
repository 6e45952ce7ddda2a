"""The service through every fault, with a minute's outage, against real servers on loopback.

python -m benchmarks.watch_faults, with mediamtx, mosquitto and ffmpeg on PATH.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.watch.faults import Trial


def main() -> None:
    with TemporaryDirectory() as folder, Trial(Path(folder)) as trial:
        trial.boat()
        for seconds, size in (3, (256, 160)), (60, (256, 160)), (0, (640, 360)):
            blind_s = trial.camera_down(seconds, size)
            print(f"Camera down for {seconds} s, back at {size}: blind for {blind_s:.1f} s")
            trial.boat()
        trial.broker_down()
        trial.kill()
        trial.boat()
        trial.disk_full()
        late_s = trial.stop_and_check()
        print(f"All {len(late_s)} boats are stored once, and every event reached both sinks.")
        print("Their times are late by", ", ".join(f"{each:.2f}" for each in late_s), "s.\n")
        print(trial.watch.log)


if __name__ == "__main__":
    main()
