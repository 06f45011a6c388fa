"""Turning a test, its jobs and its verdict into a record."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Iterable, Mapping

import pytest

from seatrial.causes import Cause, CheckFailed, Finding
from seatrial.diagnosis.advice import advice_for
from seatrial.jobs.result import JobResult
from seatrial.logs import printable
from seatrial.plugin.collection import plan_of, rerun_argument
from seatrial.record import CaseRecord, JobRecord, MetricRecord
from seatrial.run.settings import Context

_CAUSED = re.compile(rf"\[({'|'.join(cause.value for cause in Cause)})\] (.*)")
_MAX_SUMMARY, _MAX_LINE, _MAX_LINES, _MAX_LOGS = 1000, 500, 120, 8


def unjudged(item: pytest.Item, context: Context) -> CaseRecord:
    """What stands in the report until the test has a verdict."""
    plan = plan_of(item)
    fields: dict[str, object] = {}
    if plan is not None:
        variant = re.sub(r"(^|/)\d+n$", "", plan.id.removeprefix(plan.target.id)) if plan.target.nodes else ""
        fields = {"target": plan.target.id, "variant": variant.lstrip("/"), "node_count": plan.target.nodes}
    description = (inspect.getdoc(getattr(item, "function", None)) or "") if hasattr(item, "function") else ""
    rerun = context.command(rerun_argument(item))
    case = CaseRecord(id=item.nodeid, outcome="error", description=description.partition("\n")[0], rerun=rerun)
    return case.model_copy(update=fields)


def with_finding(case: CaseRecord, finding: Finding) -> CaseRecord:
    lines = [line for entry in finding.evidence for line in printable(str(entry)).split("\n")]
    if len(lines) > _MAX_LINES:
        lines = [*lines[: _MAX_LINES // 2], f"... {len(lines) - _MAX_LINES} lines left out", *lines[-_MAX_LINES // 2 :]]
    update = {
        "outcome": "error" if finding.cause.is_error else "failure",
        "cause": finding.cause,
        "summary": one_line(finding.summary),
        "evidence": tuple(line[:_MAX_LINE] for line in lines),
        "advice": finding.advice or advice_for(finding.cause),
    }
    return case.model_copy(update=update)


def with_results(case: CaseRecord, results: Mapping[str, JobResult]) -> CaseRecord:
    """A test that compares with a reference reports only the figures that it worked out."""
    judged = [result for name, result in results.items() if name != "reference"]
    jobs = [job_record(result) for result in judged]
    for result in judged:
        jobs += [job_record(each, each.attempt.finding.summary) for each in result.earlier if each.attempt.finding]
    metrics, curves = {}, {}
    for result in reversed(judged):
        if "reference" not in results and result.ranks:
            metrics.update(result.metrics)
            curves.update({name: _finite(values) for name, values in result.ranks[0].curves.items()})
        metrics.update(result.measured)
    if "reference" in results:
        jobs.append(job_record(results["reference"], "the reference"))
    records = tuple(MetricRecord(name=m.name, value=m.value, unit=m.unit, better=m.better) for m in metrics.values())
    return case.model_copy(update={"jobs": tuple(jobs), "metrics": records, "curves": curves})


def job_record(result: JobResult, note: str = "") -> JobRecord:
    """Of many ranks' logs, those that went wrong come first."""
    ranks = sorted(result.ranks, key=lambda rank: (rank.error is None, rank.status == 0))[:_MAX_LOGS]
    logs = [result.log] if result.stage or result.log.exists() else []
    return JobRecord(
        id=result.job_id,
        nodes=result.nodes,
        seconds=round(result.attempt.seconds, 3),
        script=str(result.folder / "job.sh") if result.attempt.name else "",
        logs=tuple(map(str, [*logs, *(rank.log for rank in ranks)])),
        note=note,
    )


def finding_from(error: BaseException, traceback: str = "") -> Finding:
    """The verdict behind whatever a test raised."""
    if isinstance(error, CheckFailed):
        return error.finding
    first, *rest = str(error).splitlines() or [""]
    if not isinstance(error, AssertionError | pytest.fail.Exception):
        summary = f"the check itself raised {type(error).__name__}: {first}"
        return Finding(Cause.UNKNOWN, summary, tuple(traceback.splitlines()), "Mend the check's code.")
    if match := _CAUSED.fullmatch(first):
        return Finding(Cause(match[1]), match[2], tuple(rest))
    return Finding(Cause.WRONG_RESULT, first or "an assert failed", tuple(traceback.splitlines() or rest))


def one_line(text: str) -> str:
    line = " ".join(printable(text[: 4 * _MAX_SUMMARY]).split())
    return line if len(line) <= _MAX_SUMMARY else f"{line[:_MAX_SUMMARY]}..."


def _finite(values: Iterable[float]) -> tuple[float | None, ...]:
    return tuple(value if math.isfinite(value) else None for value in values)
