"""What one job of a sweep showed. It is small, because a sweep keeps one for every job."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from seatrial.assertions.gpus import assert_gpus
from seatrial.assertions.ranks import assert_collectives
from seatrial.assertions.versions import assert_versions
from seatrial.causes import Cause, CheckFailed, Finding, fail
from seatrial.diagnosis.diagnose import diagnose
from seatrial.hosts import fold_hosts
from seatrial.jobs.result import JobResult
from seatrial.record import JobRecord
from seatrial.run.case_records import job_record
from seatrial.site.model import SiteSignature

Nodes = tuple[str, ...]
"""One node, or a pair."""

_MAX_EVIDENCE = 12


@dataclass(frozen=True, slots=True)
class Speed:
    device: str
    """Such as `GPU 2`."""
    model: str
    """Only devices of one model are peers."""
    value: float


@dataclass(frozen=True, slots=True)
class Measurement:
    finding: Finding | None = None
    job: JobRecord | None = None
    speeds: tuple[Speed, ...] = ()
    """GFLOP/s for each device of a node, or one bus bandwidth in GB/s for a pair."""
    traits: tuple[tuple[str, str], ...] = ()
    """What all nodes of a type should have in common."""

    @property
    def ran(self) -> bool:
        """Whether it says something of its nodes, as even a job that cannot reach the run folder does."""
        if self.finding is None or not self.finding.cause.is_error:
            return True
        return self.finding.cause is Cause.WORKDIR_UNUSABLE and self.job is not None

    @property
    def failed(self) -> bool:
        return self.finding is not None and self.ran


def read(result: JobResult, nodes: Nodes, signatures: Sequence[SiteSignature]) -> Measurement:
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
    return Measurement(replace(finding, evidence=tuple(line[:300] for line in finding.evidence[:_MAX_EVIDENCE])), job)


def _node(result: JobResult) -> Measurement:
    target, machine = result.target, result.ranks[0].machine
    if target.checks.imports.enabled:
        assert_versions(result)
    products = result.facts("products")[0]
    traits = {"kernel": machine.get("kernel")}
    if gpus := target.node_type.gpus:
        if len(products) < gpus.count:
            fail(Cause.GPU_MISMATCH, f"only {len(products)} of the site file's {gpus.count} GPUs can be seen")
        if target.checks.gpus.enabled:
            # A job that has the whole node may get more GPUs than it asked for.
            assert_gpus(result, gpus.model_copy(update={"count": len(products)}))
        traits = {"GPU count": len(products), "driver": machine.get("driver"), **traits}
    if not products:
        fail(Cause.WRONG_RESULT, "the job multiplied no matrices")
    for product in products:
        if product["wrong"]:
            fail(Cause.WRONG_RESULT, f"a matrix product on {product['device']} has {product['wrong']} wrong row(s)")
    speeds = tuple(Speed(each["device"], each["model"], _positive(each["gflops"])) for each in products)
    return Measurement(speeds=speeds, traits=tuple((name, str(value or "unknown")) for name, value in traits.items()))


def _pair(result: JobResult) -> Measurement:
    assert_collectives(result)
    return Measurement(speeds=(Speed("network", "", _positive(result.metric("bus_bandwidth").value)),))


def _positive(speed: float) -> float:
    if not math.isfinite(speed) or speed <= 0:
        fail(Cause.WRONG_RESULT, f"the job measured a speed of {speed}")
    return float(speed)
