"""From the folders, patterns and lists that a user names to one camera's files, in order."""

import logging
import math
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

from hullsight.core.errors import InputError
from hullsight.core.progress import track
from hullsight.core.text import read_text
from hullsight.media.recording_names import RecordingName, channel_of, read_names
from hullsight.media.sources import absolute_path, expand
from hullsight.media.video import decode_video, open_video

log = logging.getLogger(__name__)

TimeSource = Literal["names", "metadata", "start"]
CLIPS_ENDING = "-clips"
"""After a store's name, it names the folder of its clips."""
LIST_SUFFIXES = (".txt", ".lst", ".list", ".m3u", ".ffconcat")
_PAIRS_COMPARED = 20
_NEAR_S = 2


class UntimedError(InputError):
    """Nothing says when the recordings were made."""


@dataclass(frozen=True, slots=True)
class Recording:
    path: Path
    start_s: float | None
    """Unix time, as its name or metadata states it. None if it follows on from the one before."""
    precision_s: int = 1
    """It may begin up to this much later."""


@dataclass(frozen=True)
class Recordings:
    files: Sequence[Recording]
    """Oldest first."""
    timed_by: TimeSource
    rule: str
    """The same in words, with the zone."""


@dataclass(frozen=True)
class Header:
    created_s: float | None = None
    length_s: float | None = None
    is_readable: bool = True


def read_header(path: Path) -> Header:
    """What a file says of itself, which may be wrong."""
    try:
        with open_video(path) as container:
            tags = {key.lower(): value for key, value in container.metadata.items()}
            length_s = container.duration and container.duration / 1e6
    except InputError:
        return Header(is_readable=False)
    with suppress(KeyError, ValueError):
        made = datetime.fromisoformat(
            tags.get("com.apple.quicktime.creationdate") or tags["creation_time"]
        )
        if made.year > 2001:  # A clock that was never set starts in 1904, 1970, 2000 or 2001.
            return Header(made.replace(tzinfo=made.tzinfo or UTC).timestamp(), length_s)
    return Header(None, length_s)


def is_readable(path: Path) -> bool:
    with suppress(InputError, OSError):
        return bool(next(decode_video(path)))
    return False


def find_files(sources: Sequence[Path | str]) -> list[list[Path]]:
    """Each file once, as an absolute path, in a group for each file, folder or pattern named."""
    seen: set[Path] = set()
    groups = []
    for source in (Path(each).expanduser() for each in sources):
        is_list = source.suffix.lower() in LIST_SUFFIXES and source.is_file()
        if not (entries := list(_listed(source)) if is_list else [source]):
            raise InputError(f"{source} lists no file. Give one path a line.")
        for entry in entries:
            found = map(absolute_path, expand(entry, videos_only=True)[1])
            paths = (it for it in found if not _is_own_clip(it) or it == absolute_path(entry))
            if group := [path for path in paths if path not in seen]:
                groups.append(group)
                seen.update(group)
    if not groups:
        raise InputError("There is nothing to read. Name a video, a folder, a pattern or a list.")
    return groups


def _is_own_clip(path: Path) -> bool:
    """A store may lie among the recordings, and its clips must not be counted as more of them."""
    folder = path.parent.parent
    store = folder.name.removesuffix(CLIPS_ENDING)
    return store not in ("", folder.name) and folder.with_name(store).is_file()


def time_recordings(
    groups: Sequence[Sequence[Path]],
    zone: ZoneInfo,
    start_s: float | None = None,
    name_format: str | None = None,
    time_from: TimeSource | None = None,
) -> Recordings:
    """By their names, else their metadata, else from `start_s`, which outranks both for one file.

    `zone` is that of names which state none.
    """
    paths = [path for group in groups for path in group]
    if len(paths) == 1 and start_s is not None:
        time_from = time_from or "start"
    if time_from in (None, "names") and any(names := read_names(paths, name_format)):
        return _by_names(groups, dict(zip(paths, names, strict=True)), zone)
    for group in groups:
        _refuse_other_cameras({path: channel_of(path) for path in group})
    if time_from in (None, "metadata") and (files := _by_metadata(paths, start_s is not None)):
        return Recordings(files, "metadata", "the creation time in their metadata, which is in UTC")
    if time_from in ("names", "metadata"):
        raise InputError(f"No time is found in the {time_from} of {paths[0]}. Time it another way.")
    if start_s is None:
        raise UntimedError(
            f"Neither the name nor the metadata of {paths[0]} says when it was recorded, so it "
            "needs the time of its first frame: start = 2026-05-01T08:00:00"
        )
    start = datetime.fromtimestamp(start_s, zone).isoformat(" ")
    rule = f"the start, {start} ({zone})" + ", one after another" * (len(paths) > 1)
    return Recordings(
        [Recording(paths[0], start_s), *(Recording(it, None) for it in paths[1:])], "start", rule
    )


