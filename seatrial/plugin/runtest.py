"""Running one test: its jobs are judged before its body, and its report carries a record of the case."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from contextlib import suppress
from dataclasses import replace

import pytest

from seatrial.causes import Cause, CheckFailed, Finding, NotReported
from seatrial.fixtures import RESULTS
from seatrial.jobs.result import JobResult
from seatrial.plugin.collection import plan_of
from seatrial.plugin.verdicts import Verdicts, call_body
from seatrial.record import CaseRecord
from seatrial.reports.junit import case_text
from seatrial.run.case_records import finding_from, one_line, unjudged, with_finding, with_results
from seatrial.run.plan import Plan, Planned
from seatrial.run.results import Baselines, Checked
from seatrial.run.settings import Context
from seatrial.sweep.stragglers import trace_slowness

CASE = pytest.StashKey[CaseRecord]()
"""On a test that makes its own record. Its outcome must agree with what the test raises."""


class Checking:
    def __init__(self, context: Context, verdicts: Verdicts) -> None:
        self._context, self._verdicts = context, verdicts
        self._baselines = Baselines(context)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Runs before fixtures are made, so that none of them meets the result of a job that went wrong."""
        __tracebackhide__ = True
        plan = plan_of(item)
        if plan is None:
            return
        if plan.skip_reason:
            pytest.skip(plan.skip_reason)
        results = item.stash[RESULTS] = {}
        for name, planned in plan.fixtures.items():
            results[name], finding = self._verdicts.result(planned)
            finding = _wrong_earlier(item, name, results, plan) or finding
            if finding is None:
                continue
            # The first job is the one that the message names.
            item.stash[RESULTS] = {name: results[name]} | results
            self._skip_if_echo(item, planned, finding, itself=plan.reference is not None)
            raise CheckFailed(finding)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Only a test of one job is folded: two tests of several could each be taken for the other's echo."""
        __tracebackhide__ = True
        try:
            return (yield)
        except CheckFailed as error:
            plan = plan_of(item)
            if plan is not None and len(plan.fixtures) == 1:
                self._skip_if_echo(item, next(iter(plan.fixtures.values())), error.finding)
            raise

    def _skip_if_echo(self, item: pytest.Item, planned: Planned, finding: Finding, *, itself: bool = False) -> None:
        __tracebackhide__ = True
        root = self._verdicts.echo_of(planned, finding, itself=itself)
        if root is not None:
            case = with_finding(with_results(unjudged(item, self._context), item.stash[RESULTS]), finding)
            item.stash[CASE] = case.model_copy(update={"outcome": "skipped", "echo_of": root})
            pytest.skip(f"same cause as {root.partition('::')[2]}")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        results = item.stash.get(RESULTS, {})
        if report.when == "teardown":
            item.stash[RESULTS] = {}
        if report.passed and report.when != "call":
            return report
        case = item.stash.get(CASE, None) if report.when != "teardown" else None
        checked = Checked(case or self._case(item, call, report, results), results, plan_of(item))
        case, fingerprint = self._baselines.review(checked, lambda repeat: self._again(item, repeat))
        case = trace_slowness(case, results, self._context.command)
        if case.red:
            report.outcome, report.longrepr = "failed", case_text(case)
        elif report.skipped and not hasattr(report, "wasxfail"):
            report.longrepr = (item.nodeid.partition("::")[0], (item.location[1] or 0) + 1, f"Skipped: {case.summary}")
        if case.jobs:
            report.duration = case.jobs[0].seconds
        # Plain attributes survive the trip from an xdist worker.
        report.__dict__.update(
            seatrial_case=case.model_dump_json(), seatrial_outcome=case.outcome, seatrial_fingerprint=fingerprint
        )
        return report

    def _case(
        self,
        item: pytest.Item,
        call: pytest.CallInfo[None],
        report: pytest.TestReport,
        results: Mapping[str, JobResult],
    ) -> CaseRecord:
        case = with_results(unjudged(item, self._context), results)
        if report.failed:
            error = call.excinfo.value if call.excinfo else AssertionError(str(report.longrepr))
            return with_finding(case, finding_from(error, report.longreprtext))
        if report.skipped:
            reason = (
                report.longrepr[2] if isinstance(report.longrepr, tuple) else f"expected to fail: {report.wasxfail}"
            )
            return case.model_copy(update={"outcome": "skipped", "summary": one_line(reason.removeprefix("Skipped: "))})
        return case.model_copy(update={"outcome": "passed"})

    def _again(self, item: pytest.Item, repeat: int) -> Checked:
        """Run the test's jobs once more, as new jobs, and judge them as the first were."""
        plan = plan_of(item)
        assert plan is not None
        results: dict[str, JobResult] = {}
        verdict: Finding | None = None
        for name, planned in plan.fixtures.items():
            results[name], finding = self._verdicts.result(replace(planned, repeat=repeat))
            if finding and verdict is None:
                results, verdict = {name: results[name]} | results, finding
        if verdict is None:
            try:
                call_body(item, results, plan)
            except (Exception, pytest.fail.Exception) as error:  # noqa: BLE001 - whatever a test raises is its verdict
                verdict = finding_from(error)
        case = with_results(unjudged(item, self._context), results).model_copy(update={"outcome": "passed"})
        return Checked(with_finding(case, verdict) if verdict else case, results, plan)


def _wrong_earlier(item: pytest.Item, name: str, results: Mapping[str, JobResult], plan: Plan) -> Finding | None:
    """A wrong result in an attempt that was then preempted still counts."""
    for earlier in results[name].earlier:
        cut = replace(earlier, retry=results[name])
        if finding := _wrong_so_far(item, cut, {**results, name: cut}, plan):
            return replace(finding, summary=f"{finding.summary}, in job {earlier.job_id} before it was preempted")
    return None


def _wrong_so_far(item: pytest.Item, cut: JobResult, results: Mapping[str, JobResult], plan: Plan) -> Finding | None:
    for rank in cut.ranks:
        # A rank that lost its peers to the preemption may name the network or the launch.
        if rank.error and rank.error.cause and rank.error.cause not in (Cause.NETWORK, Cause.MPI_LAUNCH):
            return Finding(rank.error.cause, rank.error.message)
    if not any(not cut.shape.records or rank.metrics or rank.facts or rank.ended for rank in cut.ranks):
        return None
    # Anything but a verdict means that the attempt was cut short before it had a result.
    with suppress(Exception, pytest.skip.Exception):
        try:
            call_body(item, results, plan)
        except NotReported:
            return None
        except AssertionError as error:
            return finding_from(error)
    return None
