"""Waiting for jobs and diagnosing them, and telling a failure from the echo of another."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pytest

from seatrial.causes import Cause, CheckFailed, Finding
from seatrial.diagnosis.diagnose import diagnose
from seatrial.dispatch.runner import Desk
from seatrial.jobs.evidence import read_result
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import JobResult
from seatrial.plugin.collection import plan_of
from seatrial.run.plan import Plan, Planned, Planner
from seatrial.run.settings import Context

# Two jobs that end so have not met the same thing.
_NEVER_ECHOES = (Cause.INTERRUPTED, Cause.CANCELLED, Cause.PREEMPTED, Cause.NODE_FAILURE, Cause.TIME_LIMIT)
# Each of these is a measurement of its own.
_MEASURED = (Cause.TOO_SLOW, Cause.POOR_SCALING, Cause.OUT_OF_RANGE, Cause.REGRESSION, Cause.NOT_CONVERGED)


class Verdicts:
    def __init__(self, context: Context, planner: Planner, desk: Desk) -> None:
        self._context, self._planner, self._desk = context, planner, desk
        self._tickets: dict[str, PreparedJob] = {}
        self._findings: dict[str, Finding | None] = {}
        self._reporters: dict[str, pytest.Item] = {}
        """For a job, the first selected test that fails if it does."""

    def tickets_for(self, items: Sequence[pytest.Item]) -> list[PreparedJob]:
        """Raises SiteError for a job that cannot be run."""
        tickets = []
        for item in items:
            plan = plan_of(item)
            if plan is None or item.get_closest_marker("skip"):
                continue
            for planned in plan.fixtures.values():
                if planned.key not in self._tickets:
                    tickets.append(self._ticket(planned))
                if plan.reference is None and not any(map(item.get_closest_marker, ("skipif", "xfail"))):
                    self._reporters.setdefault(planned.key, item)
        return tickets

    def result(self, planned: Planned) -> tuple[JobResult, Finding | None]:
        """Waits for the job, and has it run first if it is new."""
        if planned.key not in self._tickets:
            self._desk.request([self._ticket(planned)])
        attempts = self._desk.wait(planned.key)
        result = read_result(self._context.run, self._tickets[planned.key], planned.case.target, attempts)
        if planned.key not in self._findings:
            self._findings[planned.key] = diagnose(result, self._context.site.signatures)
        return result, self._findings[planned.key]

    def echo_of(self, planned: Planned, finding: Finding, *, itself: bool = False) -> str | None:
        """The id of the test that reports this failure's root. With `itself`, that may be a test of the same job."""
        if finding.cause is Cause.INTERRUPTED:
            return None
        framework = planned.case.target.framework
        for need in planned.definition.needs if finding.cause not in _NEVER_ECHOES + _MEASURED else ():
            for other in self._planner.jobs(need, planned.base):
                if other.key in self._reporters and (not framework or other.case.target.framework in (None, framework)):
                    theirs = self._findings.get(other.key) if other.key in self._findings else self.result(other)[1]
                    theirs = theirs or self._body_verdict(other)
                    if theirs and _same(finding, theirs):
                        return self.echo_of(other, theirs, itself=True)
        return self._reporters[planned.key].nodeid if itself and planned.key in self._reporters else None

    def _body_verdict(self, planned: Planned) -> Finding | None:
        """What the job's test makes of its result. That test may run later, or in another worker."""
        item = self._reporters[planned.key]
        plan = plan_of(item)
        if plan is None or len(plan.fixtures) > 1:
            return None
        try:
            call_body(item, dict.fromkeys(plan.fixtures, self.result(planned)[0]), plan)
        except CheckFailed as error:
            return error.finding
        except (Exception, pytest.fail.Exception, pytest.skip.Exception):  # noqa: BLE001 - it names no cause to share
            return None
        return None

    def _ticket(self, planned: Planned) -> PreparedJob:
        ticket = self._planner.ticket(planned)
        self._tickets[planned.key] = replace(ticket, files={})
        return ticket


def _same(ours: Finding, theirs: Finding) -> bool:
    # These causes say too little to go by.
    vague = (Cause.UNKNOWN, Cause.SUBMIT_REJECTED)
    return ours.cause is theirs.cause and (ours.cause not in vague or ours.summary == theirs.summary)


def call_body(item: pytest.Item, results: Mapping[str, JobResult], plan: Plan) -> None:
    """The test's body, on other results than its fixtures hold."""
    assert isinstance(item, pytest.Function)
    known = {**item.callspec.params, **(item.funcargs or {}), "target": plan.target, **results}
    item.obj(**{name: known[name] for name in inspect.signature(item.obj).parameters if name in known})
