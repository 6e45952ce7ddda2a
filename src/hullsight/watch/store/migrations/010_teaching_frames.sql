-- Frames that are offered for labelling, and what people have made of them.
CREATE TABLE teaching_frames (
    id TEXT PRIMARY KEY, camera TEXT NOT NULL, time_s REAL NOT NULL, reason TEXT NOT NULL,
    status TEXT NOT NULL, revision INTEGER NOT NULL,
    size INTEGER NOT NULL,  -- The bytes of its pictures.
    stored_s REAL NOT NULL,  -- When it was gathered, or last saved.
    is_labelled INTEGER AS (status IN ('draft', 'complete')) STORED,
    description TEXT NOT NULL,  -- JSON: width, height, focus and masks.
    labels TEXT NOT NULL,  -- JSON: boxes and covers_masked.
    look BLOB NOT NULL  -- A tiny picture, by which near-duplicates are known.
);

-- Apart, so that saving a box does not write the picture again.
CREATE TABLE teaching_pictures (
    id TEXT PRIMARY KEY REFERENCES teaching_frames ON DELETE CASCADE,
    thumbnail BLOB NOT NULL, jpeg BLOB NOT NULL
);
