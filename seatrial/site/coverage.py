"""Refusing a site in which a check would vanish: all that it configures must run somewhere, and be able to fail."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from seatrial.site.cases import Case, cases
from seatrial.site.checks import CHECKS, Check
from seatrial.site.model import Target
from seatrial.site.parsing.settings import SettingGroup, layer
from seatrial.site.parsing.targets import TargetSource
from seatrial.site.problems import Problems


def judge_coverage(site: SettingGroup, sources: Sequence[TargetSource], problems: Problems) -> None:
    """Note each check, script or stack that would run nowhere or could never fail.

    Parts with faults of their own are passed over, since what follows from a fault would only mislead.
    """
    faults = problems.faulty_keys()
    if any("." not in key or _decides_where(key) for key in faults):
        return
    checks = [
        name for name, spec in CHECKS.items() if spec.settings and not any(_is_about(key, name) for key in faults)
    ]
    for each in sources:
        for check in checks:
            for case in cases(each.target, check):
                _judge_case(each, check, case, problems)
    levels = [(site, list(sources))]
    for stack in site.group("stacks").groups().values():
        levels.append((stack, [each for each in sources if each.stack is stack]))
    for node_type in site.group("node_types").groups().values():
        levels.append((node_type, [each for each in sources if each.node_type is node_type]))
    for level, reached in levels:
        for check, group in level.group("checks").groups().items():
            if check in checks and group.value("enabled") is not False:
                _judge_check(check, group, [each.target for each in reached], problems)
    if not any(key.startswith("scripts.") for key in faults):
        _judge_scripts_and_stacks(site, sources, problems)


def _decides_where(key: str) -> bool:
    parts = key.split(".")
    structural = {"packages", "node_types", "gpus", "modules"}.intersection(parts[2:]) or len(parts) <= 3
    return parts[0] in ("stacks", "node_types") and bool(structural)


def _is_about(key: str, check: str) -> bool:
    return f"checks.{check}" in key.replace("-", "_").lower()


def _judge_scripts_and_stacks(site: SettingGroup, sources: Sequence[TargetSource], problems: Problems) -> None:
    running = {name for each in sources for name in each.target.scripts}
    for name, script in site.group("scripts").groups().items():
        if name not in running:
            problems.add(script.place, "applies nowhere: none of its stacks runs on any of its node types")
    checked = {each.target.stack.name for each in sources if _has_check(each.target)}
    for each in sources:
        if each.target.stack.name not in checked:
            remedy = "declare its `packages`, turn a check on, or give it a script"
            problems.add(each.stack.place, f"the stack {each.target.stack.name} gets no check; {remedy}")


def _has_check(target: Target) -> bool:
    """The vendor's tool does not count: it checks the node, and not the stack."""
    return any(not case.by_tool for check in CHECKS for case in cases(target, check))


def _judge_check(check: str, group: SettingGroup, targets: list[Target], problems: Problems) -> None:
    """Note a check or variant that one level of the site configures, if it applies to none of that level's targets."""
    why = f"it needs {CHECKS[check].needs(check)}" if targets else "no stack runs on this node type"
    enabled = [target for target in targets if getattr(target.checks, check).enabled]
    if targets and not enabled:
        return
    found = [case for target in enabled for case in cases(target, check)]
    if not found:
        variants = [variant for target in enabled for variant in getattr(target.checks, check).variants.values()]
        if variants and not any(variant.enabled for variant in variants):
            problems.add(group.place, f"has no variant that is on; to turn it off, write `{check}: false`")
        elif not any(_turned_off(target, check) for target in targets):
            problems.add(group.place, f"applies nowhere: {why}")
        return
    for name, variant in group.group("variants").groups().items():
        states = [getattr(target.checks, check).variants.get(name) for target in enabled]
        wanted = variant.value("enabled") is not False and all(state and state.enabled for state in states)
        if wanted and not any(case.target.variant == name for case in found):
            problems.add(variant.place, f"applies nowhere: {why}")


def _turned_off(target: Target, check: str) -> bool:
    """Tell whether the site says false to a check that could run here."""
    settings: Check = getattr(target.checks, check)
    default = target.checks.model_copy(update={check: type(settings)(enabled=True)})
    return not settings.enabled and any(cases(replace(target, checks=default), check))


def _judge_case(each: TargetSource, check: str, case: Case, problems: Problems) -> None:
    target = case.target
    group = each.checks.group(check)
    group = layer(group, group.group("variants").group(target.variant or ""))
    if objection := CHECKS[check].validate(case.settings, case.ranks):
        problems.add(group.place_of(objection.key) if objection.key else group.place, objection.text)
    if target.stack.launcher == ("none",) and case.ranks > 1:
        remedy = f"name a launcher, give the check one node and one rank, or write `{check}: false`"
        problems.add(each.stack.place_of("launcher"), f"none starts one rank, and {check} needs more; {remedy}")
