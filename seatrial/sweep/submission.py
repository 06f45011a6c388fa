"""Handing a sweep's jobs to the dispatcher, so that those for busy nodes never keep others out of the queue."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import Ledger
from seatrial.dispatch.state import Entry, Stage
from seatrial.jobs.evidence import read_result
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Unreachable
from seatrial.schedulers.slurm.inventory import Node
from seatrial.site.model import Site
from seatrial.sweep.measurements import Measurement, Nodes, read
from seatrial.sweep.rounds import GroupSweep, Round
from seatrial.sweep.selection import cluster_of

STUCK_SECONDS = 120.0
"""A job that has not started by then is taken to wait for a busy node. Backfill runs every 30 s by default."""
REFRESH_SECONDS = 60.0
"""Between two looks at the nodes' states, while a job waits for a busy one."""

_OWN_LIMIT = re.compile(r"(QOS|Assoc)\w*(Max|Grp|Limit)|Max\w+Per")
_WITHDRAWN = Finding(Cause.NEVER_STARTED, "taken out of the queue, since its nodes are busy")
_UNSTARTED = (Stage.WAITING, Stage.QUEUED)

States = Callable[[str | None], Mapping[str, Node]]
"""The nodes of a cluster as they are now. Raises Unreachable."""


@dataclass(eq=False)
class Batch:
    """A round under way. Its jobs are in `ready`, in `parked` or with the dispatcher."""

    survey: GroupSweep
    round: Round
    began: float
    left: int
    ready: deque[_Errand] = field(default_factory=deque)
    parked: deque[_Errand] = field(default_factory=deque)


@dataclass(eq=False, slots=True)
class _Errand:
    batch: Batch
    nodes: Nodes
    busy: bool = False
    since: float = 0.0
    state: str = ""
    reason: str = ""


