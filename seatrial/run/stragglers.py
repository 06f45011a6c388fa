"""Pointing from an ordinary multi-node check that was slow to the node behind it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from seatrial.causes import Cause
from seatrial.diagnosis.silent_faults import rank_name
from seatrial.history.peers import MIN_PEERS, PeerSpeeds
from seatrial.hosts import fold_hosts
from seatrial.jobs.rank_output import Rank
from seatrial.jobs.result import JobResult
from seatrial.record import SWEEP_TESTS, CaseRecord
from seatrial.run.selection import REFERENCE
from seatrial.site.cases import frameworks_of

_SLOW = (Cause.TOO_SLOW, Cause.POOR_SCALING, Cause.REGRESSION)
_TOLERANCE = 0.15
"""Wider than a sweep's, because a rank is not measured again."""
_LEAST_SHARE = 0.05
"""Of a whole step. A rank that lags by less is not what made the job slow."""


def trace_slowness(case: CaseRecord, results: Mapping[str, JobResult], command: Callable[..., str]) -> CaseRecord:
    """Name a slow case's straggler, or the sweep that would find it. `command` makes a command line for this site."""
    result = next((result for name, result in results.items() if name != REFERENCE), None)
    if case.outcome != "failure" or case.cause not in _SLOW or result is None or result.shape.nodes < 2:
        return case
    slow, peers = _stragglers(result)
    summary, evidence, advice = case.summary, case.evidence, [case.advice]
    if peers and slow:
        rank, pace = slow[0]
        more = f", and {len(slow) - 1} more are slow too" if len(slow) > 1 else ""
        summary += f"; {rank_name(rank)} is a straggler, at {peers.share(pace)}{more}"
        evidence += tuple(
            f"in job {result.job_id}, {rank_name(rank)} took {1 / pace:.3g} s for a step on its own; "
            f"the median is {1 / peers.median:.3g} s"
            for rank, pace in slow[:16]
        )
    if not result.shape.local and (nodes := case.jobs[0].nodes if case.jobs else result.nodes):
        hosts = fold_hosts(dict.fromkeys(rank.node for rank, _ in slow if rank.node))
        if hosts:
            advice = [f"All ranks wait for the slowest. Look at {hosts} first, or leave it out with sbatch.exclude."]
        nodes = tuple(dict.fromkeys((*nodes, *(result.nodes if slow else ()))))
        sweep = command(f"--site-stack={result.target.stack.name}", f"--site-nodes={fold_hosts(nodes)}", SWEEP_TESTS)
        few = f" (speeds are judged from {MIN_PEERS} nodes on, so add some)" if len(nodes) < MIN_PEERS else ""
        if frameworks_of(result.target):
            advice.append(f"To test each of this job's nodes and its network{few}: {sweep}")
    return case.model_copy(update={"summary": summary, "evidence": evidence, "advice": " ".join(filter(None, advice))})


def _stragglers(result: JobResult) -> tuple[list[tuple[Rank, float]], PeerSpeeds | None]:
    """The ranks that hold the others up, the slowest first, each with its steps a second."""
    paces = [(rank, 1 / time) for rank in result.ranks if (time := _seconds(rank, "compute_seconds"))]
    if len(paces) < 2:
        return [], None
    peers = PeerSpeeds.of([pace for _, pace in paces], _TOLERANCE)
    slow = [
        (rank, pace)
        for rank, pace in paces
        if pace < peers.blame and 1 / pace - 1 / peers.median >= _LEAST_SHARE * _seconds(rank, "step_seconds")
    ]
    return sorted(slow, key=lambda found: found[1]), peers


def _seconds(rank: Rank, fact: str) -> float:
    """A time that the rank reported, or 0."""
    time = rank.facts.get(fact)
    return time if isinstance(time, int | float) and 0 < time < math.inf else 0.0
