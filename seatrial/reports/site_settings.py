"""The resolved site as blocks of YAML, in which a setting that several targets share appears once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import yaml

from seatrial.site.show import HIDDEN

MAX_TARGETS, MAX_SCRIPTS, MAX_BLOCKS, MAX_LINES = 40, 50, 100, 2000
"""The scripts are those of one target. The lines are shared out among the blocks."""
_MAX_LINE = 500

_Setting = tuple[tuple[str, ...], Any]
"""The keys that lead to a value, and the value."""


@dataclass(frozen=True)
class SettingsBlock:
    title: str
    lines: list[str]


@dataclass(frozen=True)
class SiteSettings:
    blocks: list[SettingsBlock]
    left_out: dict[str, int]
    """How many of each thing."""


def site_settings(site: Mapping[str, Any]) -> SiteSettings:
    """Make a block for the site, and one for each set of targets that share settings, the largest set first."""
    own = {key: value for key, value in site.items() if key not in ("targets", "not_judged")}
    # A webhook's address is a secret that no name gives away, and the page is sent to others.
    own["notify"] = [HIDDEN] if own.get("notify") else None
    everyone = site.get("targets", [])
    targets = everyone[:MAX_TARGETS]
    holders: dict[tuple[tuple[str, ...], str], tuple[_Setting, list[str]]] = {}
    for target in targets:
        for path, value in _settings(_in_effect(target)):
            holders.setdefault((path, repr(value)), ((path, value), []))[1].append(target["id"])
    shared: dict[tuple[str, ...], list[_Setting]] = {}
    for setting, ids in holders.values():
        shared.setdefault(tuple(ids), []).append(setting)
    groups = [("The site", list(_settings(own)))]
    for names in sorted(shared, key=len, reverse=True):
        groups.append(("Every target" if len(names) == len(everyone) > 1 else ", ".join(names), shared[names]))
    texts = [(title, _yaml(settings)) for title, settings in groups[:MAX_BLOCKS]]
    most = MAX_LINES if sum(len(lines) for _, lines in texts) <= MAX_LINES else MAX_LINES // len(texts)
    scripts = {name for target in targets for name in islice(target.get("scripts", {}), MAX_SCRIPTS, None)}
    return SiteSettings(
        [SettingsBlock(title, lines[:most]) for title, lines in texts],
        {
            "more target": len(everyone) - len(targets),
            "more script": len(scripts),
            "more block": len(groups) - len(texts),
            "more line": sum(len(lines[most:]) for _, lines in texts),
        },
    )


def _in_effect(target: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the settings of the checks that do not run on the target. One that is switched off still says so."""
    running = {run.partition("/")[0] for run in target["runs"]}
    checks = {
        name: settings if name in running else {"enabled": None if settings.get("enabled", True) else False}
        for name, settings in target.get("checks", {}).items()
    }
    scripts = dict(islice(target.get("scripts", {}).items(), MAX_SCRIPTS))
    return {**target, "checks": checks, "scripts": scripts, "id": None, "runs": None}


def _settings(values: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[_Setting]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _settings(value, (*path, key))
        # A variable that is set to nothing is still set.
        elif value not in (None, [], "") or (value == "" and path[-1:] == ("env",)):
            yield (*path, key), value


def _yaml(settings: list[_Setting]) -> list[str]:
    tree: dict[str, Any] = {}
    for (*parents, key), value in settings:
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[key] = value
    lines = yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, width=1 << 30).splitlines()
    return [line if len(line) <= _MAX_LINE else f"{line[:_MAX_LINE]} [cut]" for line in lines]
