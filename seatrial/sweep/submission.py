"""Handing a sweep's jobs to the dispatcher, so that those for busy nodes never keep others out of the queue."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from seatrial.causes import Cause, Finding
from seatrial.dispatch.dispatcher import Dispatcher
from seatrial.dispatch.state import State
from seatrial.jobs.job_logs import read_result
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Node, Unreachable
from seatrial.site.model import Site
from seatrial.sweep.measurements import Measurement, Nodes, read
from seatrial.sweep.rounds import GroupSweep, Round

STUCK_SECONDS = 120.0
"""A job that has not started by then is taken to wait for a busy node. Backfill runs every 30 s by default."""
REFRESH_SECONDS = 60.0
"""Between two looks at the nodes' states, while a job waits for a busy one."""

_WITHDRAWN = Finding(Cause.NEVER_STARTED, "taken out of the queue, since its nodes are busy")
_UNSTARTED = (State.WAITING, State.QUEUED)

States = Callable[[str | None], Mapping[str, Node]]
"""The nodes of a cluster as they are now. Raises Unreachable."""


@dataclass(eq=False)
class Batch:
    """A round under way. Its jobs are in `ready`, in `parked` or with the dispatcher."""

    sweep: GroupSweep
    round: Round
    began: float
    left: int
    ready: deque[_PendingJob] = field(default_factory=deque)
    parked: deque[_PendingJob] = field(default_factory=deque)


@dataclass(eq=False, slots=True)
class _PendingJob:
    batch: Batch
    nodes: Nodes
    busy: bool = False
    since: float = 0.0
    state: str = ""
    reason: str = ""


