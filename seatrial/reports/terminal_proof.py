"""The terminal's account of a run that is not red: what was tested, what was not judged, and the warnings."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator

from seatrial.history.regression import amount
from seatrial.logs import printable
from seatrial.record import CaseRecord, RunRecord
from seatrial.text import counted

_MOST_TARGETS, _MOST_FIGURES, _MOST_ENTRIES, _MOST_NAMES = 30, 8, 12, 3
_HEADLINE_METRICS = ("accuracy", "efficiency")
_REPEATS = ("images_per_second",)
"""It is per_device times the devices."""


def proof_lines(record: RunRecord, width: int) -> list[str]:
    """For each target: how many checks passed, its versions, and its headline figures."""
    targets: dict[str, list[CaseRecord]] = {}
    for case in record.cases:
        if case.outcome == "passed" and not case.node:
            targets.setdefault(case.target or "other tests", []).append(case)
    lines = []
    for target, cases in list(targets.items())[:_MOST_TARGETS]:
        met = sum(each.state == "met" for case in cases for each in case.criteria)
        criteria = "1 criterion" if met == 1 else f"{met:,} criteria"
        lines.append(f"{target}: {counted(len(cases), 'check')} passed, with {criteria} met")
        if versions := _versions(record, target):
            lines += wrapped(", ".join(versions), width, "  ", "   ")
        lines += _table(list(_figures(cases)), width)
    if len(targets) > _MOST_TARGETS:
        lines.append(f"and {counted(len(targets) - _MOST_TARGETS, 'more target')}: see report.html")
    return [printable(line) for line in lines]


def caveat_lines(record: RunRecord) -> list[list[str]]:
    """A paragraph on what was not judged, and one on the warnings. Each reason stands once, with its checks."""
    not_judged: dict[str, list[str]] = {text: [] for text in record.not_judged}
    warnings: dict[str, list[str]] = {text: [] for text in record.warnings}
    for case in record.cases:
        if case.outcome == "skipped" and case.not_judged and not case.node:
            not_judged.setdefault(case.not_judged[0], []).append(case.name)
        elif case.outcome == "passed":
            for each in (each for each in case.criteria if each.state == "not judged"):
                not_judged.setdefault(each.demanded, []).append(f"{case.name}: {each.subject}")
        for text in case.warnings:
            warnings.setdefault(text, []).append(case.name)
    if untested := [case.node for case in record.cases if case.node and case.outcome == "skipped" and case.not_judged]:
        not_judged[f"{counted(len(untested), 'node')} that the sweep did not test"] = []
    return [_paragraph("Not judged", not_judged), _paragraph("Warnings", warnings)]


def _paragraph(title: str, entries: dict[str, list[str]]) -> list[str]:
    lines = [f"{title}:"] if entries else []
    for text, names in list(entries.items())[:_MOST_ENTRIES]:
        lines.append(f"  {text}:" if names else f"  {text}")
        lines += [f"    {name}" for name in names[:_MOST_NAMES]]
        if len(names) > _MOST_NAMES:
            lines.append(f"    and {len(names) - _MOST_NAMES:,} more")
    if len(entries) > _MOST_ENTRIES:
        lines.append(f"  and {len(entries) - _MOST_ENTRIES:,} more: see report.html")
    return [printable(line) for line in lines]


def _versions(record: RunRecord, target: str) -> list[str]:
    """Python's and those of the packages that the jobs imported; for a stack with none, its modules'."""
    seen = [(*key.partition(" ")[::2], value) for key, value in record.fingerprints.get(target, {}).items()]
    versions = [f"{name} {value}" for kind, name, value in seen if kind == "version"]
    return (versions or [f"{name}/{value}" for kind, name, value in seen if kind == "module"])[: 2 * _MOST_FIGURES]


def _figures(cases: Iterable[CaseRecord]) -> Iterator[tuple[str, str]]:
    """Each check's name, and its speeds and other telling metrics. Of a script, all metrics tell."""
    for case in cases:
        check, _, parameters = case.name.removeprefix("test_").partition("[")
        telling = [m for m in case.metrics if m.better or m.name in _HEADLINE_METRICS] or case.metrics
        if figures := [f"{m.name} {amount(m.value, m.unit)}" for m in telling if m.name not in _REPEATS]:
            yield check + parameters.removesuffix("]").removeprefix(case.target), ", ".join(figures[:_MOST_NAMES])


def _table(rows: list[tuple[str, str]], width: int) -> list[str]:
    shown = rows[:_MOST_FIGURES]
    column = min(width // 2, max((len(name) for name, _ in shown), default=0))
    more = [f"  and {counted(len(rows) - len(shown), 'more check')} with figures"] if len(rows) > len(shown) else []
    return [*(f"  {name:{column}}  {figures}" for name, figures in shown), *more]


def wrapped(text: str, width: int, first: str, rest: str) -> list[str]:
    """Wrap at spaces only, so that paths and options stay whole. `first` and `rest` start the lines."""
    return textwrap.wrap(
        text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False, break_long_words=False
    )
