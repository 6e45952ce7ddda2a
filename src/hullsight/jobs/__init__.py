"""Whole jobs that join the parts: detect, train, evaluate and the rest."""
