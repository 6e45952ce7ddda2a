"""Builds the embedder by which types are named from examples, and scores it."""
