"""Converted values that remember where they were written, and how one layer of them goes over another."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from seatrial.site.problems import Place


@dataclass(frozen=True)
class Setting:
    value: Any
    """None for null."""
    place: Place
    forced: bool = False
    """From the command line, so it wins at every level."""
    problem: str | None = None
    """Why there is no value. Empty if that has been reported, else reported when the value is needed."""


@dataclass(frozen=True)
class SettingGroup:
    place: Place
    entries: dict[str, Setting | SettingGroup] = field(default_factory=dict)

    def group(self, key: str) -> SettingGroup:
        entry = self.entries.get(key)
        return entry if isinstance(entry, SettingGroup) else SettingGroup(self.place)

    def groups(self) -> dict[str, SettingGroup]:
        return {key: entry for key, entry in self.entries.items() if isinstance(entry, SettingGroup)}

    def value(self, key: str) -> Any:
        entry = self.entries.get(key)
        return entry.value if isinstance(entry, Setting) else None

    def place_of(self, key: str) -> Place:
        return self.entries.get(key, self).place

    def without(self, *keys: str) -> SettingGroup:
        return SettingGroup(self.place, {key: entry for key, entry in self.entries.items() if key not in keys})


def is_null(entry: Setting | SettingGroup | None) -> bool:
    return isinstance(entry, Setting) and entry.value is None and entry.problem is None


def extend(parent: SettingGroup, child: SettingGroup) -> SettingGroup:
    """Lay one file over another: mappings merge, the rest replaces, and null removes.

    A null that finds nothing to remove stays, to remove what an outer level sets.
    """
    entries = dict(parent.entries)
    for key, entry in child.entries.items():
        below = entries.get(key)
        if isinstance(below, SettingGroup) and isinstance(entry, SettingGroup):
            entries[key] = extend(below, entry)
        elif is_null(entry) and below is not None and not is_null(below) and not _forced(entry):
            del entries[key]
        else:
            entries[key] = entry
    return SettingGroup(child.place, entries)


def layer(outer: SettingGroup, *inner: SettingGroup) -> SettingGroup:
    """Merge the levels of one site. The later ones win, except over the command line."""
    for group in inner:
        if not group.entries:
            continue
        entries = dict(outer.entries)
        for key, entry in group.entries.items():
            below = entries.get(key)
            if isinstance(below, SettingGroup) and isinstance(entry, SettingGroup):
                entries[key] = layer(below, entry)
            elif below is not None and (kept := _forced(below)) and not _forced(entry):
                entries[key] = kept
            else:
                entries[key] = entry
        outer = SettingGroup(group.place, entries)
    return outer


def forced_keys(group: SettingGroup) -> set[str]:
    return {key for key, entry in group.entries.items() if _forced(entry)}


def _forced(entry: Setting | SettingGroup) -> Setting | SettingGroup | None:
    """Pick the part of an entry that came from the command line."""
    if isinstance(entry, Setting):
        return entry if entry.forced else None
    parts = {key: part for key, value in entry.entries.items() if (part := _forced(value))}
    return replace(entry, entries=parts) if parts else None
