"""From detections in single frames to vessels over time."""
