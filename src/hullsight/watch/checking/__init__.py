"""Measures how right the counts are, from stretches of video that a person checks."""
