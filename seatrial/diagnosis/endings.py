"""An end that came from outside the job: what the scheduler's state and its lines in the log settle."""

from __future__ import annotations

import re
import signal

from seatrial.causes import Cause, Finding
from seatrial.diagnosis.log_analysis import LogAnalysis
from seatrial.diagnosis.signatures import Strength
from seatrial.diagnosis.silent_faults import rank_name
from seatrial.jobs.result import JobResult
from seatrial.jobs.slow_starts import never_began
from seatrial.schedulers.protocol import Ending

CAUSE_OF_ENDING = {
    Ending.NODE_FAILURE: Cause.NODE_FAILURE,
    Ending.PREEMPTED: Cause.PREEMPTED,
    Ending.REQUEUED: Cause.PREEMPTED,
    Ending.OUT_OF_MEMORY: Cause.HOST_OUT_OF_MEMORY,
    Ending.TIME_LIMIT: Cause.TIME_LIMIT,
    Ending.DEADLINE: Cause.TIME_LIMIT,
    Ending.CANCELLED: Cause.CANCELLED,
}
"""In order of precedence: each of the others is also logged as a cancellation."""


def outside_ending(result: JobResult, log: LogAnalysis) -> Finding | None:
    """Why the scheduler ended the job, if its last word or its lines in the log say that it did."""
    if result.attempt.ending is Ending.DEADLINE and not result.stage:
        return Finding(Cause.NEVER_STARTED, "the job did not start before its deadline", state_evidence(result))
    if result.attempt.ending is Ending.TIME_LIMIT and not result.stage and not result.ranks:
        return never_began(result.log, "it reached its time limit", state_evidence(result))
    told = [s for s in log.matches if s.strength in (Strength.DECISIVE, Strength.ENDING)]
    for ending, cause in CAUSE_OF_ENDING.items():
        hit = next((match.hit for match in told if match.cause is cause), None)
        if hit or result.attempt.ending is ending:
            summary = _summary(cause, result, hit.fields.get("node", "") if hit else "")
            return Finding(cause, summary, (*(hit.lines if hit else ()), *state_evidence(result)))
    return None


def state_evidence(result: JobResult) -> tuple[str, ...]:
    words = " ".join(filter(None, (result.attempt.state, result.attempt.detail)))
    return (f"scheduler: {words}",) if words else ()


def _summary(cause: Cause, result: JobResult, node_in_log: str) -> str:
    attempt = result.attempt
    if cause is Cause.NODE_FAILURE:
        # Never the node that a kill line comes from: that one only reports.
        node = attempt.failed_node or node_in_log or (result.nodes[0] if len(result.nodes) == 1 else "")
        if node:
            return f"node {node} failed under the job"
        return "one of the job's nodes failed; the scheduler does not say which"
    if cause is Cause.HOST_OUT_OF_MEMORY:
        killed = [rank_name(rank) for rank in result.ranks if rank.status == 128 + signal.SIGKILL]
        return f"{killed[0] if killed else 'a process'} was killed for using more memory than the job had"
    if cause is Cause.TIME_LIMIT:
        return f"the job reached its time limit of {result.shape.minutes} min{_whereabouts(result)}"
    if cause is Cause.CANCELLED:
        who = re.search(r"(?i)cancelled by (\S*\w)", f"{attempt.state} {attempt.detail}")
        if who is None:
            return "the job was cancelled"
        return f"the job was cancelled by uid {who[1]}" if who[1].isdigit() else f"the job was cancelled by {who[1]}"
    return "the job was preempted or requeued"


def _whereabouts(result: JobResult) -> str:
    if result.stage not in ("", "launch"):
        return f" in its {result.stage} stage"
    steps = [rank.step for rank in result.ranks if rank.step and not rank.ended]
    return f" while at: {steps[0]}" if steps else ""
