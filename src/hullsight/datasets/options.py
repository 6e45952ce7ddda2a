"""How to read a data set. Light, so that the command line can import it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataOptions:
    encoding: str | None = None
    """The encoding of label files that are neither Unicode nor declare one, such as gbk."""
    rename: tuple[str, ...] = ()
    """OLD=NEW renames a class; classes given the same name merge. `*=NEW` takes all the rest."""
    drop: tuple[str, ...] = ()
    """A class to leave out. Its boxes become background."""
