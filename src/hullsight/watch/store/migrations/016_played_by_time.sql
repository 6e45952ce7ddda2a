-- A recount takes out each run of files by its time.
CREATE INDEX played_by_time ON played_files (camera, start_s);
