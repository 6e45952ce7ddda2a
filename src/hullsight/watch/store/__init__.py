"""The SQLite file that holds passages, events, photos and the times that cameras saw."""
