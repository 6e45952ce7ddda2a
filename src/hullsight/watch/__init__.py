"""The long-running service: cameras, lines and zones, passages, their store and sinks."""
