"""A folder of clips under a limit on days and bytes. Each is a video and a JSON file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import RLock

from pydantic import TypeAdapter, ValidationError

from hullsight.core.files import write_file
from hullsight.media.clip_files import SUFFIXES, suffix_for, write_packets
from hullsight.media.packet_buffer import KeptPacket
from hullsight.media.recordings import CLIPS_ENDING
from hullsight.watch.clips.clip import FORMAT_VERSION, Clip
from hullsight.watch.events.periods import DAY_S

_CLIP = TypeAdapter(Clip)
_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_ALL_SUFFIXES = ".json", *SUFFIXES


def clips_folder(store: Path) -> Path:
    """Named after the store, as several sites may share a folder."""
    return store.with_name(store.name + CLIPS_ENDING)


def clip_files(store: Path) -> Iterator[Path]:
    """The files of all of a store's shelves. A description comes before its video."""
    for description in sorted(clips_folder(store).glob("*/[!.]*.json")):
        yield from filter(Path.is_file, map(description.with_suffix, _ALL_SUFFIXES))


class Shelf:
    """The oldest clips go first. Age runs from when a clip was written. Any thread may use it."""

    def __init__(self, folder: Path, keep_days: float, max_bytes: float) -> None:
        self.folder, self.keep_days, self.max_bytes = folder, keep_days, max_bytes
        self._lock = RLock()
        self._clips: dict[str, tuple[float, int]] = {}
        """When each was written, and its bytes, oldest first."""
        self.size = 0
        self._take_stock()

    def ids(self) -> list[str]:
        """Oldest first."""
        with self._lock:
            return list(self._clips)

    def find(self, id: str) -> tuple[Clip, Path] | None:
        """A clip and its video."""
        if id in self._clips:
            with suppress(FileNotFoundError, ValidationError, ValueError):
                description, video = self._files(id)
                clip = _CLIP.validate_json(description.read_bytes())
                return (clip, video) if clip.format_version <= FORMAT_VERSION else None
        return None

    def put(self, id: str, clip: Clip, packets: Sequence[KeptPacket] = ()) -> None:
        """Without packets, only the description is new."""
        if not _ID.fullmatch(id):
            raise ValueError(f"{id!r} cannot name a clip.")
        if packets:
            write_packets(self.folder / f"{id}{suffix_for(packets)}", packets)
        write_file(self.folder / f"{id}.json", _CLIP.dump_json(clip))
        with self._lock:
            self._enter(id)
            while self.size > self.max_bytes:
                self.delete(next(iter(self._clips)))

    def delete(self, id: str) -> None:
        with self._lock:
            if id in self._clips:
                for path in self._files(id):
                    path.unlink(missing_ok=True)
                self.size -= self._clips.pop(id)[1]

    def prune(self, now_s: float) -> None:
        with self._lock:
            for id, (written_s, _) in list(self._clips.items()):
                if self.size > self.max_bytes or written_s < now_s - self.keep_days * DAY_S:
                    self.delete(id)

    def free(self, wanted_bytes: float) -> None:
        """Delete the oldest clips until so many bytes are gone, or all are."""
        with self._lock:
            size = self.size - wanted_bytes
            while self._clips and self.size > size:
                self.delete(next(iter(self._clips)))

    def _files(self, id: str) -> list[Path]:
        return list(filter(Path.exists, (self.folder / f"{id}{it}" for it in _ALL_SUFFIXES)))

    def _enter(self, id: str) -> None:
        states = [path.stat() for path in self._files(id)]
        size = sum(it.st_size for it in states)
        self.size += size - self._clips.pop(id, (0, 0))[1]
        self._clips[id] = states[0].st_mtime, size

    def _take_stock(self) -> None:
        """What a kill left half written is deleted."""
        files = [path for path in self.folder.glob("*") if path.suffix in _ALL_SUFFIXES]
        described = {it.stem for it in files if it.suffix == ".json" and _ID.fullmatch(it.stem)}
        for path in files:
            if path.stem not in described:
                path.unlink()
        for id in described:
            self._enter(id)
        self._clips = dict(sorted(self._clips.items(), key=lambda item: item[1]))
