"""What one job of a sweep showed. It is small, because a sweep keeps one for every job."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from sys import intern

from seatrial.assertions.gpus import assert_gpus
from seatrial.assertions.hardware import assert_floors, assert_right_results, warn_of_slow_parts
from seatrial.assertions.parts import WORDS, Computed, PartSpeed, computed_by, devices_of, speeds_of
from seatrial.assertions.ranks import assert_collectives
from seatrial.assertions.ratings import RATED
from seatrial.assertions.versions import assert_versions
from seatrial.causes import Cause, CheckFailed, Finding, fail
from seatrial.criteria import Criterion, collecting
from seatrial.diagnosis.diagnose import diagnose
from seatrial.hosts import fold_hosts
from seatrial.jobs.result import JobResult
from seatrial.record import JobRecord
from seatrial.run.case_records import job_record
from seatrial.schedulers.protocol import Ending
from seatrial.site.model import SiteSignature

Nodes = tuple[str, ...]
"""One node, or a pair."""

_MAX_EVIDENCE = 12
_ON_ITS_NODES = (Ending.COMPLETED, Ending.FAILED, Ending.TIME_LIMIT, Ending.NODE_FAILURE, Ending.LOST)


@dataclass(frozen=True, slots=True)
class Speed:
    device: str
    """Such as `GPU 2`."""
    model: str
    """Only speeds with the same text here are peers."""
    value: float
    part: PartSpeed | None = None
    """What the hardware check says of it. None for the plain node job's matrix product, and for a pair."""

    @property
    def metric(self) -> str:
        return self.part.metric if self.part else "matmul"

    @property
    def unit(self) -> str:
        return self.part.unit if self.part else "GFLOP/s"


@dataclass(frozen=True, slots=True)
class Measurement:
    finding: Finding | None = None
    job: JobRecord | None = None
    speeds: tuple[Speed, ...] = ()
    """For a node, those of its parts. For a pair, its bus bandwidth in GB/s, and then that of each rail."""
    traits: tuple[tuple[str, str], ...] = ()
    """What all nodes of a type should have in common."""
    computed: tuple[Computed, ...] = ()
    """The digests of its devices, if they are to agree."""
    criteria: tuple[Criterion, ...] = ()
    """The shares of rated speeds, and what the hardware check could not judge."""
    warnings: tuple[str, ...] = ()
    had_its_nodes: bool = False
    """The scheduler gave the job its nodes, whether or not its script began."""

    @property
    def ran(self) -> bool:
        """Whether it says something of its nodes, as even one does that cannot log in or reach the run folder."""
        if self.finding is None or not self.finding.cause.is_error:
            return True
        if self.finding.cause is Cause.NEVER_STARTED:
            return self.had_its_nodes
        return self.finding.cause is Cause.WORKDIR_UNUSABLE and self.job is not None

    @property
    def failed(self) -> bool:
        return self.finding is not None and self.ran


def read(result: JobResult, nodes: Nodes, signatures: Sequence[SiteSignature]) -> Measurement:
    with collecting() as evidence:
        measurement = _read(result, nodes, signatures)
    # Peers judge the speeds that were measured, whether or not they have a floor.
    measured = {speed.metric for speed in measurement.speeds}
    open_too = result.target.checks.hardware.enabled
    criteria = (
        each
        for each in evidence.criteria
        if each.subject.endswith(RATED) or (open_too and each.state == "not judged" and each.subject not in measured)
    )
    return replace(measurement, criteria=tuple(criteria), warnings=tuple(evidence.warnings))


def _read(result: JobResult, nodes: Nodes, signatures: Sequence[SiteSignature]) -> Measurement:
    job = None if result.job_id is None else job_record(result, most_logs=2)
    if result.nodes and set(result.nodes) != set(nodes):
        summary = f"the job for {fold_hosts(nodes)} was put on {fold_hosts(result.nodes)}: is --nodelist overridden?"
        return Measurement(Finding(Cause.SUBMIT_REJECTED, summary), job)
    finding = diagnose(result, signatures)
    if finding is None:
        try:
            return replace(_node(result) if len(nodes) == 1 else _pair(result), job=job)
        except CheckFailed as failed:
            finding = failed.finding
        except (KeyError, TypeError, ValueError, IndexError) as error:
            finding = Finding(Cause.WRONG_RESULT, f"the job's results cannot be read: {error!r}")
    finding = replace(finding, evidence=tuple(line[:300] for line in finding.evidence[:_MAX_EVIDENCE]))
    ran_out = bool(result.nodes) and result.attempt.ending in _ON_ITS_NODES
    return Measurement(finding, job, had_its_nodes=ran_out or result.attempt.waited is not None)


def _node(result: JobResult) -> Measurement:
    target, machine = result.target, result.ranks[0].machine
    if target.checks.imports.enabled:
        assert_versions(result)
    hardware = target.checks.hardware.enabled
    count = len(devices_of(result) if hardware else result.facts("products")[0])
    traits = {"kernel": machine.get("kernel")}
    if gpus := target.node_type.gpus:
        if count < gpus.count:
            fail(Cause.GPU_MISMATCH, f"only {count} of the site file's {gpus.count} GPUs can be seen")
        if target.checks.gpus.enabled:
            # A job that has the whole node may get more GPUs than it asked for.
            assert_gpus(result, gpus.model_copy(update={"count": count}))
        traits = {"GPU count": count, "driver": machine.get("driver"), **traits}
    if not count:
        fail(Cause.WRONG_RESULT, "the job multiplied no matrices")
    measurement = _hardware(result) if hardware else _products(result)
    return replace(measurement, traits=tuple((name, str(value or "unknown")) for name, value in traits.items()))


def _products(result: JobResult) -> Measurement:
    products = result.facts("products")[0]
    for product in products:
        if product["wrong"]:
            fail(Cause.WRONG_RESULT, f"a matrix product on {product['device']} has {product['wrong']} wrong row(s)")
    return Measurement(speeds=tuple(Speed(p["device"], p["model"], _positive(p["gflops"])) for p in products))


def _hardware(result: JobResult) -> Measurement:
    assert_right_results(result)
    parts = speeds_of(result)
    assert_floors(result, parts)
    warn_of_slow_parts(result, parts)
    return Measurement(
        speeds=tuple(Speed(part.part, _peers_of(part), part.value, part) for part in parts),
        computed=tuple(computed_by(result)) if result.target.checks.hardware.agreement else (),
    )


def _peers_of(part: PartSpeed) -> str:
    """A node's links may differ by design, so a link's peers are the same link of other nodes."""
    if part.metric in ("sustained_matmul", "memory_bandwidth"):
        return intern(f"{part.model}, {WORDS[part.metric]}")
    return intern(f"{part.model}, {WORDS[part.metric]} of {part.part}{'' if part.near else ', from any socket'}")


def _pair(result: JobResult) -> Measurement:
    assert_collectives(result)
    rails = [rail for rank in result.ranks for rail in rank.facts.get("rails", ())]
    for rail in rails:
        if not rail["right"]:
            fail(Cause.WRONG_RESULT, f"an allreduce over the {rail['name']} gave a wrong sum")
    speeds = {"network": result.metric("bus_bandwidth").value} | {rail["name"]: rail["speed"] for rail in rails}
    return Measurement(speeds=tuple(Speed(name, "", _positive(speed)) for name, speed in speeds.items()))


def _positive(speed: float) -> float:
    if not math.isfinite(speed) or speed <= 0:
        fail(Cause.WRONG_RESULT, f"the job measured a speed of {speed}")
    return float(speed)
