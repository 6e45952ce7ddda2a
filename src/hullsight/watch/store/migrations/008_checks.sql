-- The model that made an event, why a passage is not counted, and when a person last changed it.
ALTER TABLE events ADD COLUMN model TEXT;
ALTER TABLE events ADD COLUMN verdict TEXT;
ALTER TABLE events ADD COLUMN corrected_s REAL;
UPDATE events SET corrected_s = revisions.stored_s
    FROM (
        SELECT revises, max(stored_s) AS stored_s FROM events INDEXED BY other_events_by_time
        WHERE kind != 'crossed' AND corrected GROUP BY revises
    ) AS revisions
    WHERE id = revisions.revises AND corrected;

ALTER TABLE withdrawn ADD COLUMN place TEXT;
ALTER TABLE withdrawn ADD COLUMN direction TEXT;
ALTER TABLE withdrawn ADD COLUMN verdict TEXT;
ALTER TABLE withdrawn ADD COLUMN corrected_s REAL;

-- Which model counted which time. A stretch without any event has no other way to tell.
CREATE TABLE model_spans (
    camera TEXT, start_s REAL, end_s REAL NOT NULL, model TEXT NOT NULL,
    PRIMARY KEY (camera, start_s)
) WITHOUT ROWID;
CREATE INDEX model_spans_by_end ON model_spans (camera, end_s);

-- Stretches of video that a person has checked.
CREATE TABLE checks (
    id INTEGER PRIMARY KEY,
    camera TEXT NOT NULL, start_s REAL NOT NULL, end_s REAL NOT NULL, model TEXT,
    light TEXT,  -- 'day' or 'night'. NULL if it could not be judged.
    lines TEXT NOT NULL,  -- JSON
    checked_s REAL NOT NULL,
    is_recounted INTEGER NOT NULL DEFAULT 0  -- The log no longer has the passages that were judged.
);
CREATE INDEX checks_by_time ON checks (camera, start_s);

-- A copy of their passages, which outlives a recount.
CREATE TABLE checked_passages (
    check_id INTEGER REFERENCES checks ON DELETE CASCADE, passage_id TEXT,
    time_s REAL NOT NULL, place TEXT, direction TEXT, label TEXT, detected_label TEXT,
    outcome TEXT NOT NULL,  -- 'right', 'missed' or 'false'
    PRIMARY KEY (check_id, passage_id)
) WITHOUT ROWID;
