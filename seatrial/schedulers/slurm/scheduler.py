"""Slurm, through its command line."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from seatrial.schedulers.protocol import (
    Handle,
    JobStatus,
    LimitReached,
    Postmortem,
    Rejected,
    Request,
    Unreachable,
)
from seatrial.schedulers.slurm import parse as text
from seatrial.schedulers.slurm.commands import Client

# sbatch itself retries for about two minutes when the controller is busy.
_SBATCH_SECONDS = 180


class Slurm:
    capacity: int | None = None
    patience = 60.0

    def __init__(self, pass_env: Iterable[str] = ()) -> None:
        self.client = Client(pass_env)
        self._partitions: dict[str | None, list[text.Partition]] = {}
        self._accounting = True
        self._accepted: set[Request] = set()

    def submit(self, name: str, script: Path, request: Request) -> Handle:
        # The environment that ALL exports is the clean one that the client gives sbatch.
        arguments = ("--parsable", "--export=ALL", f"--job-name={name}", str(script))
        answer = self.client.run("sbatch", *arguments, timeout=_SBATCH_SECONDS)
        if answer.status < 0:
            raise Unreachable(f"sbatch was killed by signal {-answer.status}")
        if answer.status != 0:
            # A request like one that went through is not too large, so it met the submit limit.
            if text.is_vague_policy_error(answer.words) and request in self._accepted:
                raise LimitReached(answer.words)
            raise text.submit_error(answer.words)
        self._accepted.add(request)
        handle = text.parse_job_id(answer.out)
        if handle is None:
            raise Unreachable(f"sbatch printed no job id: {answer.words}")
        return handle

    def validate(self, script: Path, request: Request) -> str | None:
        """Slurm's objection to a script, without submitting it. Raises Unreachable."""
        answer = self.client.run("sbatch", "--test-only", "--export=ALL", str(script), timeout=_SBATCH_SECONDS)
        if answer.status != 0:
            error = text.submit_error(answer.words)
            if isinstance(error, Unreachable):
                raise error
            if isinstance(error, Rejected):
                return answer.words
        # --test-only lets a time above the partition's limit through.
        return self._misfit(request.partition, request)

    def poll(self, prefix: str, clusters: Collection[str | None]) -> list[JobStatus]:
        # Asking by user, not by id, also finds a job whose sbatch timed out, and never fails on a purged one.
        sightings = []
        for cluster in clusters:
            filters = ("--noheader", "--all", "--states=all", f"--user={os.getuid()}", *_on(cluster))
            answer = self.client.run("squeue", *filters, f"--format={text.QUEUE_FORMAT}")
            if answer.status != 0 or text.is_unreachable(answer.err):
                raise Unreachable(answer.words)
            sightings += text.parse_queue(answer.out, prefix, cluster)
        return sightings

    def cancel(self, handles: Collection[Handle]) -> None:
        for cluster, ids in _by_cluster(handles).items():
            answer = self.client.run("scancel", "--quiet", *_on(cluster), *ids)
            if text.is_unreachable(answer.err):
                raise Unreachable(answer.words)

    def obstacle(self, sighting: JobStatus, request: Request) -> str | None:
        if sighting.reason in ("PartitionNodeLimit", "PartitionTimeLimit", "PartitionConfig"):
            # PartitionNodeLimit is also shown while too many nodes are down or drained, which may clear.
            with suppress(Unreachable):
                if misfit := self._misfit(sighting.partition, request):
                    return f"{sighting.reason}: {misfit}"
        return sighting.reason if text.never_clears(sighting.reason) else None

    def postmortems(self, handles: Collection[Handle]) -> dict[Handle, Postmortem]:
        found: dict[Handle, Postmortem] = {}
        for cluster, ids in _by_cluster(handles).items():
            if not self._accounting:
                break
            # Without a start time, a job id that was used before would match too.
            options = ("--noheader", "--parsable2", f"--format={text.ACCOUNTING_FIELDS}", "--starttime=now-14days")
            try:
                answer = self.client.run("sacct", *options, *_on(cluster), f"--jobs={','.join(ids)}", timeout=10)
            except Unreachable:
                self._accounting = False
            else:
                self._accounting = answer.status == 0
                found |= {Handle(number, cluster): row for number, row in text.parse_accounting(answer.out).items()}
        return found

    def dead_nodes(self, nodes: Collection[str]) -> list[str]:
        try:
            answer = self.client.run("sinfo", "-h", "-a", "-N", f"--nodes={','.join(nodes)}", "-o", "%N|%T", timeout=15)
        except Unreachable:
            return []
        return text.parse_dead_nodes(answer.out)

    def hurry(self) -> None:
        self.client.hurry()

    def _misfit(self, names: str | None, request: Request) -> str | None:
        """Why the request fits none of these partitions, or the default one."""
        if request.cluster not in self._partitions:
            answer = self.client.run("scontrol", *_on(request.cluster), "--all", "--oneliner", "show", "partition")
            if answer.status != 0:
                raise Unreachable(answer.words)
            self._partitions[request.cluster] = text.parse_partitions(answer.out)
        known = self._partitions[request.cluster]
        chosen = [each for each in known if (each.name in names.split(",") if names else each.default)]
        problems = [_problem(partition, request) for partition in chosen]
        return "; ".join(problems) if problems and all(problems) else None


def _problem(partition: text.Partition, request: Request) -> str:
    most = min(partition.nodes, partition.max_nodes or partition.nodes)
    if request.nodes > most:
        return f"the job needs {request.nodes} nodes and partition {partition.name} gives at most {most}"
    if request.nodes < partition.min_nodes:
        return (
            f"the job needs {request.nodes} nodes and partition {partition.name} takes at least {partition.min_nodes}"
        )
    if partition.max_minutes is not None and request.minutes > partition.max_minutes:
        return f"the job asks for {request.minutes} min and partition {partition.name} allows {partition.max_minutes}"
    return ""


def _on(cluster: str | None) -> list[str]:
    """Only when Slurm named a cluster: the option fails where there is no accounting database."""
    return [f"--clusters={cluster}"] if cluster else []


def _by_cluster(handles: Iterable[Handle]) -> dict[str | None, list[str]]:
    grouped: dict[str | None, list[str]] = {}
    for handle in handles:
        grouped.setdefault(handle.cluster, []).append(handle.id)
    return grouped
