"""The types that flow through everything else. NumPy only."""
