"""Which picture a name in someone else's file means."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from hullsight.datasets.folders import name_key


class PictureNames:
    """Such names often carry another machine's folders, a wrong suffix or none."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._index: dict[str, int | None] = {}
        for index, path in enumerate(paths):
            for ending in _endings(path.as_posix()):
                self._index[ending] = index if self._index.get(ending, index) == index else None

    def find(self, name: str | int | None) -> int | None:
        """The one picture whose path ends most like `name`. The number 7 means 000007.jpg."""
        endings = _endings(str(name)) if name is not None else ()
        return next((self._index[ending] for ending in endings if ending in self._index), None)


def _endings(name: str) -> Iterator[str]:
    """
    >>> list(_endings("val/007.jpg"))
    ['val/007.jpg', 'val/007', '007.jpg', '007', '7']
    """
    path = PurePosixPath(name_key(name.replace("\\", "/")))
    for start in range(len(path.parts)):
        ending = "/".join(path.parts[start:])
        yield ending
        yield ending.removesuffix(path.suffix)
    if path.stem.isdecimal():
        yield path.stem.lstrip("0") or "0"
