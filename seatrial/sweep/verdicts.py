"""From a finished survey to a verdict for each node, and one for the node type as a whole."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from seatrial.causes import Cause, Finding
from seatrial.hosts import fold_hosts
from seatrial.record import JobRecord, MetricRecord
from seatrial.sweep.judge_nodes import NodeFault
from seatrial.sweep.measurements import Measurement
from seatrial.sweep.peers import MIN_PEERS
from seatrial.sweep.rounds import GroupSweep
from seatrial.sweep.selection import SweepNode

_MAX_REASONS, _MAX_JOBS = 10, 6
_LOW_COVERAGE = "Sweep when the nodes are free or reserved, raise sweep.wait, or lower sweep.min_coverage."


@dataclass(frozen=True, slots=True)
class NodeVerdict:
    """Passed, unless it has a finding or was skipped."""

    finding: Finding | None = None
    skipped: str = ""
    """Why. With a finding as well, which has the cause of the node type's verdict, --lf tries the node again."""
    echo: bool = False
    """It is skipped because it would only repeat the node type's verdict."""
    suspect: bool = False
    partner: str = ""
    """The other node of a fault that takes two."""
    jobs: tuple[JobRecord, ...] = ()
    metrics: tuple[MetricRecord, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class GroupVerdicts:
    fleet: NodeVerdict
    nodes: dict[str, NodeVerdict]
    common: Finding | None = None
    """What all the jobs met, in a job's own words. An ordinary check may have met it too."""


def judge(survey: GroupSweep) -> GroupVerdicts:
    return _GroupJudge(survey).verdicts()


class _GroupJudge:
    def __init__(self, survey: GroupSweep) -> None:
        self._survey, self._compute, self._network = survey, survey.compute(), survey.network()
        self._untested = {m.name: why for m in survey.members if (why := self._why_untested(m))}
        self._folded: set[str] = set()
        """The nodes whose fault is that of the whole type."""

    def verdicts(self) -> GroupVerdicts:
        common, reading, root = self._common_fault() or (None, None, None)
        root = root or self._survey.stopped or self._shortfall()
        nodes = {member.name: self._node(member, root) for member in self._survey.members}
        jobs = (reading.job,) if reading and reading.job else ()
        return GroupVerdicts(NodeVerdict(root, jobs=jobs, notes=tuple(self._notes())), nodes, common)

    def _common_fault(self) -> tuple[Finding, Measurement, Finding] | None:
        """As one job met it, that job, and as it is reported."""
        survey, compute = self._survey, self._compute
        lacking = [member for member in survey.members if survey.lacks_gpus(member)]
        if len(lacking) > 1 and not survey.readings and not survey.stopped:
            self._folded, first = {member.name for member in lacking}, next(self._charges(lacking[0])).finding
            return first, Measurement(), replace(first, summary=f"{first.summary}, and no node has enough")
        if not compute.sound:
            own = ((nodes[0], found[-1]) for nodes, found in survey.readings.items() if len(nodes) == 1)
            bad = {name: reading for name, reading in own if reading.failed or (_refused(reading) and not compute.ran)}
            causes = Counter(reading.finding.cause for reading in bad.values() if reading.finding)
            for cause, count in causes.most_common(1):
                if count > 1 and 2 * count > len(bad):
                    alike = {name: each for name, each in bad.items() if each.finding and each.finding.cause is cause}
                    self._folded, reading = set(alike), next(iter(alike.values()))
                    assert reading.finding is not None
                    which = f"all {count}" if count == len(bad) else f"{count} of the {len(bad)}"
                    summary = f"{reading.finding.summary}, on {which} nodes that were tried"
                    return reading.finding, reading, replace(reading.finding, summary=summary)
        if not survey.stopped and (fault := self._network.common_fault()):
            finding, reading = fault
            self._folded = set(self._network.trials)
            return reading.finding or finding, reading, finding
        return None

    def _shortfall(self) -> Finding | None:
        survey, total = self._survey, len(self._survey.members)
        where, least = f"node type {survey.fleet.target.node_type.name}", survey.site.sweep.min_coverage
        if survey.fleet.trouble:
            return Finding(Cause.SCHEDULER_UNAVAILABLE, f"the nodes could not be listed: {survey.fleet.trouble}")
        if not total:
            advice = "Compare the node type's partition, constraint, reservation and GPU type with sinfo's."
            return Finding(Cause.NEVER_STARTED, f"Slurm shows no node of {where}", advice=advice)
        tested = total - len(self._untested)
        if not tested or tested < least * total - 1e-9:
            last = (survey.readings[name,][-1] for name in self._untested if (name,) in survey.readings)
            causes = Counter(reading.finding.cause for reading in last if reading.finding)
            cause = next((c for c, n in causes.items() if 2 * n > len(self._untested)), Cause.NEVER_STARTED)
            summary = f"only {tested} of {total} nodes of {where} could be tested, and the minimum is {least:.0%}"
            return Finding(cause, summary, advice=_LOW_COVERAGE if cause is Cause.NEVER_STARTED else "")
        if self._network.refused and not self._network.trials:
            why = next(iter(self._network.refused.values())).finding
            assert why is not None
            advice = "To sweep without the network, set sweep.pairs to false."
            return Finding(why.cause, f"no pair of {where} could be tested: {why.summary}", advice=advice)
        return None

    def _node(self, member: SweepNode, root: Finding | None) -> NodeVerdict:
        name, stopped = member.name, self._survey.stopped
        charges = list(self._charges(member))
        verdict = NodeVerdict(
            jobs=self._jobs(name, charges[0].reading if charges else None), metrics=self._metrics(name)
        )
        echo = root and Finding(root.cause, "")
        if name in self._folded:
            return replace(verdict, finding=echo, echo=True, skipped="the fault is not this node's alone")
        # In a sweep that was cut short, a bad pair's other half may not have had its chance to be cleared.
        if charges and (not stopped or charges[0].proven or name not in self._compute.sound):
            first, *more = charges
            partners = first.reading.job.nodes if first.reading and first.reading.job and not first.proven else ()
            return replace(
                verdict,
                finding=first.finding,
                suspect=first.proven,
                partner=next((partner for partner in partners if partner != name), ""),
                notes=tuple(f"Also [{charge.finding.cause}] {charge.finding.summary}" for charge in more),
            )
        if stopped and not member.obstacle:
            return replace(verdict, finding=echo, echo=True, skipped="not judged: the sweep was cut short")
        if name in self._untested:
            lacking = root is not None and root.cause.is_error
            return replace(verdict, finding=echo if lacking else None, skipped=f"not tested: {self._untested[name]}")
        return replace(verdict, notes=tuple(self._caveats(name)))

    def _charges(self, member: SweepNode) -> Iterator[NodeFault]:
        gpus = self._survey.fleet.target.node_type.gpus
        if gpus and self._survey.lacks_gpus(member):
            summary = f"{member.name} has {member.gpus} GPU(s) in Slurm, but the site file says {gpus.count}"
            yield NodeFault(Finding(Cause.GPU_MISMATCH, summary), proven=bool(self._compute.sound))
        yield from self._compute.charges(member.name)
        yield from self._network.charges(member.name)

    def _why_untested(self, member: SweepNode) -> str:
        if member.name in self._compute.ran or self._survey.lacks_gpus(member):
            return ""
        found = self._survey.readings.get((member.name,), [Measurement()])[-1].finding
        return member.obstacle or (found.summary if found else "the sweep was cut short")

    def _jobs(self, name: str, judged: Measurement | None) -> tuple[JobRecord, ...]:
        """A node that passed goes without its logs' paths, which would be most of a large report."""
        readings = chain(self._survey.readings.get((name,), ()), (r for _, r in self._network.trials.get(name, ())))
        jobs = [reading.job for reading in readings if reading.job and reading is not judged][:_MAX_JOBS]
        if judged and judged.job:
            return (judged.job, *(job.model_copy(update={"script": "", "logs": job.logs[-1:]}) for job in jobs))
        return tuple(JobRecord(id=job.id, nodes=job.nodes, seconds=job.seconds) for job in jobs)

    def _metrics(self, name: str) -> tuple[MetricRecord, ...]:
        if name not in self._compute.sound:
            return ()
        share = self._compute.share(name)
        figures = (
            ("matmul", min(speed.value for speed in self._compute.ran[name][-1].speeds), "GFLOP/s"),
            ("of_median", share and 100 * share, "%"),
            ("bus_bandwidth", self._network.best.get(name), "GB/s"),
        )
        return tuple(
            MetricRecord(name=key, value=float(f"{value:.4g}"), unit=unit) for key, value, unit in figures if value
        )

    def _caveats(self, name: str) -> Iterator[str]:
        if not self._compute.has_peers(name):
            yield "Too few peers to judge its speed."
        if len(self._compute.ran[name]) > 1:
            yield "It looked slow, was measured again, and is within the limit."
        if why := self._why_unpaired(name):
            yield f"Its network was not tested: {why}."

    def _why_unpaired(self, name: str) -> str:
        network = self._network
        if self._survey.probes.why_no_pairs or name in network.good or name in self._folded:
            return ""
        if any(self._compute.charges(name)) or any(network.charges(name)):
            return ""
        refusal = network.refused[name].finding if name in network.refused else None
        if refusal is None and name in network.trials and not network.only_met_bad(name):
            return ""
        return refusal.summary if refusal else "there was no working partner"

    def _notes(self) -> Iterator[str]:
        survey, network = self._survey, self._network
        target, total = survey.fleet.target, len(survey.members)
        tested = total - len(self._untested)
        paired = sum(member.name in network.trials for member in survey.members)
        yield (
            f"Sweep of {target.node_type.name} with {target.stack.name}: {tested:,} of {total:,} nodes tested "
            f"({100 * tested // max(1, total)}%), {paired:,} of them in pairs too."
        )
        yield from _grouped("Not tested", self._untested)
        if survey.stopped:
            return
        if survey.witnesses:
            yield f"Measured only as peers: {fold_hosts(member.name for member in survey.witnesses)}."
        yield from self._compute.notes()
        if why := survey.probes.why_no_pairs:
            yield f"The network was not tested: {why}."
        elif network.best and not network.judged and not survey.probes.min_bandwidth:
            yield f"Too few peers to judge the network's speed: that takes {MIN_PEERS} nodes in working pairs."
        sound = (member.name for member in survey.members if member.name in self._compute.sound)
        yield from _grouped("Network not tested", {name: why for name in sound if (why := self._why_unpaired(name))})


def _refused(reading: Measurement) -> bool:
    return reading.finding is not None and reading.finding.cause is Cause.SUBMIT_REJECTED


def _grouped(label: str, reasons: dict[str, str]) -> Iterator[str]:
    groups: dict[str, list[str]] = defaultdict(list)
    for name, reason in reasons.items():
        groups[reason].append(name)
    ordered = sorted(groups.items(), key=lambda group: -len(group[1]))
    for reason, names in ordered[:_MAX_REASONS]:
        yield f"{label}: {fold_hosts(names)}: {reason}"
    if rest := [name for _, names in ordered[_MAX_REASONS:] for name in names]:
        yield f"{label}: {fold_hosts(rest)}: each node's case gives its reason"
