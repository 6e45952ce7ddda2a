-- The model's own type, where examples gave the vessel another name.
ALTER TABLE events ADD COLUMN model_label TEXT;

-- Vessels whose type a person or AIS has told. They stay when their passages go.
CREATE TABLE examples (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    passage TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL,
    source TEXT NOT NULL,  -- 'person' or 'ais'
    vessel TEXT NOT NULL,  -- The track or the MMSI, so that a vessel on two lines counts once.
    camera TEXT NOT NULL, time_s REAL NOT NULL,
    view BLOB NOT NULL,  -- A JPEG of what lay in its box.
    UNIQUE (source, vessel)
);
