"""An end that came from outside the job: what the scheduler's state and its lines in the log settle."""

from __future__ import annotations

import re
import signal

from seatrial.causes import Cause, Finding
from seatrial.diagnosis.log_analysis import LogAnalysis
from seatrial.diagnosis.signatures import Strength
from seatrial.diagnosis.silent_faults import rank_name
from seatrial.jobs.result import JobResult

_STATES = {
    Cause.NODE_FAILURE: ("NODE_FAIL", "BOOT_FAIL"),
    Cause.PREEMPTED: ("PREEMPTED", "REQUEUED", "REQUEUE_HOLD"),
    Cause.HOST_OUT_OF_MEMORY: ("OUT_OF_MEMORY",),
    Cause.TIME_LIMIT: ("TIMEOUT", "DEADLINE"),
    Cause.CANCELLED: ("CANCELLED",),
}
"""In order of precedence: each of the others is also logged as a cancellation."""


def outside_ending(result: JobResult, log: LogAnalysis) -> Finding | None:
    attempt = result.attempt
    state = attempt.state.partition(" ")[0].rstrip("+")
    if state == "DEADLINE" and not result.stage:
        return Finding(Cause.NEVER_STARTED, "the job did not start before its deadline", state_evidence(result))
    told = [s for s in log.matches if s.strength in (Strength.DECISIVE, Strength.ENDING)]
    for cause, states in _STATES.items():
        hit = next((sighting.hit for sighting in told if sighting.cause is cause), None)
        # Slurm often marks only the step as out of memory.
        if hit or state in states or (cause is Cause.HOST_OUT_OF_MEMORY and states[0] in attempt.detail):
            summary = _summary(cause, result, hit.fields.get("node", "") if hit else "")
            return Finding(cause, summary, (*(hit.lines if hit else ()), *state_evidence(result)))
    return None


def state_evidence(result: JobResult) -> tuple[str, ...]:
    words = " ".join(filter(None, (result.attempt.state, result.attempt.detail)))
    return (f"scheduler: {words}",) if words else ()


def _summary(cause: Cause, result: JobResult, node_in_log: str) -> str:
    attempt = result.attempt
    if cause is Cause.NODE_FAILURE:
        # Never the node after ON in Slurm's kill line: that one only reports.
        node = attempt.failed_node or node_in_log or (result.nodes[0] if len(result.nodes) == 1 else "")
        return (
            f"node {node} failed under the job" if node else "one of the job's nodes failed; Slurm does not say which"
        )
    if cause is Cause.HOST_OUT_OF_MEMORY:
        killed = [rank_name(rank) for rank in result.ranks if rank.status == 128 + signal.SIGKILL]
        return f"{killed[0] if killed else 'a process'} was killed for using more memory than the job had"
    if cause is Cause.TIME_LIMIT:
        return f"the job reached its time limit of {result.shape.minutes} min{_whereabouts(result)}"
    if cause is Cause.CANCELLED:
        who = re.search(r"(?i)cancelled by (\S*\w)", f"{attempt.state} {attempt.detail}")
        return f"the job was cancelled by {'uid ' * who[1].isdigit()}{who[1]}" if who else "the job was cancelled"
    return "the job was preempted or requeued"


def _whereabouts(result: JobResult) -> str:
    if result.stage not in ("", "launch"):
        return f" in its {result.stage} stage"
    steps = [rank.step for rank in result.ranks if rank.step and not rank.ended]
    return f" while at: {steps[0]}" if steps else ""
