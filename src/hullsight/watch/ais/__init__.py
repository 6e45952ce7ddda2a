"""Where a tracked vessel is, from a camera's calibration, and which it is, from AIS."""
