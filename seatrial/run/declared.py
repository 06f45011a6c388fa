"""What a site declares, and no case of a run has judged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from seatrial.record import CaseRecord
from seatrial.site.checks import CHECKS
from seatrial.site.gaps import cases_by_check, expectations, files_of_tests, script_may_show, uncovered, why_not
from seatrial.site.model import Site, Target


def left_unjudged(site: Site, cases: Sequence[CaseRecord], partial: bool) -> list[str]:
    """One line for each. What a case leaves open itself, such as a speed with no floor, is in that case.

    A partial run does not list what it left out. It names only what no run could judge, on the targets that it has.
    """
    by_target: dict[str, list[CaseRecord]] = {}
    for case in cases:
        by_target.setdefault(case.target, []).append(case)
    targets = [target for target in site.targets if not partial or target.id in by_target]
    lines = uncovered(site, targets)
    for target in targets:
        own = by_target.get(target.id, [])
        lines += _unshown_expectations(site, target, own, partial)
        if not partial and (missing := _missing_tests(target, own)):
            lines.append(f"{target.id}: {', '.join(missing)}: pytest did not collect {'them' if missing[1:] else 'it'}")
    if not partial:
        lines += [f"tests: {path}: it gave no test" for path in _paths_without_a_case(site, cases)]
    return lines


def _unshown_expectations(site: Site, target: Target, cases: Sequence[CaseRecord], partial: bool) -> Iterator[str]:
    shown = {each.subject for case in cases for each in case.criteria}
    # A job that failed, or was left out, might have shown it.
    excused = partial or any(case.cause for case in cases)
    for key in expectations(site, target):
        why = "" if script_may_show(key, target) else why_not(key, target)
        if key not in shown and (why or not excused):
            yield f"{target.id}: {key}: {why or 'no job of this run showed it'}"


def _missing_tests(target: Target, cases: Sequence[CaseRecord]) -> list[str]:
    """The bundled tests that the site file calls for and the run lacks, as after pytest's --ignore."""
    wanted = []
    for check, found in cases_by_check(target).items():
        for case in found:
            tests = [CHECKS[check].test]
            if case.reference:
                tests.append("test_scaling")
            if getattr(case.settings, "login", False):
                tests.append("test_imports_on_login_node")
            wanted += [f"{test}[{case.id}]" for test in tests if test]
    present = {case.name for case in cases if not case.file}
    return [name for name in wanted if name not in present]


def _paths_without_a_case(site: Site, cases: Sequence[CaseRecord]) -> Iterator[Path]:
    files = {(site.path.parent / file).resolve() for file in {case.file for case in cases} if file}
    for path in site.tests:
        inside = any(file.is_relative_to(path.resolve()) for file in files)
        # A folder may hold only links to files elsewhere.
        if not inside and files.isdisjoint(file.resolve() for file in files_of_tests(path)):
            yield path
