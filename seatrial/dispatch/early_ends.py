"""What becomes of a pool's jobs when one of its shared allocations ends before it was told to."""

from __future__ import annotations

from dataclasses import replace

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import Allocations
from seatrial.dispatch.pools import Pool, SharedAllocation, packing_of
from seatrial.dispatch.state import Allocation, State
from seatrial.hosts import expand_hosts, fold_hosts
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.slow_starts import given_up, log_is_listed
from seatrial.logs import printable, tail
from seatrial.schedulers.protocol import CallersAllocation, Ending
from seatrial.site.model import Limits

_SILENT_SECONDS = 120.0
"""Beyond limits.results_grace. The script may need 75 s to clear up after a job and to try its nodes."""
_TAKEN_AWAY = (Cause.PREEMPTED, Cause.NODE_FAILURE, Cause.TIME_LIMIT, Cause.STALLED)
"""After one of these, another allocation may well do better."""
_GAVE_UP = 1
"""The script's exit status when its nodes take no further job."""


class EarlyEnds:
    def __init__(
        self, run: RunFolder, allocations: Allocations, limits: Limits, here: CallersAllocation | None
    ) -> None:
        self._run, self._allocations, self._limits, self._here = run, allocations, limits, here
        self.bad_nodes: set[str] = set()
        self.notes: list[str] = []
        """One for each dead node that no check reports."""

    def job_ended(self, turn: Allocation, shared: SharedAllocation) -> None:
        """A job that found one of its nodes dead takes the allocation with it."""
        finding = turn.job.finding
        if finding and finding.cause is Cause.NODE_FAILURE and shared.allocation.state is not State.DONE:
            self.bad_nodes.update(self._dead_nodes(shared.allocation))
            self._allocations.finish(shared.allocation, finding)

    def watch(self, shared: SharedAllocation, now: float) -> None:
        """End an allocation whose script does not follow its orders."""
        silence, longest = now - shared.heard, _SILENT_SECONDS + self._limits.results_grace
        if silence > min(longest, self._limits.start) and (turn := self._logging_in(shared)):
            if silence > self._limits.start:
                log = self._run.log(turn.key, turn.id)
                self._allocations.finish(turn, given_up(log, self._limits.start))
        elif silence > longest:
            dead = self._dead_nodes(shared.allocation)
            silent = Finding(Cause.STALLED, "its script did not follow its orders")
            finding = Finding(Cause.NODE_FAILURE, f"{fold_hosts(dead)} stopped responding") if dead else silent
            self._allocations.finish(shared.allocation, finding)

    def _logging_in(self, shared: SharedAllocation) -> Allocation | None:
        """The job that the script has started, and that has not begun."""
        turn = next((turn for turn in shared.turns if turn.state is State.QUEUED), None)
        return turn if turn and log_is_listed(self._run.log(turn.key, turn.id)) else None

    def allocation_ended(self, shared: SharedAllocation) -> None:
        allocation, pool = shared.allocation, shared.pool
        dead = self._dead_nodes(allocation) if _lost_a_node(allocation) else []
        # The script runs on the first node, so that is where its start hung.
        dead = dead or list(allocation.nodes[:1] if _hung_at_its_start(allocation) else ())
        unreported = [node for node in dead if node not in self.bad_nodes]
        self.bad_nodes.update(dead)
        for turn in reversed(shared.turns):
            if turn.state is State.QUEUED:
                self._allocations.hand_back(turn)
                pool.waiting.appendleft(turn)
            elif turn.ending is None and turn.state is not State.DONE:
                self._end_turn(turn, allocation, node_is_reported=bool(dead) and not unreported)
                unreported = unreported if turn.job.status == 0 else []
        if unreported:
            note = f"{fold_hosts(unreported)} failed under job {allocation.id}, while no check was running there."
            self.notes.append(f"{note} {allocation.job.finding.summary}." if allocation.job.finding else note)
        if not shared.closing and pool.next_job():
            self._go_on(pool, shared)

    def _end_turn(self, turn: Allocation, allocation: Allocation, *, node_is_reported: bool) -> None:
        """A job that was running ends as its allocation did, unless that was through no fault of its own."""
        finding, ending = allocation.job.finding, allocation.ending or Ending.LOST
        cause = finding.cause if finding else None
        if turn.job.status == 0:
            self._allocations.ended_as(turn, Ending.COMPLETED, "", "")
        elif self._here and allocation.job.status != _GAVE_UP and finding is None:
            summary = f"allocation {self._here.id} ended, or Seatrial's step in it was cancelled"
            self._allocations.finish(turn, Finding(Cause.CANCELLED, summary))
        elif node_is_reported:
            self._allocations.retry(turn, "cut short by a failed node")
        elif finding and cause is Cause.PREEMPTED:
            self._allocations.retry(turn, finding.summary)
        elif ending is Ending.TIME_LIMIT or cause is Cause.TIME_LIMIT:
            what = "cut short by the time limit of its shared allocation"
            if packing_of(turn).hold or self._here:
                self._allocations.retry(turn, what)
            else:
                self._allocations.again(turn, what, alone=True)
        elif finding:
            self._allocations.finish(turn, finding)
        else:
            # Running out of memory may have been the fate of an earlier job in it.
            ending, word = (Ending.FAILED, "") if ending is Ending.OUT_OF_MEMORY else (ending, allocation.last_word)
            self._allocations.ended_as(turn, ending, word, allocation.detail, allocation.failed_node)

    def _go_on(self, pool: Pool, shared: SharedAllocation) -> None:
        """Have the allocation replaced, or else settle the pool's jobs if no other is left to run them."""
        allocation = shared.allocation
        final = _final_finding(shared)
        pool.lost += not shared.inherited
        if final is None and pool.lost <= self._limits.retries * max(1, pool.planned):
            pool.owed += 1
        elif not pool.open:
            alone = not self._here and _might_run_alone(allocation)
            finding = final or self._too_many(pool, allocation)
            if allocation.id:
                finding = replace(
                    finding, evidence=(*finding.evidence, f"{allocation.job.prepared.label} was job {allocation.id}")
                )
            pool.owed = 0
            for job in pool.take_all():
                if alone:
                    self._allocations.unpack(job)
                else:
                    self._allocations.finish(job, finding)

    def _too_many(self, pool: Pool, allocation: Allocation) -> Finding:
        finding = allocation.job.finding
        how = finding.summary if finding else allocation.last_word or "no word of how"
        times = f"{pool.lost} times" if pool.lost > 1 else "once"
        summary = f"the allocation that it was to share ended early {times} (limits.retries), at last so: {how}"
        log = tuple(map(printable, tail(self._run.log(allocation.key, allocation.id))[-10:]))
        preempted = finding is not None and finding.cause is Cause.PREEMPTED
        return Finding(Cause.PREEMPTED if preempted else Cause.NEVER_STARTED, summary, log)

    def _dead_nodes(self, allocation: Allocation) -> list[str]:
        if allocation.failed_node:
            return list(expand_hosts(allocation.failed_node))
        if not allocation.nodes or allocation.handle is None:
            return []
        dead = self._allocations.poller(allocation).scheduler.dead_nodes(allocation.nodes, allocation.handle.cluster)
        only_one = len(allocation.nodes) == 1 and allocation.ending is Ending.NODE_FAILURE
        return dead or (list(allocation.nodes) if only_one else [])


