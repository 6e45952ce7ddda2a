"""Names vessels after the passages that people, or AIS, have named."""
