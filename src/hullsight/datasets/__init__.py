"""Labelled pictures: formats, checks and splits."""