def _lost_a_node(allocation: Allocation) -> bool:
    finding = allocation.job.finding
    return allocation.ending is Ending.NODE_FAILURE or (finding is not None and finding.cause is Cause.NODE_FAILURE)


def _hung_at_its_start(allocation: Allocation) -> bool:
    finding = allocation.job.finding
    return allocation.started is not None and finding is not None and finding.cause is Cause.NEVER_STARTED


def _final_finding(shared: SharedAllocation) -> Finding | None:
    """Why another allocation would fare no better, or is not wanted."""
    allocation = shared.allocation
    if (
        allocation.job.finding
        and allocation.job.finding.cause not in _TAKEN_AWAY
        and not _hung_at_its_start(allocation)
    ):
        return allocation.job.finding
    # `seatrial cancel` gives the order to end.
    if shared.orders.has_end() or (allocation.ending is Ending.CANCELLED and allocation.started is None):
        return Finding(Cause.CANCELLED, "the allocation that it was to share was cancelled")
    return None


def _might_run_alone(allocation: Allocation) -> bool:
    """Whether the trouble may lie in sharing: the request was too large or too long, or the script could not go on."""
    finding = allocation.job.finding
    if finding is None:
        return allocation.job.status == _GAVE_UP
    return allocation.hopeless or finding.cause in (Cause.SUBMIT_REJECTED, Cause.STALLED)
