"""The console: an HTTP API and its static page."""

CONSOLE_MODULES = ("fastapi", "prometheus_client", "python_multipart", "tomlkit", "uvicorn")
"""What it needs of the `watch` extra."""
