"""The site that `hullsight count` runs: made from its options, and kept in its output folder."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import ValidationError

from hullsight.core.errors import InputError, describe_faults
from hullsight.core.text import read_text
from hullsight.inference.model_files import shipped_name
from hullsight.media.sources import absolute_path
from hullsight.watch.count_options import ModelOptions, RecordingOptions
from hullsight.watch.events.periods import parse_time
from hullsight.watch.site.layout import Line
from hullsight.watch.site.settings import FORMAT_VERSION, Site

Tables = dict[str, Any]
HEADING = "# Written by `hullsight count`. Open it in the console: hullsight watch site.toml --stay"
_OTHER_SETTINGS = "is a count with other settings"
_MIDDLE = "middle=0.5,0,0.5,1"


def site_tables(sources: Sequence[Path], options: RecordingOptions, model: ModelOptions) -> Tables:
    """What the site file holds. Its paths are absolute, so that its folder can be moved."""
    paths = [absolute_path(source.expanduser()) for source in sources]
    zone = _zone(options.time_zone)
    start = options.start and datetime.fromtimestamp(parse_time(options.start, zone), zone)
    camera = {
        "name": None,  # For its place in the file.
        "source": [str(path) for path in paths] if paths[1:] else str(paths[0]),
        **asdict(options),
        "start": start and datetime.fromisoformat(start.isoformat()),
        "line": None,
        "time_zone": None,
        "lines": [_line(*numbered) for numbered in enumerate(options.line or [_MIDDLE], 1)],
    }
    site = {
        "format_version": FORMAT_VERSION,
        "time_zone": zone.key,
        **asdict(model),
        "model": model.model
        and (shipped_name(model.model) or str(absolute_path(model.model.expanduser()))),
        "only": list(model.only) or None,
        "cameras": [_given(camera | {"name": options.name or _camera_name(paths)})],
    }
    return _given(site)


def to_site(tables: Tables, folder: Path) -> Site:
    try:
        return Site.model_validate(tables, context=folder.absolute())
    except ValidationError as error:
        faults = re.sub(r"cameras\[1\][.:] ?", "", describe_faults(error))
        as_options = re.sub(
            r"(^|; )(\w+):", lambda it: f"{it[1]}--{it[2].replace('_', '-')}:", faults
        )
        raise InputError(f"{as_options}.") from None


def to_toml(tables: Tables) -> bytes:
    try:
        return "".join(f"{line}\n" for line in (HEADING, *_toml_lines(tables))).encode()
    except UnicodeEncodeError:
        raise InputError("A path is not UTF-8, which a site file needs. Rename it.") from None


def difference(tables: Tables, site_path: Path) -> str | None:
    """Why the count that `site_path` describes cannot go on as `tables`. Sources may be added."""
    try:
        earlier = tomllib.loads(text := read_text(site_path))
        [old], [new] = earlier.pop("cameras"), tables["cameras"]
    except (ValueError, KeyError):
        text = ""
    if not text.startswith(HEADING):
        return "is not one camera's count"
    old, new = earlier | old, tables | new
    dropped = _sources(old) - _sources(new)
    # The recorder may have deleted some of the files that a shell's pattern gave.
    if dropped == _sources(old) or any(Path(it).exists() or "*" in it for it in dropped):
        return "is a count of other recordings"
    keys = sorted((old.keys() | new.keys()) - {"cameras", "source", "format_version"})
    changed = [key for key in keys if old.get(key) != new.get(key)]
    return f"{_OTHER_SETTINGS} ({', '.join(changed)})" if changed else None


def has_same_recordings(tables: Tables, site_path: Path) -> bool:
    """Whether `site_path` describes a count that differs in its settings at most."""
    cause = difference(tables, site_path) if site_path.exists() else "is missing"
    return cause is None or cause.startswith(_OTHER_SETTINGS)


def _sources(table: Tables) -> set[str]:
    source = table.get("source")
    return set(map(str, source if isinstance(source, list) else [source]))


def _given(table: Tables) -> Tables:
    return {key: value for key, value in table.items() if value is not None and value is not False}


def _zone(name: str) -> ZoneInfo:
    if not (key := {each.lower(): each for each in available_timezones()}.get(name.lower())):
        raise InputError(
            f"'{name}' is not a time zone. Give a name such as Europe/Oslo or, for a clock that "
            "stays at UTC+1 all year, Etc/GMT-1."
        )
    return ZoneInfo(key)


def _line(number: int, text: str) -> Tables:
    name, _, numbers = text.rpartition("=")
    try:
        x1, y1, x2, y2 = map(float, numbers.split(","))
        line = {"name": name or f"line {number}", "points": [[x1, y1], [x2, y2]]}
        Line.model_validate(line)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"--line {text}: {cause}.") from None
    except ValueError:
        raise InputError(f"--line {text}: give X1,Y1,X2,Y2, as in 0.5,0.3,0.5,1.") from None
    return line


def _camera_name(paths: Sequence[Path]) -> str:
    common = Path(os.path.commonpath(paths))
    if not common.exists():
        common = Path(*takewhile(lambda part: not re.search(r"[*?[]", part), common.parts))
    name = common.stem if common.is_file() else common.name
    usable = "".join(
        letter if letter.isprintable() and letter not in "+#" else "_" for letter in name
    )
    return usable[:80].strip() or "camera"


def _toml_lines(table: Tables, prefix: str = "") -> Iterator[str]:
    """TOML Kit would do it, but is not in the base install."""
    nested = {key: table[key] for key in ("cameras", "lines") if key in table}
    for key, value in table.items():
        if isinstance(value, datetime):
            yield f"{key} = {value.isoformat()}"
        elif key not in nested:
            indent = 4 if key == "source" else None
            yield f"{key} = {json.dumps(value, ensure_ascii=False, indent=indent)}"
    for key, entries in nested.items():
        for entry in entries:
            yield f"\n[[{prefix}{key}]]"
            yield from _toml_lines(entry, f"{prefix}{key}.")
