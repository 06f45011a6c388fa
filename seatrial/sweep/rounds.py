"""The course of one node type's sweep: which jobs come next, given what the earlier ones showed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from seatrial.causes import Cause, Finding
from seatrial.jobs.prepared import PreparedJob
from seatrial.site.model import Site
from seatrial.sweep.jobs import SweepJobs, patience
from seatrial.sweep.judge_nodes import NodeJudge
from seatrial.sweep.judge_pairs import PairJudge, neighbours
from seatrial.sweep.measurements import Measurement, Nodes
from seatrial.sweep.peers import MIN_PEERS
from seatrial.sweep.selection import NodeGroup, SweepNode

_FOLLOW_UP_SHARE = 0.05
"""Of sweep.wait, for each round on nodes that the sweep has had once already."""
_MIN_WITNESSES = 6


@dataclass(frozen=True)
class Round:
    jobs: Sequence[Nodes]
    wait: float
    """Seconds for which jobs may wait for busy nodes."""
    first: bool = False
    """The nodes are new to the sweep, so their state in Slurm tells whether they are free."""


class GroupSweep:
    def __init__(
        self, site: Site, fleet: NodeGroup, probes: SweepJobs, selected: Collection[str], *, last_failed: bool = False
    ) -> None:
        self.site, self.fleet, self.probes = site, fleet, probes
        self.members = [member for member in fleet.members if member.name in selected]
        """Those that get a verdict."""
        self.witnesses: list[SweepNode] = []
        """Measured only as peers: among themselves, a few nodes or those that failed last time would all pass."""
        if last_failed or len(self.members) < MIN_PEERS:
            rest = [m for m in fleet.members if m.name not in selected and self._can_run(m)]
            self.witnesses = sorted(rest, key=lambda m: not m.free)[: max(_MIN_WITNESSES, 2 * len(self.members))]
            enough = sum(member.free for member in self.witnesses) > max(len(self.members), MIN_PEERS - 1)
            self.witnesses = [member for member in self.witnesses if member.free or not enough]
        self.readings: dict[Nodes, list[Measurement]] = {}
        self.stopped: Finding | None = None
        """Why it was cut short."""
        runnable = list(filter(self._can_run, self.members))
        self._runnable = runnable and runnable + self.witnesses

    def rounds(self) -> Iterator[Round]:
        """Ask for the next only when `readings` has every job of the last. Busy nodes hold up no idle one."""
        yield Round([(member.name,) for member in self._runnable if member.free], 0, first=True)
        yield from self._follow_up()
        if late := [(member.name,) for member in self._runnable if self._missed(member.name)]:
            yield Round(late, patience(self.site), first=True)
            if any(self.readings[nodes][-1].ran for nodes in late):
                yield from self._follow_up()

    def compute(self) -> NodeJudge:
        return NodeJudge(self.readings, self.site.sweep.tolerance)

    def network(self) -> PairJudge:
        return PairJudge(self.readings, self.site.sweep.tolerance, self.probes.min_bandwidth)

    def forecast(self) -> list[tuple[PreparedJob, int]]:
        """A sample of each kind of job, and how many of it a sweep of healthy nodes takes. Raises SiteError."""
        names = [member.name for member in self._runnable]
        found = [(self.probes.ticket((names[0],)), len(names))] if names else []
        if len(names) > 1 and not self.probes.why_no_pairs:
            found.append((self.probes.ticket((names[0], names[1])), 3 if len(names) == 3 else (len(names) + 1) // 2))
        return found

    def refused(self) -> list[str]:
        """The nodes for which Slurm took no job."""
        first = (
            (member.name, self.readings.get((member.name,), [Measurement()])[0].finding) for member in self.members
        )
        return [name for name, finding in first if finding and finding.cause is Cause.SUBMIT_REJECTED]

    def lacks_gpus(self, member: SweepNode) -> bool:
        """Slurm would refuse its job."""
        gpus = self.fleet.target.node_type.gpus
        return not member.obstacle and gpus is not None and member.gpus is not None and member.gpus < gpus.count

    def _can_run(self, member: SweepNode) -> bool:
        return not member.obstacle and not self.lacks_gpus(member)

    def _missed(self, name: str) -> bool:
        found = self.readings.get((name,), [])
        return all(reading.finding and reading.finding.cause is Cause.NEVER_STARTED for reading in found)

    def _follow_up(self) -> Iterator[Round]:
        wait = patience(self.site) * _FOLLOW_UP_SHARE
        compute = self.compute()
        yield Round([(member.name,) for member in self.members if compute.in_doubt(member.name)], wait)
        if self.probes.why_no_pairs:
            return
        # A node that is slow or unlike the others would make its partner look bad.
        compute, met = self.compute(), self.network().trials
        fit = [m.name for m in self._runnable if m.name in compute.sound and not any(compute.charges(m.name))]
        places = {member.name: member.place for member in self._runnable}
        yield Round(neighbours([name for name in fit if name not in met], places), wait)
        # Against known-good nodes, and then once more whatever has been bad only once.
        for _ in range(3):
            yield Round(self.network().next_pairs(fit), wait)
