"""Applying --site-set and --site-swap to a site's settings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from seatrial.files import as_the_user_sees
from seatrial.site.parsing.grammar import MapOf, Rule, SectionRule, site_rule
from seatrial.site.parsing.settings import Setting, SettingGroup, extend
from seatrial.site.parsing.settings_reader import SettingsReader, rule_for, spell
from seatrial.site.parsing.yaml_tree import YamlMapping, YamlNode, YamlScalar, parse
from seatrial.site.problems import Place, Problems, SiteError, shown, suggestion
from seatrial.site.values import MODULE, ValueKind

_SET = "--site-set"


def apply_sets(site: SettingGroup, sets: Iterable[str], problems: Problems, variables: set[str]) -> SettingGroup:
    for text in sets:
        path, equals, value = text.partition("=")
        place = Place(_SET, key=path)
        try:
            if not equals or not path:
                raise ValueError("expected KEY=VALUE, as in sbatch.reservation=maint")
            keys, rule = _follow(path.strip().split("."), site, creates=value.lstrip().startswith("{"))
            node = _value(value, rule)
        except (ValueError, SiteError) as error:
            problems.add(place, str(error))
            continue
        for key in reversed(keys):
            node = YamlMapping([(YamlScalar(key, 0, True), node)], 0)
        change = SettingsReader(_SET, str(as_the_user_sees()), problems, variables, forced=True).read(
            node, site_rule(), Place(_SET)
        )
        assert isinstance(change, SettingGroup)
        site = replace(extend(site, change), place=site.place)
    return site


def apply_swaps(site: SettingGroup, swaps: Iterable[str], problems: Problems) -> SettingGroup:
    """Replace the modules that --site-swap names. All swaps happen at once, so one never feeds another."""
    owners = [(kind, *owner) for kind in ("node_types", "stacks") for owner in site.group(kind).groups().items()]
    listed = [module for _, _, owner in owners for module in owner.value("modules") or ()]
    table: dict[str, str] = {}
    for text in swaps:
        old, _, new = (part.strip() for part in text.partition("="))
        place = Place("--site-swap", key=text)
        if not old or not _is_module(new):
            problems.add(place, "expected OLD=NEW, as in TensorFlow/2.4.0=TensorFlow/2.5.0")
        elif old not in listed:
            problems.add(place, f"the site loads no module {shown(old)}; {suggestion(old, listed)}")
        elif table.setdefault(old, new) != new:
            problems.add(place, f"{old} is already swapped for {table[old]}")
    for kind, name, owner in owners:
        modules = owner.value("modules") or ()
        if any(module in table for module in modules):
            swapped = Setting(tuple(table.get(module, module) for module in modules), owner.place_of("modules"))
            change = SettingGroup(site.group(kind).place, {name: SettingGroup(owner.place, {"modules": swapped})})
            site = extend(site, SettingGroup(site.place, {kind: change}))
    return site


def _is_module(text: str) -> bool:
    try:
        return bool(MODULE.convert(text, ""))
    except ValueError:
        return False


def _follow(parts: list[str], group: SettingGroup, creates: bool) -> tuple[list[str], Rule]:
    """Split a dotted path into keys, and find its rule. A name may hold dots itself, as the stack tf-2.15 does."""
    keys: list[str] = []
    rule: Rule = site_rule()
    while parts:
        if not isinstance(rule, SectionRule | MapOf):
            raise ValueError(f"{'.'.join(keys)} has no keys of its own; set it as a whole")
        length = 1
        if isinstance(rule, MapOf) and isinstance(rule.value, ValueKind):
            length = len(parts)
        elif isinstance(rule, MapOf):
            known = [size for size in range(1, len(parts) + 1) if ".".join(parts[:size]) in group.entries]
            length = max(known, default=len(parts) if creates else 1)
            # A misspelt name would add a stack or node type, and leave the intended one as it was.
            implied = parts[0] == "default" and not group.entries
            if not known and keys in (["stacks"], ["node_types"]) and not creates and not implied:
                raise ValueError(f"{keys[0]} has no {shown(parts[0])}; {suggestion(parts[0], group.entries)}")
        key, parts = spell(rule, ".".join(parts[:length])), parts[length:]
        keys.append(key)
        rule, group = rule_for(rule, key), group.group(key)
    if keys == ["extends"]:
        raise ValueError("can only stand in a file")
    return keys, rule


def _value(text: str, rule: Rule) -> YamlNode:
    if not isinstance(rule, ValueKind) and text.lstrip().startswith(("[", "{")) and (node := parse(text, "value")):
        return node
    return YamlScalar(text, 0, quoted=text != "null")
