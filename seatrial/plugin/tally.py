"""Gathering the cases' records from pytest's reports, and the exit status that they add up to."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import pytest

from seatrial.causes import Cause, Finding
from seatrial.record import CaseRecord, JobRecord
from seatrial.run.case_records import with_finding


class Tally:
    def __init__(self) -> None:
        self._judged: dict[str, CaseRecord] = {}
        self.fingerprints: dict[str, list[dict[str, str]]] = {}
        self.red = 0
        self._stopped_early = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._add_unexplained(report, "could not be collected")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not hasattr(report, "seatrial_case"):
            if report.failed:
                self._add_unexplained(report, "ended its pytest worker")
            return
        case = CaseRecord.model_validate_json(report.seatrial_case)
        self._add(case)
        seen = self.fingerprints.setdefault(case.target, [])
        if report.seatrial_fingerprint and report.seatrial_fingerprint not in seen[-8:]:
            seen.append(report.seatrial_fingerprint)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Failure or error goes by the cause, not by the phase of the test in which it was raised."""
        words = {"failure": ("failed", "F", "FAILED"), "error": ("error", "E", "ERROR")}
        return words.get(getattr(report, "seatrial_outcome", ""))

    def cases(
        self, selected: Sequence[CaseRecord], unjudged: Finding, jobs: Callable[[str], tuple[JobRecord, ...]]
    ) -> tuple[CaseRecord, ...]:
        """Every selected test in order, whether it was run or not."""
        cases = {case.id: self._judged.get(case.id) or _unjudged(case, unjudged, jobs(case.id)) for case in selected}
        cases |= self._judged
        return tuple(_echo(case, cases[case.echo_of]) if case.echo_of in cases else case for case in cases.values())

    def status(self, cases: Sequence[CaseRecord], pytests: int, *, signalled: bool) -> int:
        code = pytest.ExitCode
        if signalled:
            return code.INTERRUPTED
        # xdist calls a stop by -x an interruption.
        if pytests == code.INTERRUPTED and self._stopped_early:
            return code.TESTS_FAILED
        if pytests not in (code.OK, code.TESTS_FAILED, code.NO_TESTS_COLLECTED):
            return pytests
        if pytests == code.TESTS_FAILED or any(case.red for case in cases):
            return code.TESTS_FAILED
        return code.OK if any(case.outcome == "passed" for case in cases) else code.NO_TESTS_COLLECTED

    def note_maxfail(self, maxfail: int | None) -> bool:
        """Whether that many have failed."""
        self._stopped_early = 0 < (maxfail or 0) <= self.red
        return self._stopped_early

    def _add(self, case: CaseRecord) -> None:
        """A test that fails and then has an error in its teardown is still one case."""
        known = self._judged.get(case.id)
        if known is None or not known.red:
            self._judged[case.id] = case
            self.red += case.red

    def _add_unexplained(self, report: pytest.CollectReport | pytest.TestReport, what: str) -> None:
        lines = tuple(report.longreprtext.splitlines()) or ("",)
        finding = Finding(Cause.INTERRUPTED, f"{report.nodeid} {what}: {lines[-1]}", lines, "Mend the check's code.")
        self._add(with_finding(CaseRecord(id=report.nodeid or "collection", outcome="error"), finding))


def _unjudged(case: CaseRecord, finding: Finding, jobs: tuple[JobRecord, ...]) -> CaseRecord:
    return with_finding(case.model_copy(update={"jobs": jobs}) if jobs else case, finding)


def _echo(case: CaseRecord, root: CaseRecord) -> CaseRecord:
    """A skip may only stand for a failure that the report really shows."""
    if root.red and root.cause is case.cause:
        return case.model_copy(update={"summary": f"same cause as {root.name}: [{case.cause}] {case.summary}"})
    assert case.cause is not None
    return case.model_copy(update={"outcome": "error" if case.cause.is_error else "failure", "echo_of": None})
