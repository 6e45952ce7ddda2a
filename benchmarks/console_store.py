"""A store with a year of passages, by default a million."""

from pathlib import Path

from hullsight.watch.events.event import UptimeSpan
from hullsight.watch.events.periods import DAY_S
from hullsight.watch.store.store import Store

PATH = Path("runs/benchmarks/million.db")
PASSAGES, START_S, DAYS = 1_000_000, 1_735_689_600, 365
END_S = START_S + DAYS * DAY_S

# Four cameras, two directions and six classes, mixed evenly. Half the vessels have AIS.
_FILL = f"""
WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT :passages),
drawn AS (
    SELECT n, {START_S} + n * {DAYS * DAY_S} / :passages AS at, n * 48271 % 2147483647 / 7 AS dice
    FROM numbers
)
INSERT INTO events (
    id, kind, time_s, camera, place, direction, label, detected_label, box, false_alarm,
    ais_status, mmsi, name, hour_s, day_s, stored_s
)
SELECT printf('%032x', n), 'crossed', at, 'camera ' || (dice % 4), 'mouth',
    iif(dice / 4 % 2, 'in', 'out'), 'class ' || (dice / 8 % 6), 'class ' || (dice / 8 % 6),
    '[0.1, 0.2, 0.3, 0.4]', n % 997 = 0,
    iif(dice / 48 % 2, 'matched', 'no AIS match'), iif(dice / 48 % 2, 257000000 + n % 503, NULL),
    iif(dice / 48 % 2, 'SHIP ' || (n % 503), NULL), at / 3600 * 3600, at / 86400 * 86400, at
FROM drawn
"""


def fill(store: Store, passages: int = PASSAGES) -> None:
    """Each camera has an outage every day."""
    with store.writing() as connection:
        connection.execute(_FILL, {"passages": passages})
    days = range(START_S, END_S, DAY_S)
    store.add(
        [], [UptimeSpan(f"camera {n}", at, at + 86_000, "lost") for n in range(4) for at in days]
    )
