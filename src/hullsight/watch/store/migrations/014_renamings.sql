-- With its name and time, a recording's size tells it from another camera's.
ALTER TABLE counted_with ADD COLUMN size INTEGER;
UPDATE counted_with SET size =
    (SELECT size FROM played_files WHERE (camera, file) = (counted_with.camera, counted_with.file));

-- The lines whose names each recorded camera's passages have, as JSON.
CREATE TABLE logged_lines (camera TEXT PRIMARY KEY, lines TEXT NOT NULL);
