"""Errors that the user can put right."""

from importlib.util import find_spec


class InputError(ValueError):
    """A fault in the user's input. The message names the file, the cause and the fix."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with the install line unless every one of `modules` is installed."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise InputError(
            f"This needs {' and '.join(missing)}, from Hullsight's '{extra}' extra. "
            f"Install it from a checkout with: pip install '.[{extra}]'"
        )
