-- What the model took an example for.
ALTER TABLE examples ADD COLUMN model_label TEXT;
