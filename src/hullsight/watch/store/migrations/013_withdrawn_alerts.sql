-- An alert that a recount raised again, and that people have been told of already.
ALTER TABLE events ADD COLUMN is_repeat INTEGER NOT NULL DEFAULT 0;

-- Alerts that a recount took out of the log, until a new one stands for them.
CREATE TABLE withdrawn_alerts (
    id TEXT PRIMARY KEY, camera TEXT NOT NULL, rule TEXT, time_s REAL NOT NULL, mmsi INTEGER,
    acknowledged_s REAL,
    is_told INTEGER NOT NULL,  -- No notification was still waiting to send it.
    stored_s REAL NOT NULL
);
CREATE INDEX withdrawn_alerts_by_time ON withdrawn_alerts (camera, time_s);
