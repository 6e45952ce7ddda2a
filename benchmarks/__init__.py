"""Timing and accuracy scripts. Run each as `.peers/bin/python -m benchmarks.NAME`."""
