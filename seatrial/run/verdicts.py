"""A run's verdicts together: which test reports a slow job, and which failures only echo another."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Sequence

from seatrial.causes import Cause, Finding
from seatrial.record import CaseRecord
from seatrial.run.results import JudgedJob, Results
from seatrial.run.selection import REFERENCE, SelectedTest, Verdict

_NEVER_ECHOES = (
    # Two jobs that end so have not met the same thing.
    *(Cause.INTERRUPTED, Cause.CANCELLED, Cause.PREEMPTED, Cause.NODE_FAILURE, Cause.TIME_LIMIT),
    # Each of these is a measurement of its own.
    *(Cause.TOO_SLOW, Cause.POOR_SCALING, Cause.OUT_OF_RANGE, Cause.REGRESSION, Cause.NOT_CONVERGED),
)
_VAGUE = (Cause.UNKNOWN, Cause.SUBMIT_REJECTED)
"""Two failures of these causes are the same only if their words are."""


class Verdicts:
    def __init__(self, tests: Sequence[SelectedTest], results: Results) -> None:
        self._results = results
        self._tests = {test.case.id: test for test in tests}
        self._reporters = {
            key: test.case.id for test in reversed(tests) if test.sure_to_report for key in test.jobs.values()
        }
        """For a job, the first test that is red if the job fails."""
        self._unjudged = Counter(key for test in tests if REFERENCE not in test.jobs for key in test.jobs.values())
        self._told: set[str] = set()
        """The slow jobs that a red case reports."""
        self._verdicts: dict[str, Verdict] = {}
        self._cases: dict[str, CaseRecord] = {}
        self._lock = threading.Lock()

    def add(self, verdict: Verdict) -> CaseRecord:
        """Take a test's verdict. Returns its case as far as that is known now, waiting for the jobs that it needs."""
        name = verdict.case.id
        jobs = self._tests[name].jobs if name in self._tests else {}
        with self._lock:
            if REFERENCE not in jobs:
                self._unjudged.subtract(jobs.values())
            case = self._with_regression(verdict, [key for key in verdict.slow_jobs if self._unjudged[key] <= 0])
            # Two tests can have one id, and a worker can die after its test was judged.
            if name not in self._cases or not self._cases[name].red:
                self._verdicts[name], self._cases[name] = verdict, case
        root = self._root_of(verdict, self._results.wait)
        return case.model_copy(update={"outcome": "skipped", "echo_of": root}) if root else case

    def cases(self, unjudged: Callable[[SelectedTest], CaseRecord]) -> tuple[CaseRecord, ...]:
        """Every selected test's case in order, whether it was judged or not, and then any others."""
        with self._lock:
            verdicts = dict(self._verdicts)
            judged = {
                name: case if case.red else self._with_regression(verdicts[name], verdicts[name].slow_jobs)
                for name, case in self._cases.items()
            }
        cases = {name: judged.get(name) or unjudged(test) for name, test in self._tests.items()} | judged
        roots = {
            name: self._root_of(verdict, self._results.peek) or verdict.case.echo_of
            for name, verdict in verdicts.items()
        }
        return tuple(_folded(case, cases, roots) if roots.get(case.id) else case for case in cases.values())

    def _with_regression(self, verdict: Verdict, last_for: Sequence[str]) -> CaseRecord:
        """A slow job is reported by the tests that read the slow speed, and else by the last of its tests to pass.

        `last_for` are the jobs of which no other test is still to come.
        """
        if verdict.as_regression is None or verdict.case.outcome == "skipped":
            return verdict.case
        is_last = not self._told.issuperset(last_for)
        if not verdict.read_slow_speed and (verdict.case.red or not is_last):
            return verdict.case
        self._told.update(verdict.slow_jobs)
        return verdict.case if verdict.case.red else verdict.as_regression

    def _root_of(self, verdict: Verdict, judged: Callable[[str], JudgedJob | None]) -> str | None:
        """The id of a test that fails in the same way, on a job that this one's needs."""
        case, key = verdict.case, verdict.blamed_job
        if case.cause is None or case.cause is Cause.INTERRUPTED:
            return None
        needs = self._results.requests[key].needs if key else verdict.needs
        if case.cause in _NEVER_ECHOES:
            needs = ()
        for need in needs:
            reporter = self._reporters.get(need)
            if reporter is None or reporter == case.id:
                continue
            job, theirs = judged(need), self._verdicts.get(reporter)
            finding = job.finding if job else None
            if finding is None and theirs and theirs.blamed_job == need and theirs.case.cause:
                finding = Finding(theirs.case.cause, theirs.case.summary)
            words = verdict.words or case.summary
            if finding and finding.cause is case.cause and (case.cause not in _VAGUE or finding.summary == words):
                return reporter
        # A comparison with the reference leaves a failed job to that job's own test.
        return self._reporters.get(key) if key and REFERENCE in self._tests[case.id].jobs else None


def _folded(case: CaseRecord, cases: dict[str, CaseRecord], roots: dict[str, str | None]) -> CaseRecord:
    """The case as a skipped echo. A skip may only stand for a failure that the report really shows."""
    seen, name = set(), case.id
    while name not in seen and (further := roots.get(name)):
        seen.add(name)
        name = further
    root = cases.get(name)
    assert case.cause is not None
    if root and name not in seen and root.red and root.cause is case.cause:
        summary = f"same cause as {root.name}: [{case.cause}] {case.summary}"
        return case.model_copy(update={"outcome": "skipped", "echo_of": name, "summary": summary})
    return case.model_copy(update={"outcome": "error" if case.cause.is_error else "failure", "echo_of": None})
