"""Judging a finished case against the site's history."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from seatrial.causes import Cause, Finding
from seatrial.history.comparability import family_of, work_of
from seatrial.history.fingerprint import merge, observe
from seatrial.history.recent_runs import RecentRuns, read_recent_runs
from seatrial.history.regression import confirm, regression, remarks, with_baselines
from seatrial.history.store import History
from seatrial.jobs.result import JobResult
from seatrial.record import CaseRecord, MetricRecord
from seatrial.run.case_records import with_finding
from seatrial.run.plan import Plan
from seatrial.run.settings import Context


@dataclass(frozen=True)
class Checked:
    case: CaseRecord
    results: Mapping[str, JobResult]
    """By fixture name."""
    plan: Plan | None


class Baselines:
    def __init__(self, context: Context) -> None:
        self._context = context

    def review(self, checked: Checked, again: Callable[[int], Checked]) -> tuple[CaseRecord, dict[str, str]]:
        """The case as it is to be reported, and what its jobs showed of the target's fingerprint.

        `again(n)` runs the test's jobs for the nth time after the first, and judges them.
        """
        case, plan = checked.case, checked.plan
        if plan is None:
            return case, {}
        ran = [
            (name, plan.fixtures[name].job, found) for name, found in checked.results.items() if name in plan.fixtures
        ]
        work = {
            key if len(ran) == 1 else f"{name} {key}": value
            for name, job, result in (ran if case.metrics else ())
            for key, value in work_of(job, result.shape).items()
        }
        case = case.model_copy(update={"work": work, "family": family_of(case.id, plan.target.stack)})
        if ran and any(metric.better for metric in case.metrics):
            case = case.model_copy(update={"metrics": with_baselines(case, self._past)})
            case = self._judge_speeds(case, again) if case.outcome == "passed" else case
        return case, merge([observe(result, login=job.login) for _, job, result in ran])

    @cached_property
    def _past(self) -> RecentRuns:
        return read_recent_runs(History(self._context.site.history), self._context.run_id)

    def _judge_speeds(self, case: CaseRecord, again: Callable[[int], Checked]) -> CaseRecord:
        if finding := _not_a_number(case):
            return with_finding(case, finding)
        repeats: list[CaseRecord] = []

        def measure_again() -> tuple[MetricRecord, ...]:
            if repeats and repeats[-1].red:
                return ()
            repeats.append(again(len(repeats) + 1).case)
            return () if repeats[-1].red else repeats[-1].metrics

        metrics = confirm(case.metrics, measure_again)
        last = repeats[-1] if repeats else case
        earlier = [
            job.model_copy(update={"note": job.note or "slow, so it was measured again"})
            for attempt in [case, *repeats][:-1]
            for job in attempt.jobs
        ]
        update = {"metrics": metrics, "jobs": (*last.jobs, *earlier), "notes": (*case.notes, *remarks(metrics))}
        case = case.model_copy(update=update)
        command = shlex.join(["seatrial", "accept", self._context.site_argument, "--reason", "WHY"])
        slow = regression(metrics, command)
        if slow and last.cause:
            # Neither cleared nor confirmed: what stopped the second measurement is the verdict.
            evidence = (f"It was being measured again because {slow.summary}.", *last.evidence)
            return with_finding(case, Finding(last.cause, last.summary, evidence, last.advice))
        return with_finding(case, slow) if slow else case


def _not_a_number(case: CaseRecord) -> Finding | None:
    names = [metric.name for metric in case.metrics if metric.better and metric.value is None]
    return Finding(Cause.WRONG_RESULT, f"the speed {names[0]} is not a finite number") if names else None
