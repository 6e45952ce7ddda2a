ALTER TABLE events ADD COLUMN rule TEXT;
ALTER TABLE events ADD COLUMN acknowledged_s REAL;
CREATE VIEW alerts AS SELECT * FROM events WHERE kind = 'alert';
CREATE INDEX alerts_by_time ON events (time_s, rule, camera, acknowledged_s, kind) WHERE kind = 'alert';
CREATE INDEX open_alerts ON events (acknowledged_s, time_s, kind)
    WHERE kind = 'alert' AND acknowledged_s IS NULL;

-- The vessels that rules are following. A case's id is that of its alert, if it has one.
CREATE TABLE cases (
    id TEXT PRIMARY KEY, camera TEXT NOT NULL, rule TEXT NOT NULL,
    since_s REAL NOT NULL, there_s REAL NOT NULL, seen_s REAL NOT NULL,
    box TEXT NOT NULL, across REAL NOT NULL, down REAL NOT NULL, mmsi INTEGER
);
-- The newest event when the cases were saved.
ALTER TABLE settings ADD COLUMN cases_seq INTEGER NOT NULL DEFAULT 0;
