"""Changes keys and tables of a site file, with all else left as it was typed."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import pairwise, product, zip_longest
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, InlineTable

from hullsight.core.errors import InputError
from hullsight.watch.site.load import parse_site
from hullsight.watch.site.settings import CameraSettings

_HEADER = re.compile(r"""\s*\[+\s*["']?[a-z]""")
_ENTRY_LISTS = ("lines", "zones", "water", "ignore", "points")


def with_camera_changes(
    text: str, path: Path, running: CameraSettings, values: Mapping[str, Any]
) -> str:
    """As `with_camera_keys`, but it undoes nothing that was typed since `running` was read."""
    cameras = parse_site(text, path).cameras
    index = next((index for index, it in enumerate(cameras) if it.name == running.name), None)
    if index is None or any(getattr(cameras[index], it) != getattr(running, it) for it in values):
        raise InputError(
            f"Camera '{running.name}' was edited in {path} after the service read it, and saving "
            "would undo that. Restart the service first, or send it SIGHUP."
        )
    return with_camera_keys(text, index, values)


def with_camera_keys(text: str, index: int, values: Mapping[str, Any]) -> str:
    """`values` are plain lists and dicts. None removes a key."""

    def on_each_key(step: Callable[[Any, str, Any], None]) -> Callable[[Any], None]:
        def change(document: Any) -> None:
            for key, value in values.items():
                step(document["cameras"][index], key, value)

        return change

    wanted = tomllib.loads(text)
    camera = wanted["cameras"][index] | dict(values)
    wanted["cameras"][index] = {key: value for key, value in camera.items() if value is not None}
    # In one step, removing an entry and editing the next would look like editing the first.
    return _edited(text, wanted, on_each_key(_remove_entries), on_each_key(_update))


def with_tables(text: str, key: str, tables: Sequence[Mapping[str, Any]]) -> str:
    """Make these the `[[key]]` tables. Those that stay as they were are not touched."""
    new = list(map(dict, tables))
    wanted = tomllib.loads(text) | {key: new}
    if not new and key != "cameras":  # A site must say that it has no cameras.
        del wanted[key]

    def update(document: Any) -> None:
        if new and document.get(key):
            _update_entries(document[key], new)
        else:
            document.pop(key, None)
            if key in wanted:
                document[key] = AoT(list(map(_table, new))) if new else []

    return _edited(text, wanted, lambda document: _remove_entries(document, key, new), update)


def _edited(text: str, wanted: Mapping[str, Any], *steps: Callable[[Any], None]) -> str:
    edited = text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    for step in steps:
        step(document := tomlkit.parse(edited))
        edited = _with_comments(edited, tomlkit.dumps(document))
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(edited) == wanted:
            return edited.replace("\n", "\r\n") if "\r\n" in text else edited
    raise InputError("The site file cannot be edited safely. Put each camera's tables together.")


def _remove_entries(table: Any, key: str, new: Any) -> None:
    """Remove the entries of a list, such as shapes, that no entry of `new` stems from."""
    old = table.get(key)
    if old and new and isinstance(old, Mapping):
        _remove_entries(old, "points", new.get("points"))
    elif old and isinstance(old, list) and isinstance(new, list) and new:
        entries = old.unwrap()  # type: ignore[attr-defined]
        for index in sorted(_left_over(entries, new), reverse=True):
            del old[index]


def _left_over(old: list[Any], new: list[Any]) -> set[int]:
    """The places in `old` that remain once the likest entries of the two lists are paired."""
    likeness = {
        (at_old, at_new): _likeness(before, after)
        for (at_old, before), (at_new, after) in product(enumerate(old), enumerate(new))
    }
    old_left, new_left = set(range(len(old))), set(range(len(new)))
    for at_old, at_new in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if likeness[at_old, at_new] and at_old in old_left and at_new in new_left:
            old_left.remove(at_old)
            new_left.remove(at_new)
    return old_left


def _likeness(old: Any, new: Any) -> float:
    """The share of corners, or of keys, that two entries have in common. A name outweighs all."""
    if isinstance(old, list):
        return sum(corner in old for corner in new) / len(new)
    if not isinstance(old, dict):
        return float(old == new)
    is_namesake = "name" in old and old["name"] == new.get("name")
    if "points" in old:
        return 2 * is_namesake + _likeness(old["points"], new["points"])
    return 2 * is_namesake + sum(old.get(key) == it for key, it in new.items()) / max(len(new), 1)


def _update(table: Any, key: str | int, new: Any) -> None:
    """Touch only what differs, so that the rest keeps its spelling and its comments."""
    old = table[key] if isinstance(key, int) else table.get(key)
    if old == new:
        return
    if new is None:
        del table[key]
    elif isinstance(old, Mapping):
        # New keys come first, since tomlkit loses a table of dotted keys once it is empty.
        for inner in dict.fromkeys([*new, *old]):
            _update(table[key], inner, new.get(inner))
    elif old and key in _ENTRY_LISTS:
        _update_entries(old, new)
    elif key in ("lines", "zones") and old is None and not isinstance(table, InlineTable):
        table[key] = AoT([_table(entry) for entry in new])
    elif key == "calibration" and not isinstance(table, InlineTable):
        table[key] = _table(new)
    else:
        table[key] = _inline(new)


def _update_entries(entries: Any, new: list[Any]) -> None:
    for index, entry in enumerate(new):
        if index < len(entries):
            _update(entries, index, entry)
        else:
            entries.append(_table(entry) if isinstance(entries, AoT) else _inline(entry))


def _table(values: Mapping[str, Any]) -> Any:
    table = tomlkit.table()
    table.update({key: _inline(value) for key, value in values.items()})
    return table


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(inner) for key, inner in value.items()})
        return table
    if isinstance(value, list):
        array: Array = tomlkit.array()
        array.extend(map(_inline, value))
        return array.multiline(any(isinstance(entry, dict) for entry in value))
    return value


def _with_comments(before: str, after: str) -> str:
    """The statements of `after` among the comment lines of `before`.

    To tomlkit, a comment above a header belongs to the table before it. It would drop the comment
    with that table, and put a new table between the comment and its header.
    """
    (old, comments), new = _statements(before), _statements(after)[0]
    lines, matcher = list[str](), SequenceMatcher(None, _keys(old), _keys(new), autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for above, line in zip_longest(comments[old_start:old_end], new[new_start:new_end]):
            if above is not None and (line is not None or any(map(str.strip, above))):
                lines += above
            elif line and _HEADER.match(line):
                lines.append("")
            if line is not None:
                lines.append(line)
    return "\n".join(lines)


def _statements(text: str) -> tuple[list[str], list[list[str]]]:
    """The statements, of which the last is empty, and the comments and blank lines above each."""
    statements, comments = [], [list[str]()]
    for line in text.removesuffix("\n").split("\n"):
        if line.strip()[:1] in ("", "#"):
            comments[-1].append(line)
        else:
            statements.append(line)
            comments.append([])
    return [*statements, ""], comments


def _keys(lines: list[str]) -> list[str]:
    """Headers repeat, so each is told from the others by the line below it."""
    return [line + below if _HEADER.match(line) else line for line, below in pairwise([*lines, ""])]