class Feeder:
    """Call it only from the dispatcher's thread. Each job's end is added to its survey's readings."""

    def __init__(self, site: Site, run: RunFolder, ledger: Ledger, states: States, clock: Callable[[], float]) -> None:
        self._site, self._run, self._ledger, self._states, self._clock = site, run, ledger, states, clock
        self._batches: list[Batch] = []
        self._out: dict[str, _Errand] = {}
        self._slurms_limit = 0
        """The most jobs that we had in the queue when Slurm refused one more."""
        self._active = self._refreshed = clock()

    def begin(self, survey: GroupSweep, round: Round) -> Batch:
        batch = Batch(survey, round, self._clock(), len(round.jobs))
        members = {member.name: member for member in survey.fleet.members} if round.first else {}
        for nodes in round.jobs:
            member = members.get(nodes[0])
            errand = _Errand(batch, nodes, state=member.state if member else "")
            errand.busy = member is not None and (not member.free or nodes in survey.readings)
            if self._key(errand)[0] in self._ledger.entries:
                self._send(errand)  # This run was resumed.
            else:
                (batch.parked if errand.busy else batch.ready).append(errand)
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
        self._feed()

    def collect(self) -> None:
        """Read the jobs that have ended."""
        for key, errand in list(self._out.items()):
            entry, survey = self._ledger.entries[key], errand.batch.survey
            if entry.stage is Stage.DONE:
                del self._out[key]
                self._active = self._active if entry.attempt.status is None else self._clock()
                result = read_result(self._run, entry.ticket, survey.probes.target, entry.attempts)
                self._settle(errand, read(result, errand.nodes, self._site.signatures))

    def _notice_busy(self, now: float) -> None:
        """Waiting behind this run's own jobs is not waiting for a busy node."""
        running = [entry for entry in self._ledger.live.values() if entry.stage in (Stage.RUNNING, Stage.SETTLING)]
        self._active = now if running else self._active
        ours = {name for entry in running for name in entry.attempt.nodes}
        for key, errand in self._out.items():
            entry = self._ledger.entries[key]
            errand.reason = entry.reason or errand.reason
            held = entry.paused or _OWN_LIMIT.search(entry.reason) or not ours.isdisjoint(errand.nodes)
            if entry.stage is not Stage.QUEUED or held:
                errand.since = now
            errand.busy |= now - errand.since > STUCK_SECONDS

    def _refresh(self) -> None:
        found: dict[str | None, Mapping[str, Node]] = {}
        for batch in self._batches:
            cluster = cluster_of(self._site, batch.survey.probes.target)
            if cluster not in found:
                found[cluster] = {}
                with suppress(Unreachable):
                    found[cluster] = self._states(cluster)
            self._sort_again(batch, found[cluster])
        self._refreshed = self._clock()

    def _sort_again(self, batch: Batch, states: Mapping[str, Node]) -> None:
        def lost(errand: _Errand) -> Node | None:
            return next((states[name] for name in errand.nodes if name in states and states[name].out_of_service), None)

        for key, errand in self._waiting():
            if errand.batch is batch and lost(errand):
                self._withdraw(key)
        errands = [*batch.ready, *batch.parked]
        batch.ready.clear()
        batch.parked.clear()
        for errand in errands:
            if node := lost(errand):
                self._give_up(errand, node.standing if len(errand.nodes) == 1 else f"{node.name} is {node.standing}")
                continue
            if batch.round.first and (node := states.get(errand.nodes[0])):
                # One that has already waited in vain for a node that looked free keeps its place among the busy.
                errand.busy, errand.state = not node.free or bool(errand.reason), node.standing
            (batch.parked if errand.busy else batch.ready).append(errand)

    def _expire(self, batch: Batch, now: float) -> None:
        barren = now - max(batch.began, self._active) > max(batch.round.wait, self._site.limits.queue_wait)
        if not barren and now - batch.began < batch.round.wait:
            return
        reason = ""
        for key, errand in list(self._out.items()):
            if errand.batch is batch and (errand.busy or barren) and self._is_waiting(key):
                self._withdraw(key)
                reason = reason if errand.busy else errand.reason
        for line in (batch.parked, batch.ready) if barren else (batch.parked,):
            while line:
                errand = line.popleft()
                words = "; ".join(filter(None, (errand.state, errand.reason or reason))) or "no reason given"
                self._give_up(errand, f"{'still busy' if errand.busy else 'not started'} at the deadline ({words})")

    def _feed(self) -> None:
        room, ledger = self._site.limits.jobs, self._ledger
        heads = [queue[0] for queue in ledger.waiting.values() if queue and queue[0].stage is Stage.WAITING]
        if any(map(_refused, heads)):
            self._slurms_limit = max(self._slurms_limit, len(ledger.live), 1)
        urgent = any(batch.ready for batch in self._batches) or any(
            entry.stage is Stage.WAITING and not (entry.ticket.key in self._out and self._out[entry.ticket.key].busy)
            for queue in ledger.waiting.values()
            for entry in queue
        )
        share = max(min(room, self._slurms_limit or room) // 2, not urgent)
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

    def _waiting(self) -> list[tuple[str, _Errand]]:
        """The jobs for busy nodes that hold a place, oldest first."""
        return [(key, errand) for key, errand in self._out.items() if errand.busy and self._is_waiting(key)]

    def _is_waiting(self, key: str) -> bool:
        entry = self._ledger.entries[key]
        return entry.stage in _UNSTARTED and not entry.paused

    def _key(self, errand: _Errand) -> tuple[str, int, int]:
        survey, turn = errand.batch.survey, 0
        number = len(survey.readings.get(errand.nodes, ()))
        while True:
            key = survey.probes.key(errand.nodes, number, turn)
            if key not in self._ledger.entries or self._ledger.entries[key].attempt.finding != _WITHDRAWN:
                return key, number, turn
            turn += 1

    def _send(self, errand: _Errand) -> None:
        key, number, turn = self._key(errand)
        if key not in self._ledger.entries:
            self._ledger.add(errand.batch.survey.probes.ticket(errand.nodes, number, turn))
        errand.since, self._out[key] = self._clock(), errand

    def _withdraw(self, key: str) -> None:
        errand = self._out.pop(key)
        self._ledger.finish(self._ledger.entries[key], _WITHDRAWN)
        errand.batch.parked.append(errand)

    def _give_up(self, errand: _Errand, why: str) -> None:
        self._settle(errand, Measurement(Finding(Cause.NEVER_STARTED, why)))

    def _settle(self, errand: _Errand, reading: Measurement) -> None:
        survey = errand.batch.survey
        survey.readings.setdefault(errand.nodes, []).append(reading)
        errand.batch.left -= 1
        if reading.finding and reading.finding.cause in (Cause.SCHEDULER_UNAVAILABLE, Cause.INTERRUPTED):
            survey.stopped = survey.stopped or reading.finding
            for line in (errand.batch.ready, errand.batch.parked):
                errand.batch.left -= len(line)
                line.clear()


def _refused(entry: Entry) -> bool:
    return bool(entry.attempt.name) and "limit" in entry.reason.lower()
