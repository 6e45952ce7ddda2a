"""Keeps users' text from being run by a spreadsheet."""


def as_text(cell: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would take for a formula.

    >>> as_text("=1+1"), as_text("tug")
    ("'=1+1", 'tug')
    """
    is_risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_risky else cell
