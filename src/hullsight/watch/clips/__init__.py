"""Keeps short videos of what the cameras saw, as evidence."""