def _listed(path: Path) -> Iterator[Path]:
    """A path a line, from the list's own folder. FFmpeg's concat lists will do too."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = line.strip()
        if not text or re.match(r"#|ffconcat version|duration \d", text):
            continue
        with suppress(ValueError):
            text = shlex.split(text)[1] if text.startswith("file '") else text
        entry = path.parent / Path(text.strip("\"'")).expanduser()
        entry = entry if entry.exists() else Path(str(entry).replace("\\", "/"))
        if not entry.exists() and not re.search(r"[*?]", text):
            raise InputError(
                f"{path}, line {number}: there is no file {entry}. Give one path a line, from the "
                "list's own folder."
            )
        yield entry


def _by_names(
    groups: Sequence[Sequence[Path]], found: dict[Path, RecordingName | None], zone: ZoneInfo
) -> Recordings:
    names = {path: name for path, name in found.items() if name}
    for group in groups:
        _refuse_other_cameras({it: names[it].camera_words for it in group if it in names})
    files = _in_zone(names, zone)
    for path in (path for path, name in found.items() if not name):
        if (header := read_header(path)).created_s:
            log.info("%s has no time in its name, and is timed by its metadata.", path)
            files.append(Recording(path, header.created_s))
        elif header.is_readable:
            raise InputError(
                f"{path} has no time in its name or metadata, though {next(iter(names))} has. "
                "Rename it, or leave it out with a pattern or a list."
            )
        else:
            log.warning("%s cannot be read and has no time in its name. It is left out.", path)
    files.sort(key=lambda file: file.start_s or 0)
    _refuse_numbered_cameras(groups, [file for file in files if file.path in names], names)
    rules = {f"{name.rule}, in {name.moment.tzinfo or zone}": None for name in names.values()}
    return Recordings(files, "names", "; ".join(rules))


def _in_zone(names: dict[Path, RecordingName], zone: ZoneInfo) -> list[Recording]:
    """When the clocks go back, an hour's names come twice, and each file must be told its turn."""
    files: list[Recording] = []
    ends_s: tuple[float, float] | None = None
    """Where the footage has got to in each turn of a repeated hour."""

    def as_written(path: Path) -> tuple[datetime, int]:
        return names[path].moment.replace(tzinfo=None), len(path.name)

    for path in sorted(names, key=as_written):
        moment = names[path].moment
        first_s, second_s = (
            moment.replace(tzinfo=moment.tzinfo or zone, fold=fold).timestamp() for fold in (0, 1)
        )
        file = Recording(path, first_s, names[path].precision_s)
        if first_s > second_s:
            raise InputError(
                f"{path} is named for {moment}, which the clocks skip in {zone}. If the recorder "
                "ignores daylight saving, give its fixed zone, such as Etc/GMT-1 for UTC+1."
            )
        if first_s == second_s:
            ends_s = None
        else:
            ends_s = ends_s or (_end_s(files[-1]) if files else -math.inf, -math.inf)
            if _is_second_turn(path, (first_s, second_s), ends_s):
                file = replace(file, start_s=second_s)
                ends_s = ends_s[0], _end_s(file)
            else:
                ends_s = _end_s(file), ends_s[1]
        files.append(file)
    return files


def _is_second_turn(path: Path, starts_s: tuple[float, float], ends_s: tuple[float, float]) -> bool:
    header = read_header(path)
    length_s = header.length_s or 0
    for clue_s in (header.created_s, path.stat().st_mtime - length_s):
        misses_s = [abs(start_s - (clue_s or 0)) for start_s in starts_s]
        if min(misses_s) < 600:
            return misses_s[1] < misses_s[0]
    if ends_s[0] - starts_s[0] > max(length_s / 2, _NEAR_S):
        return True  # The first turn already has footage there.
    misses_s = [abs(start_s - end_s) for start_s, end_s in zip(starts_s, ends_s, strict=True)]
    if min(misses_s) <= _NEAR_S < max(misses_s):
        return misses_s[1] < misses_s[0]
    log.warning(
        "%s is named for an hour that comes twice as the clocks go back, and nothing tells which. "
        "The first is taken.",
        path,
    )
    return False


def _end_s(file: Recording) -> float:
    return (file.start_s or 0) + (read_header(file.path).length_s or 0)


def _by_metadata(paths: Sequence[Path], has_start: bool) -> list[Recording]:
    """None unless every file that can be read has a time of its own."""
    starts_s: dict[float, Path] = {}
    unreadable = []
    for path in track(paths, "Reading the files' metadata", len(paths)):
        if not (header := read_header(path)).is_readable:
            unreadable.append(path)
        elif header.created_s and header.created_s not in starts_s:
            starts_s[header.created_s] = path
        elif header.created_s and not has_start:
            raise InputError(
                f"{starts_s[header.created_s]} and {path} have the same creation time. If one "
                "follows the other, give the start. If they are two cameras', count one at a time."
            )
        else:
            return []
    for path in unreadable if starts_s else ():
        log.warning("%s cannot be read, so it has no time. It is left out.", path)
    return [Recording(path, start_s) for start_s, path in sorted(starts_s.items())]


def _refuse_other_cameras(cameras: dict[Path, tuple[str, ...]]) -> None:
    for one, other in pairwise(cameras):
        if cameras[one] != cameras[other]:
            raise _several_cameras(one, other)


def _refuse_numbered_cameras(
    groups: Sequence[Sequence[Path]], files: Sequence[Recording], names: dict[Path, RecordingName]
) -> None:
    """A bare number is a camera's, and no serial, if its files run beside or between another's."""
    marks = [names[file.path].camera_marks for file in files]
    unlike = (pair for pair, (a, b) in zip(pairwise(files), pairwise(marks), strict=True) if a != b)
    for one, other in islice(unlike, _PAIRS_COMPARED):
        assert one.start_s is not None and other.start_s is not None
        if other.start_s - one.start_s < (_end_s(one) - one.start_s) / 2:
            raise _several_cameras(one.path, other.path)
    for group in (set(group) for group in groups if len(group) > 3):
        paths = (file.path for file in files if file.path in group)
        runs = groupby(paths, lambda path: names[path].leading_marks)
        turns = [(camera, next(run)) for camera, run in runs]
        cameras = dict(turns)
        if len(turns) >= 2 * len(cameras) and len(set(map(len, cameras))) == 1:
            raise _several_cameras(turns[0][1], turns[1][1])


def _several_cameras(one: Path, other: Path) -> InputError:
    return InputError(
        f"{one} and {other} seem to be from different cameras. Take one camera at a time, by its "
        "own folder or by a quoted pattern such as '**/ch01_*'."
    )
