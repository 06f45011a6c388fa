"""Judging nodes by their own jobs, each against the others of its type."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from seatrial.causes import Cause, Finding
from seatrial.hosts import fold_hosts
from seatrial.sweep.measurements import Measurement, Nodes, Speed
from seatrial.sweep.peers import MIN_PEERS, PeerSpeeds

_TRAITS = {"GPU count": Cause.GPU_MISMATCH, "driver": Cause.DRIVER_MISMATCH, "kernel": Cause.VERSION_MISMATCH}
_ONE_IMAGE = "Bring the node to the image of the others: it has probably missed an update or a reboot."


@dataclass(frozen=True)
class NodeFault:
    """What stands against a node."""

    finding: Finding
    reading: Measurement | None = None
    """Of the job that shows it."""
    proven: bool = True
    """The fault is in this node, so that draining it would help."""


def unconfirmed(what: str, reading: Measurement, refusal: Measurement | None) -> NodeFault:
    """Neither a pass nor a blame is safe."""
    why = refusal.finding if refusal and not refusal.ran else None
    summary = f"{what}, and it could not be measured again" + (f": {why.summary}" if why else "")
    finding = Finding(why.cause if why else Cause.NEVER_STARTED, summary, advice="Sweep it again when it is free.")
    return NodeFault(finding, reading, proven=False)


class NodeJudge:
    def __init__(self, readings: Mapping[Nodes, Sequence[Measurement]], tolerance: float) -> None:
        self._readings = readings
        ran = ((nodes[0], [each for each in found if each.ran]) for nodes, found in readings.items() if len(nodes) == 1)
        self.ran = {name: found for name, found in ran if found}
        self.sound = {name: found[0] for name, found in self.ran.items() if not any(each.failed for each in found)}
        """The first reading of each node whose jobs all went right."""
        speeds: dict[str, list[float]] = defaultdict(list)
        self._hosts: Counter[str] = Counter()
        self._traits: dict[str, Counter[str]] = defaultdict(Counter)
        for reading in self.sound.values():
            for speed in reading.speeds:
                speeds[speed.model].append(speed.value)
            self._hosts.update({speed.model for speed in reading.speeds})
            for trait, value in reading.traits:
                self._traits[trait][value] += 1
        self._sticks = {
            model: PeerSpeeds.of(all_, tolerance) for model, all_ in speeds.items() if len(all_) >= MIN_PEERS
        }

    def in_doubt(self, name: str) -> bool:
        """Whether it is to be measured once more."""
        if name not in self.sound or len(self.ran[name]) > 1:
            return False
        return any(speed.value < stick.doubt for speed, stick, _ in self._measured(name))

    def has_peers(self, name: str) -> bool:
        return all(self._hosts[speed.model] >= MIN_PEERS for speed in self.sound[name].speeds)

    def share(self, name: str) -> float | None:
        """Of the median, for its slowest device when last measured."""
        return min((values[-1] / stick.median for _, stick, values in self._measured(name)), default=None)

    def charges(self, name: str) -> Iterator[NodeFault]:
        """The gravest first. A job that failed is not forgiven because another one passed."""
        for reading in self.ran.get(name, ()):
            if reading.finding:
                yield NodeFault(reading.finding, reading, proven=bool(self.sound))
                return
        if name in self.sound:
            slow = list(self._slow(name))
            yield from (charge for charge in slow if charge.proven)
            yield from self._unlike(name)
            yield from (charge for charge in slow if not charge.proven)

    def notes(self) -> Iterator[str]:
        if alone := [name for name in self.sound if not self.has_peers(name)]:
            yield (
                f"Too few peers to judge the speed of {fold_hosts(alone)}: "
                f"that takes {MIN_PEERS} working nodes with the same processor or GPU."
            )
        for trait, counts in self._traits.items():
            if _usual(counts) is None:
                groups = (f"{value} on {fold_hosts(self._having(trait, value))}" for value, _ in counts.most_common(8))
                yield f"The nodes differ in their {trait}, and none is the usual one: {'; '.join(groups)}."

    def _measured(self, name: str) -> Iterator[tuple[Speed, PeerSpeeds, list[float]]]:
        for speed in self.sound[name].speeds:
            if stick := self._sticks.get(speed.model):
                all_ = (each for reading in self.ran[name] for each in reading.speeds)
                yield speed, stick, [each.value for each in all_ if each.device == speed.device]

    def _slow(self, name: str) -> Iterator[NodeFault]:
        slow = [found for found in self._measured(name) if found[1].condemns(found[2])]
        if not slow:
            return
        speed, stick, values = min(slow, key=lambda found: fmean(found[2]) / found[1].median)
        more = f", and {len(slow) - 1} more of its GPUs" if len(slow) > 1 else ""
        summary = f"{name} {speed.device}: {stick.share(fmean(values))}{more}"
        evidence = tuple(
            f"{speed.device} ({speed.model}): {', then '.join(map(_figure, values))} GFLOP/s; "
            f"the median is {_figure(stick.median)} and the limit {_figure(stick.blame)}"
            for speed, stick, values in slow
        )
        if len(values) > 1:
            yield NodeFault(Finding(Cause.SLOW_NODE, summary, evidence), self.ran[name][-1])
        else:
            yield unconfirmed(summary, self.sound[name], self._readings[name,][-1])

    def _unlike(self, name: str) -> Iterator[NodeFault]:
        for trait, value in self.sound[name].traits:
            counts = self._traits[trait]
            if (usual := _usual(counts)) not in (None, value):
                summary = f"{name} has {trait} {value}, but {counts[usual or '']} of its peers have {usual}"
                advice = "" if _TRAITS[trait] is Cause.GPU_MISMATCH else _ONE_IMAGE
                yield NodeFault(Finding(_TRAITS[trait], summary, advice=advice), self.sound[name])

    def _having(self, trait: str, value: str) -> list[str]:
        return [name for name, reading in self.sound.items() if (trait, value) in reading.traits]


def _figure(speed: float) -> str:
    return f"{speed:,.0f}" if speed >= 100 else f"{speed:.3g}"


def _usual(counts: Counter[str]) -> str | None:
    (value, most), *rest = counts.most_common(2)
    return None if rest and rest[0][1] == most else value
