"""Writes rules to the site file, and keeps them on their line or zone when that is renamed."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hullsight.core.errors import InputError
from hullsight.watch.counting.redrawing import predecessors, same_direction
from hullsight.watch.site.edit import with_camera_changes, with_tables
from hullsight.watch.site.layout import CameraLayout, Line
from hullsight.watch.site.load import parse_site
from hullsight.watch.site.rules import Rule
from hullsight.watch.site.settings import CameraSettings


def require_unedited(text: str, path: Path, running: Sequence[Rule]) -> None:
    if parse_site(text, path).rules != tuple(running):
        raise InputError(
            f"The rules were edited in {path} after the service read it, and saving would undo "
            "that. Restart the service first, or send it SIGHUP."
        )


def with_rules(text: str, rules: Sequence[Rule]) -> str:
    tables = [rule.model_dump(mode="json", exclude_defaults=True) for rule in rules]
    whole = [{key: _plain(value) for key, value in table.items()} for table in tables]
    return with_tables(text, "rules", whole)


def with_redrawn_camera(
    text: str, path: Path, running: CameraSettings, new: CameraLayout, values: Mapping[str, Any]
) -> str:
    """Write the `values` that give a camera the `new` shapes, and let its rules follow those."""
    before = parse_site(text, path).rules
    after = tuple(_after_redrawing(rule, running.name, running, new) for rule in before)
    text = with_camera_changes(text, path, running, values)
    return text if after == before else with_rules(text, after)


def _after_redrawing(rule: Rule, camera: str, old: CameraLayout, new: CameraLayout) -> Rule:
    """The rule with the new names of its shape and direction.

    One that other cameras share stays as it is, as does one whose shape is gone. The site is then
    refused, with the rule's name.
    """
    if rule.cameras != (camera,):
        return rule
    for zone, before in predecessors(old.zones, new.zones).items():
        if before.name == rule.zone:
            return rule.model_copy(update={"zone": zone.name})
    for line, former in predecessors(old.lines, new.lines).items():
        if former.name == rule.line:
            direction = rule.direction and _same_way(rule.direction, former, line)
            return rule.model_copy(update={"line": line.name, "direction": direction})
    return rule


def _same_way(direction: str, old: Line, new: Line) -> str:
    """A word that the line still has keeps its meaning, though it was put on the other side."""
    if direction in (new.direction(1), new.direction(-1)):
        return direction
    return same_direction(direction, old, new)


def _plain(value: object) -> object:
    """5 knots are written as 5, and not as 5.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
