"""The course of one node type's sweep: which jobs come next, given what the earlier ones showed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from seatrial.causes import Cause, Finding
from seatrial.history.peers import MIN_PEERS
from seatrial.jobs.prepared import PreparedJob
from seatrial.schedulers.protocol import Node
from seatrial.site.model import Site
from seatrial.sweep.jobs import SweepJobs, busy_wait
from seatrial.sweep.judge_nodes import NodeJudge
from seatrial.sweep.judge_pairs import PairJudge, neighbours
from seatrial.sweep.measurements import Measurement, Nodes
from seatrial.sweep.selection import NodeGroup

_FOLLOW_UP_SHARE = 0.05
"""Of sweep.wait, for each round on nodes that the sweep has had once already."""
_MIN_EXTRA_PEERS = 6


@dataclass(frozen=True)
class Round:
    jobs: Sequence[Nodes]
    wait: float
    """Seconds for which jobs may wait for busy nodes."""
    first: bool = False
    """The nodes are new to the sweep, so their state in the scheduler tells whether they are free."""


class GroupSweep:
    def __init__(
        self, site: Site, group: NodeGroup, jobs: SweepJobs, selected: Collection[str], *, last_failed: bool = False
    ) -> None:
        self.site, self.group, self.jobs = site, group, jobs
        self.nodes = [node for node in group.nodes if node.name in selected]
        """Those that get a verdict."""
        self.extra_peers: list[Node] = []
        """Measured only as peers: among themselves, a few nodes or those that failed last time would all pass."""
        if last_failed or len(self.nodes) < MIN_PEERS:
            rest = [m for m in group.nodes if m.name not in selected and self._can_run(m)]
            self.extra_peers = sorted(rest, key=lambda m: not m.free)[: max(_MIN_EXTRA_PEERS, 2 * len(self.nodes))]
            enough = sum(node.free for node in self.extra_peers) > max(len(self.nodes), MIN_PEERS - 1)
            self.extra_peers = [node for node in self.extra_peers if node.free or not enough]
        self.measurements: dict[Nodes, list[Measurement]] = {}
        self.stopped: Finding | None = None
        """Why it was cut short."""
        runnable = list(filter(self._can_run, self.nodes))
        self._runnable = runnable and runnable + self.extra_peers

    def rounds(self) -> Iterator[Round]:
        """The rounds of jobs, idle nodes first. Ask for the next only when `measurements` has every job of the last."""
        yield Round([(node.name,) for node in self._runnable if node.free], 0, first=True)
        yield from self._follow_up()
        if late := [(node.name,) for node in self._runnable if self._missed(node.name)]:
            yield Round(late, busy_wait(self.site), first=True)
            if any(self.measurements[nodes][-1].ran for nodes in late):
                yield from self._follow_up()

    def judge_nodes(self) -> NodeJudge:
        return NodeJudge(self.measurements, self.site.sweep.tolerance)

    def judge_pairs(self) -> PairJudge:
        return PairJudge(self.measurements, self.site.sweep.tolerance, self.jobs.min_bandwidth)

    def forecast(self) -> list[tuple[PreparedJob, int]]:
        """A sample of each kind of job, and how many of it a sweep of healthy nodes takes. Raises SiteError."""
        names = [node.name for node in self._runnable]
        found = [(self.jobs.prepare((names[0],)), len(names))] if names else []
        if len(names) > 1 and not self.jobs.why_no_pairs:
            found.append((self.jobs.prepare((names[0], names[1])), 3 if len(names) == 3 else (len(names) + 1) // 2))
        return found

    def refused(self) -> list[str]:
        """The nodes for which the scheduler took no job."""
        first = ((node.name, self.measurements.get((node.name,), [Measurement()])[0].finding) for node in self.nodes)
        return [name for name, finding in first if finding and finding.cause is Cause.SUBMIT_REJECTED]

    def lacks_gpus(self, node: Node) -> bool:
        """Whether the scheduler has too few GPUs for the node, and so would refuse its job."""
        gpus = self.group.target.node_type.gpus
        return not node.obstacle and gpus is not None and node.gpus is not None and node.gpus < gpus.count

    def _can_run(self, node: Node) -> bool:
        return not node.obstacle and not self.lacks_gpus(node)

    def _missed(self, name: str) -> bool:
        found = self.measurements.get((name,), [])
        return all(each.finding and each.finding.cause is Cause.NEVER_STARTED and not each.ran for each in found)

    def _follow_up(self) -> Iterator[Round]:
        wait = busy_wait(self.site) * _FOLLOW_UP_SHARE
        compute = self.judge_nodes()
        yield Round([(node.name,) for node in self.nodes if compute.in_doubt(node.name)], wait)
        if self.jobs.why_no_pairs:
            return
        # A node that is slow or unlike the others would make its partner look bad.
        compute, met = self.judge_nodes(), self.judge_pairs().pair_jobs
        fit = [m.name for m in self._runnable if m.name in compute.sound and not any(compute.faults(m.name))]
        places = {node.name: node.place for node in self._runnable}
        yield Round(neighbours([name for name in fit if name not in met], places), wait)
        # Against known-good nodes, and then once more whatever has been bad only once.
        for _ in range(3):
            yield Round(self.judge_pairs().next_pairs(fit), wait)
