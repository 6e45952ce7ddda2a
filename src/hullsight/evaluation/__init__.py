"""Metrics, confusion and error analysis."""
