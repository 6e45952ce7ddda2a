"""Spells the report's numbers so that none claims more than is known."""

from hullsight.watch.checking.rates import Rate
from hullsight.watch.report.figures import Change, Total

UNKNOWN = "\N{EN DASH}"


def count_text(count: int, total: Total) -> str:
    """A time that was not watched must not read as a quiet one."""
    return f"{count:,}" if total.passages or total.watched else UNKNOWN


def percent(share: float | None) -> str:
    """Only nothing is 0%, and only what rounds to 100.0% is 100%.

    >>> [percent(share) for share in (0, 0.0001, 0.004, 0.5, 0.997, 1)]
    ['0%', '<0.1%', '0.4%', '50%', '99.7%', '100%']
    """
    if share is None:
        return UNKNOWN
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.98 < share < 0.9995 else f"{share:.0%}"


def rate_text(rate: Rate) -> str:
    if not rate.of:
        return UNKNOWN
    interval = f"{percent(rate.low)} to {percent(rate.high)}"
    return f"{rate.errors:,} of {rate.of:,}: {percent(rate.rate)} ({interval})"


def change_text(change: Change) -> str:
    if change.share is None:
        return UNKNOWN
    return f"{change.share:+.0%}".replace("-", "\N{MINUS SIGN}") if round(change.share, 2) else "0%"


def some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    """
    >>> [duration(seconds) for seconds in (12, 3600, 3660, 90_060)]
    ['12 s', '1 h', '1 h 1 min', '1 d 1 h']
    """
    hours, minutes = divmod(round(seconds / 60), 60)
    parts = zip((*divmod(hours, 24), minutes), ("d", "h", "min"), strict=True)
    said = [f"{number} {unit}" for number, unit in parts if number]
    return " ".join(said[:2]) if seconds >= 60 else f"{max(seconds, 0):.0f} s"
