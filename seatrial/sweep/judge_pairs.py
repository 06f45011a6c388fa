"""Judging nodes by the allreduces of their pairs, and choosing the pairs that tell a node from its partner."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from statistics import fmean

from seatrial.causes import Cause, Finding
from seatrial.sweep.judge_nodes import NodeFault, unconfirmed
from seatrial.sweep.measurements import Measurement, Nodes
from seatrial.sweep.peers import MIN_PEERS, PeerSpeeds

OF_THE_NETWORK = (Cause.NETWORK, Cause.STALLED, Cause.TIME_LIMIT, Cause.UNKNOWN)
"""How a job ends when its ranks cannot reach each other."""

_ADAPTER = "Check the node's network adapter, cable and switch port, with their error counters and negotiated rate."
_ROUTE = "Each works with another partner, so look at what lies between them: switches, routes and firewall rules."
_NO_WITNESS = "Sweep the two together with nodes that are known to work, to tell which of them it is."

_Trial = tuple[Nodes, Measurement]


def pair(one: str, other: str) -> Nodes:
    return (one, other) if one < other else (other, one)


def neighbours(names: Sequence[str], places: Mapping[str, int]) -> list[Nodes]:
    """Disjoint pairs. A node has the same partner in every sweep that has both, so a rerun meets the same link."""
    desks: dict[int, list[str]] = defaultdict(list)
    for name in names:
        desks[places[name] // 2].append(name)
    single = [desk[0] for desk in desks.values() if len(desk) == 1]
    couples = [*(desk for desk in desks.values() if len(desk) == 2), *zip(single[::2], single[1::2], strict=False)]
    return [pair(*couple) for couple in couples]


class PairJudge:
    def __init__(self, readings: Mapping[Nodes, Sequence[Measurement]], tolerance: float, floor: float) -> None:
        """`floor` is the site's least bandwidth, or 0."""
        self._floor = floor
        self.trials: dict[str, list[_Trial]] = defaultdict(list)
        """For each node, its pairs' jobs that ran."""
        self.refused: dict[str, Measurement] = {}
        self.best: dict[str, float] = {}
        for nodes, found in readings.items():
            for name, reading in ((name, reading) for reading in found for name in nodes if len(nodes) == 2):
                if not reading.ran:
                    self.refused[name] = reading
                    continue
                self.trials[name].append((nodes, reading))
                if reading.speeds:
                    self.best[name] = max(self.best.get(name, 0.0), reading.speeds[0].value)
        self.trials = dict(self.trials)
        # Going by each node's best keeps the repeated jobs of bad nodes from pulling the median down.
        self.judged = len(self.best) >= MIN_PEERS
        self._peers = PeerSpeeds.of(list(self.best.values()), tolerance, shared_by=2) if self.judged else None
        stick = self._peers or PeerSpeeds(floor, 0, floor, floor)
        self._stick = replace(stick, doubt=max(stick.doubt, floor), blame=max(stick.blame, floor))
        self.good = {name for name, found in self.trials.items() if not all(self._bad(each) for _, each in found)}

    def next_pairs(self, names: Sequence[str]) -> list[Nodes]:
        """What is still needed to judge these nodes: a known-good partner, or a second look at a pair."""
        spare = [name for name in names if name not in self.trials]
        if spare and len(self.trials) == 2:
            # A single pair proves little. Of the three pairs that three nodes make, one is without the bad node.
            return [pair(spare[0], name) for name in names if name in self.trials]
        witnesses = [name for name in names if name in self.good]
        if not witnesses:
            return self._repeats(names)
        return self._against(witnesses, names) + self._repeats([name for name in names if name in self.good])

    def charges(self, name: str) -> Iterator[NodeFault]:
        own = self._own_fault(name)
        if own is not None:
            yield own
            return
        for nodes in dict.fromkeys(nodes for nodes, _ in self.trials.get(name, ())):
            if self.good.issuperset(nodes) or not any(each in self.good or self._witnessed(each) for each in nodes):
                yield from self._pair_fault(nodes)

    def only_met_bad(self, name: str) -> bool:
        """Whether none of its partners is known to be good, so that nothing is known of it."""
        return not self._witnessed(name)

    def common_fault(self) -> tuple[Finding, Measurement] | None:
        """If no pair works, and for one reason, it is the stack or the fabric and not a node."""
        trials = [trial for found in self.trials.values() for trial in found]
        causes = {reading.finding.cause if reading.finding else Cause.TOO_SLOW for _, reading in trials}
        if self.good or len(causes) != 1 or (len(self.trials) < 4 and causes <= {*OF_THE_NETWORK, Cause.TOO_SLOW}):
            return None
        pairs = list(dict.fromkeys(nodes for nodes, _ in trials))
        which = ", ".join("+".join(nodes) for nodes in pairs[:4]) + (", ..." if len(pairs) > 4 else "")
        reading = trials[0][1]
        finding = reading.finding or Finding(Cause.TOO_SLOW, self._slowness([reading]))
        return replace(finding, summary=f"{finding.summary}, and so on every pair ({which})"), reading

    def _against(self, witnesses: Sequence[str], names: Sequence[str]) -> list[Nodes]:
        pairs, line = [], cycle(witnesses)
        for name in names:
            if name in self.good or len(self._witnessed(name)) > 1:
                continue
            met = {_partner(nodes, name) for nodes, _ in self.trials.get(name, ())}
            fresh = (witness for witness in islice(line, len(witnesses)) if witness not in met)
            pairs.append(pair(name, next(fresh, witnesses[0])))
        return pairs

    def _repeats(self, names: Sequence[str]) -> list[Nodes]:
        """Pairs within these nodes that were bad, the one time that they ran."""
        among = set(names)
        pairs = dict.fromkeys(nodes for name in names for nodes, _ in self.trials.get(name, ()))
        found = ((nodes, self._of(nodes)) for nodes in pairs if among.issuperset(nodes))
        # With no good node at all, a second job that fails would say no more than the first.
        return [nodes for nodes, (one, *more) in found if not more and self._bad(one) and (self.good or not one.failed)]

    def _witnessed(self, name: str) -> list[_Trial]:
        """Only these count against a node: with a bad partner, it would have been bad whatever its own state."""
        return [trial for trial in self.trials.get(name, ()) if _partner(trial[0], name) in self.good]

    def _own_fault(self, name: str) -> NodeFault | None:
        trials = [] if name in self.good else self._witnessed(name)
        witnessed = [reading for _, reading in trials]
        if not witnessed or not self._condemns(witnessed):
            return None
        partners = " and ".join(dict.fromkeys(_partner(nodes, name) for nodes, _ in trials))
        story = self._story(self.trials[name])
        reading = next((reading for reading in reversed(witnessed) if reading.failed), witnessed[-1])
        if failure := reading.finding:
            vague = failure.cause in OF_THE_NETWORK
            summary = f"{name} fails an allreduce with {partners}: {failure.summary}"
            cause, advice = (Cause.NETWORK, _ADAPTER) if vague else (failure.cause, failure.advice)
            return NodeFault(Finding(cause, summary, story + failure.evidence, advice), reading, proven=len(trials) > 1)
        summary = f"{name} network: {self._slowness(witnessed)}, paired with {partners}"
        if len(trials) == 1:
            return unconfirmed(summary, reading, self.refused.get(name))
        return NodeFault(Finding(Cause.SLOW_NODE, summary, story, _ADAPTER), reading)

    def _pair_fault(self, nodes: Nodes) -> Iterator[NodeFault]:
        readings = self._of(nodes)
        if not self._condemns(readings):
            return
        both, apart = " and ".join(nodes), nodes[0] in self.good
        reading = next((reading for reading in reversed(readings) if reading.failed), readings[-1])
        failure = reading.finding
        what = failure.summary if failure else self._slowness(readings)
        if len(readings) == 1 and not failure:
            yield unconfirmed(f"{both} together: {what}", reading, self.refused.get(nodes[0]))
            return
        if not apart:
            summary, advice = f"one or both of {both}, with no good node to tell which: {what}", _NO_WITNESS
        elif all(map(self._bad, readings)):
            summary, advice = f"{both} are bad only together: {what}", _ROUTE
        else:
            summary, advice = f"{both} failed together once, and then worked: {what}", "Sweep them again."
        cause = Cause.BAD_LINK
        if failure and failure.cause not in OF_THE_NETWORK:
            cause, advice = failure.cause, failure.advice
        trials = dict.fromkeys(trial for name in nodes for trial in self.trials[name])
        evidence = self._story(list(trials)) + (failure.evidence if failure else ())
        yield NodeFault(Finding(cause, summary, evidence, advice), reading, proven=False)

    def _of(self, nodes: Nodes) -> list[Measurement]:
        return [reading for those, reading in self.trials[nodes[0]] if those == nodes]

    def _bad(self, reading: Measurement) -> bool:
        return reading.failed or reading.speeds[0].value < self._stick.doubt

    def _condemns(self, readings: Sequence[Measurement]) -> bool:
        return any(each.failed for each in readings) or self._stick.condemns([r.speeds[0].value for r in readings])

    def _slowness(self, readings: Sequence[Measurement]) -> str:
        speed = fmean(reading.speeds[0].value for reading in readings)
        if self._peers and (speed < self._peers.blame or speed >= self._floor):
            return self._peers.share(speed)
        return f"{speed:.3g} GB/s, below the minimum of {self._floor:.3g} GB/s"

    def _story(self, trials: Sequence[_Trial]) -> tuple[str, ...]:
        def told(reading: Measurement) -> str:
            return f"[{reading.finding.cause}]" if reading.finding else f"{reading.speeds[0].value:.3g} GB/s"

        lines = [f"{' with '.join(nodes)}: {told(reading)}" for nodes, reading in trials[:8]]
        if self._peers:
            lines.append(f"the median is {self._peers.median:.3g} GB/s and the limit {self._stick.blame:.3g}")
        return tuple(lines)


def _partner(nodes: Nodes, name: str) -> str:
    return nodes[nodes[0] == name]
