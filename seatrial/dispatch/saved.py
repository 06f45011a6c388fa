"""state.json in a job's folder: what a resumed run, and `seatrial cancel`, need to know of the job's allocation."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from seatrial.dispatch.state import Allocation, State, TrackedJob
from seatrial.files import write_atomically
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import Attempt
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Handle, Scheduler
from seatrial.schedulers.registry import DEFAULT, LOCAL


@dataclass(frozen=True)
class _SavedAllocation:
    job: PreparedJob
    state: State
    attempt: Attempt
    earlier: tuple[Attempt, ...]
    number: int
    cluster: str | None
    inside: str = ""


def save(allocation: Allocation, run: RunFolder) -> None:
    """Raises OSError."""
    job, cluster = allocation.job, allocation.handle.cluster if allocation.handle else None
    prepared = replace(job.prepared, files={})
    saved = _SavedAllocation(
        prepared, allocation.state, allocation.attempt, job.earlier, allocation.number, cluster, allocation.inside
    )
    write_atomically(run.job(allocation.key) / "state.json", _adapter().dump_json(saved).decode())


def saved_allocations(run: RunFolder, now: float = 0.0) -> Iterator[Allocation]:
    """The last allocation of each job in a run folder. Files that cannot be read are passed over."""
    for path in sorted(run.jobs.glob("*/state.json")):
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            yield _restored(_adapter().validate_python(_upgraded(json.loads(path.read_bytes()))), now)


def make_known(allocation: Allocation, run: RunFolder, scheduler: Scheduler) -> None:
    """Have the scheduler list an allocation, whatever name it has there."""
    if allocation.handle and not allocation.inside:
        scheduler.recognise(allocation.name, run.job(allocation.key) / "job.sh", allocation.handle)


def _restored(saved: _SavedAllocation, now: float) -> Allocation:
    attempt = saved.attempt
    return Allocation(
        TrackedJob(saved.job, saved.earlier, attempt.status, attempt.seconds, attempt.finding),
        now,
        saved.state,
        saved.number,
        attempt.name,
        None if attempt.job_id is None else Handle(attempt.job_id, saved.cluster),
        id_in_doubt=attempt.job_id is not None,
        submitted=now,
        nodes=attempt.nodes,
        ending=attempt.ending,
        last_word=attempt.state,
        detail=attempt.detail,
        failed_node=attempt.failed_node,
        waited=attempt.waited,
        inside=saved.inside,
    )


def _upgraded(data: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 has other names, and knows only two schedulers."""
    if "ticket" not in data:
        return data
    job = data["ticket"]
    request = job["request"]
    queue = [(name, request[name]) for name in ("partition", "qos", "account") if request[name]]
    resources = {**request, "gpu_hours": job["gpu_hours"], "queue": queue}
    scheduler = LOCAL if job["shape"]["local"] else DEFAULT
    return {**data, "state": data["stage"], "job": {**job, "scheduler": scheduler, "resources": resources}}


@cache
def _adapter() -> TypeAdapter[_SavedAllocation]:
    return TypeAdapter(_SavedAllocation)
