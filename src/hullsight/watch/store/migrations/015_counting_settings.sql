-- The threshold and a digest of the other settings with which the model counted.
ALTER TABLE model_spans ADD COLUMN settings TEXT;
ALTER TABLE checks ADD COLUMN settings TEXT;