class SweepSubmitter:
    """Decides when each job goes to the dispatcher. Call it only from the dispatcher's thread."""

    def __init__(
        self, site: Site, run: RunFolder, dispatcher: Dispatcher, states: States, clock: Callable[[], float]
    ) -> None:
        self._site, self._run, self._dispatcher, self._states, self._clock = site, run, dispatcher, states, clock
        self._batches: list[Batch] = []
        self._out: dict[str, _PendingJob] = {}
        self._submit_limit = 0
        """The most jobs that we had in the queue when the scheduler refused one more."""
        self._active = self._refreshed = clock()

    def begin(self, sweep: GroupSweep, round: Round) -> Batch:
        batch = Batch(sweep, round, self._clock(), len(round.jobs))
        members = {node.name: node for node in sweep.group.nodes} if round.first else {}
        for nodes in round.jobs:
            node = members.get(nodes[0])
            job = _PendingJob(batch, nodes, state=node.state if node else "")
            job.busy = node is not None and (not node.free or nodes in sweep.measurements)
            if self._key(job)[0] in self._dispatcher.by_job:
                self._send(job)  # This run was resumed.
            else:
                (batch.parked if job.busy else batch.ready).append(job)
        self._batches.append(batch)
        return batch

    def step(self) -> None:
        self.collect()
        now = self._clock()
        self._batches = [batch for batch in self._batches if batch.left]
        self._notice_busy(now)
        if now - self._refreshed > REFRESH_SECONDS and (self._waiting() or any(b.parked for b in self._batches)):
            self._refresh()
        for batch in self._batches:
            self._expire(batch, now)
        self._send_more()

    def collect(self) -> None:
        """Read the jobs that have ended."""
        for key, job in list(self._out.items()):
            allocation, sweep = self._dispatcher.by_job[key], job.batch.sweep
            if allocation.state is State.DONE:
                del self._out[key]
                self._active = self._active if allocation.job.status is None else self._clock()
                result = read_result(
                    self._run, key, allocation.job.prepared.shape, sweep.jobs.target, allocation.attempts
                )
                self._settle(job, read(result, job.nodes, self._site.signatures))

    def _notice_busy(self, now: float) -> None:
        """Mark the jobs that wait for a busy node. Waiting behind this run's own jobs does not count."""
        running = [
            allocation for allocation in self._dispatcher.live if allocation.state in (State.RUNNING, State.ENDING)
        ]
        self._active = now if running else self._active
        ours = {name for allocation in running for name in allocation.nodes}
        for key, job in self._out.items():
            allocation = self._dispatcher.by_job[key]
            job.reason = allocation.reason or job.reason
            held = allocation.paused or allocation.at_own_limit or not ours.isdisjoint(job.nodes)
            if allocation.state is not State.QUEUED or held:
                job.since = now
            job.busy |= now - job.since > STUCK_SECONDS

    def _refresh(self) -> None:
        found: dict[str | None, Mapping[str, Node]] = {}
        for batch in self._batches:
            cluster = batch.sweep.jobs.cluster
            if cluster not in found:
                found[cluster] = {}
                with suppress(Unreachable):
                    found[cluster] = self._states(cluster)
            self._sort_again(batch, found[cluster])
        self._refreshed = self._clock()

    def _sort_again(self, batch: Batch, states: Mapping[str, Node]) -> None:
        def lost(job: _PendingJob) -> Node | None:
            return next((states[name] for name in job.nodes if name in states and states[name].obstacle), None)

        for key, job in self._waiting():
            if job.batch is batch and lost(job):
                self._withdraw(key)
        jobs = [*batch.ready, *batch.parked]
        batch.ready.clear()
        batch.parked.clear()
        for job in jobs:
            if node := lost(job):
                self._give_up(job, node.state if len(job.nodes) == 1 else f"{node.name} is {node.state}")
                continue
            if batch.round.first and (node := states.get(job.nodes[0])):
                # One that has already waited in vain for a node that looked free keeps its place among the busy.
                job.busy, job.state = not node.free or bool(job.reason), node.state
            (batch.parked if job.busy else batch.ready).append(job)

    def _expire(self, batch: Batch, now: float) -> None:
        hopeless = now - max(batch.began, self._active) > max(batch.round.wait, self._site.limits.queue_wait)
        if not hopeless and now - batch.began < batch.round.wait:
            return
        reason = ""
        for key, job in list(self._out.items()):
            if job.batch is batch and (job.busy or hopeless) and self._is_waiting(key):
                self._withdraw(key)
                reason = reason if job.busy else job.reason
        for line in (batch.parked, batch.ready) if hopeless else (batch.parked,):
            while line:
                job = line.popleft()
                words = "; ".join(filter(None, (job.state, job.reason or reason))) or "no reason given"
                self._give_up(job, f"{'still busy' if job.busy else 'not started'} at the deadline ({words})")

    def _send_more(self) -> None:
        room, unsubmitted = self._site.limits.jobs, list(self._dispatcher.waiting())
        if any(allocation.at_own_limit for allocation in unsubmitted):
            self._submit_limit = max(self._submit_limit, len(self._dispatcher.live), 1)
        urgent = any(batch.ready for batch in self._batches) or any(
            allocation.key not in self._out or not self._out[allocation.key].busy for allocation in unsubmitted
        )
        share = max(min(room, self._submit_limit or room) // 2, not urgent)
        waiting = self._waiting()
        for key, _ in waiting[share:]:
            self._withdraw(key)
        for batch in self._batches:
            while batch.ready and len(self._out) < room:
                self._send(batch.ready.popleft())
        free = 0 if urgent else min(share - len(waiting), room - len(self._out))
        while free > 0 and (lines := [batch.parked for batch in self._batches if batch.parked]):
            for line in lines[:free]:
                self._send(line.popleft())
                free -= 1

    def _waiting(self) -> list[tuple[str, _PendingJob]]:
        """The jobs for busy nodes that hold a place, oldest first."""
        return [(key, job) for key, job in self._out.items() if job.busy and self._is_waiting(key)]

    def _is_waiting(self, key: str) -> bool:
        allocation = self._dispatcher.by_job[key]
        return allocation.state in _UNSTARTED and not allocation.paused

    def _key(self, job: _PendingJob) -> tuple[str, int, int]:
        sweep, turn = job.batch.sweep, 0
        number = len(sweep.measurements.get(job.nodes, ()))
        while True:
            key = sweep.jobs.key(job.nodes, number, turn)
            if key not in self._dispatcher.by_job or self._dispatcher.by_job[key].job.finding != _WITHDRAWN:
                return key, number, turn
            turn += 1

    def _send(self, job: _PendingJob) -> None:
        key, number, turn = self._key(job)
        if key not in self._dispatcher.by_job:
            self._dispatcher.request(job.batch.sweep.jobs.prepare(job.nodes, number, turn))
        job.since, self._out[key] = self._clock(), job

    def _withdraw(self, key: str) -> None:
        job = self._out.pop(key)
        self._dispatcher.withdraw(key, _WITHDRAWN)
        job.batch.parked.append(job)

    def _give_up(self, job: _PendingJob, why: str) -> None:
        self._settle(job, Measurement(Finding(Cause.NEVER_STARTED, why)))

    def _settle(self, job: _PendingJob, measurement: Measurement) -> None:
        sweep = job.batch.sweep
        sweep.measurements.setdefault(job.nodes, []).append(measurement)
        job.batch.left -= 1
        if measurement.finding and measurement.finding.cause in (Cause.SCHEDULER_UNAVAILABLE, Cause.INTERRUPTED):
            sweep.stopped = sweep.stopped or measurement.finding
            for line in (job.batch.ready, job.batch.parked):
                job.batch.left -= len(line)
                line.clear()
