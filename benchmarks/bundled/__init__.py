"""The recipe of the bundled model, and its scores."""
