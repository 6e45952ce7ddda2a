"""Trains a camera's model from the console, compares it with the old one, and switches."""
