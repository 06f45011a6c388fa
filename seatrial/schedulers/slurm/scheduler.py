"""The Scheduler protocol for Slurm, through its command line."""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seatrial.schedulers.protocol import (
    ClosedNode,
    Ending,
    Handle,
    Launcher,
    LimitReached,
    LogLines,
    Needs,
    NodeInventory,
    Postmortem,
    QueueEntry,
    QueueObjection,
    Rejected,
    Resources,
    Sharing,
    Unreachable,
)
from seatrial.schedulers.slurm import parse, request
from seatrial.schedulers.slurm.commands import Answer, Client, on_cluster
from seatrial.schedulers.slurm.endings import ENDINGS, LOG_LINES
from seatrial.schedulers.slurm.inventory import SlurmNodes
from seatrial.schedulers.slurm.launch import srun_launcher
from seatrial.schedulers.slurm.objections import objection_to
from seatrial.schedulers.slurm.rules import RulesReader
from seatrial.schedulers.slurm.sharing import SlurmSharing

_SBATCH_SECONDS = 180
"""sbatch itself retries for about two minutes when the controller is busy."""
_SACCT_TRIES, _SACCT_PAUSE = 3, 300.0
"""After that many failures in a row, sacct is left alone for that many seconds."""


class Slurm:
    title = "Slurm"
    on_this_machine = False
    capacity: int | None = None
    longest_pause = 60.0
    log_lines: LogLines | None = LOG_LINES

    def __init__(self, pass_env: Iterable[str] = ()) -> None:
        self._pass_env = tuple(pass_env)
        self._client = Client(self._pass_env)
        self._defaults = request.defaults_from(os.environ)
        self.inventory: NodeInventory | None = SlurmNodes(self._client, self._defaults)
        self._rules = RulesReader(self._client)
        self.sharing: Sharing | None = SlurmSharing(self._client, self._rules)
        self._submitted: dict[tuple[str, str], str] = {}
        self._lost_a_node: set[Handle] = set()
        self._accepted: dict[Resources, Path] = {}
        """The requests that sbatch has taken, each with a script that makes it."""
        self._sacct_failures, self._sacct_failed_at = 0, -math.inf

    def resources(self, needs: Needs) -> Resources:
        return request.resources_for(replace(needs, options=self._defaults | needs.options))

    def launcher(
        self, typed: Sequence[str], resources: Resources, run: Path, folder: Path
    ) -> tuple[Launcher, Resources]:
        return srun_launcher(typed, resources, run, folder)

    def header(self, resources: Resources, name: str, run: Path, folder: Path) -> str:
        return request.header(resources, name, run, folder, self._pass_env)

    def ending_of(self, state: str) -> Ending:
        return ENDINGS.get(state, Ending.LOST)

    def cluster_name(self) -> str:
        out = self._client.output("scontrol", "show", "config", timeout=30)
        name = re.search(r"^ClusterName *= *(\S+)", out, re.M)
        if name is None:
            raise Unreachable("`scontrol show config` gave no ClusterName")
        # Many clusters keep the name from an example file.
        controller = re.search(r"^SlurmctldHost\[0\] *= *([^\s(]+)", out, re.M)
        return f"{name[1]} (controller {controller[1]})" if controller else name[1]

    def validate(self, script: Path, resources: Resources) -> QueueObjection | None:
        answer = self._sbatch(script, "--test-only")
        if answer.status != 0:
            error = parse.submit_error(answer.words)
            if isinstance(error, Unreachable):
                raise error
            if isinstance(error, Rejected):
                return QueueObjection(answer.words)
        self._rules.insist_on_partitions(resources.cluster)
        partitions = dict(resources.queue).get("partition") or parse.routed_partition(answer.err)
        return objection_to(resources, self._rules.for_job(resources, partitions))

    def submit(self, name: str, script: Path, resources: Resources) -> Handle:
        options = ("--parsable", f"--job-name={name}")
        answer = self._sbatch(script, *options, name=name)
        if answer.status != 0 and self._accepted and parse.is_vague_policy_error(answer.words):
            if self._at_submit_limit(resources):
                raise LimitReached(answer.words)
            # A job may have ended since the refusal.
            answer = self._sbatch(script, *options, name=name)
        if answer.status != 0:
            raise parse.submit_error(answer.words)
        self._accepted[resources] = script
        handle = parse.parse_job_id(answer.out)
        if handle is None:
            raise Unreachable(f"sbatch printed no job id: {answer.words}")
        return handle

    def recognise(self, name: str, script: Path, handle: Handle) -> None:
        self._submitted[handle.id, str(script)] = name

    def poll(self, prefix: str, clusters: Collection[str | None]) -> list[QueueEntry]:
        # Asking by user, not by id, also finds a job whose sbatch timed out, and never fails on a purged one.
        entries = []
        for cluster in clusters:
            filters = ["--noheader", "--all", "--states=all", f"--user={os.getuid()}"]
            # A job may run on any cluster of a federation. --federation would show only its revoked record here.
            filters += on_cluster(cluster) or ["--sibling"]
            answer = self._client.run("squeue", *filters, f"--format={parse.QUEUE_FORMAT}")
            if answer.status != 0 or parse.is_unreachable(answer.err):
                raise Unreachable(answer.words)
            entries += parse.parse_queue(answer.out, prefix, cluster, self._submitted)
        self._lost_a_node.update(entry.handle for entry in entries if entry.state == "NODE_FAIL")
        return entries

    def cancel(self, handles: Collection[Handle]) -> None:
        for cluster in {handle.cluster for handle in handles}:
            ids = [handle.id for handle in handles if handle.cluster == cluster]
            answer = self._client.run("scancel", "--quiet", *on_cluster(cluster), *ids)
            if parse.is_unreachable(answer.err):
                raise Unreachable(answer.words)

    def obstacle(self, entry: QueueEntry, resources: Resources) -> str | None:
        if entry.reason in ("PartitionNodeLimit", "PartitionTimeLimit", "PartitionConfig"):
            # PartitionNodeLimit is also shown while too many nodes are down or drained, which may clear.
            # Of several partitions, the reason is that of the one which Slurm tried last.
            is_final = parse.never_clears(entry.reason) and "," not in entry.partition
            with suppress(Unreachable):
                self._rules.insist_on_partitions(resources.cluster)
            objection = objection_to(resources, self._rules.for_job(resources, entry.partition))
            if objection and (objection.certain or is_final):
                return f"{entry.reason}: {objection.words}"
            return entry.reason if is_final else None
        if entry.state == "RESV_DEL_HOLD":
            return entry.reason or entry.state
        return entry.reason if parse.never_clears(entry.reason) else None

    def postmortem(self, handle: Handle) -> Postmortem:
        found = parse.parse_accounting(self._sacct(handle, parse.ACCOUNTING_FIELDS)).get(handle.id, Postmortem())
        if found.state == "NODE_FAIL" or handle in self._lost_a_node:
            return replace(found, failed_node=self._failed_node(handle, in_accounts=bool(found.state)))
        return found

    def dead_nodes(self, nodes: Collection[str], cluster: str | None) -> list[str]:
        return parse.parse_dead_nodes(self._node_rows(nodes, "%N|%T", cluster))

    def closed_nodes(self, nodes: Collection[str], cluster: str | None) -> dict[str, ClosedNode]:
        return parse.parse_closed_nodes(self._node_rows(nodes, "%N|%T|%E", cluster))

    def hurry(self) -> None:
        self._client.hurry()

    def _sacct(self, handle: Handle, fields: str) -> str:
        if self._sacct_failures >= _SACCT_TRIES and time.monotonic() - self._sacct_failed_at < _SACCT_PAUSE:
            return ""
        try:
            out = self._client.output(*_sacct_words(handle, fields), timeout=10)
        except Unreachable:
            self._sacct_failures, self._sacct_failed_at = self._sacct_failures + 1, time.monotonic()
            return ""
        self._sacct_failures = 0
        return out

    def _failed_node(self, handle: Handle, *, in_accounts: bool) -> str:
        """The node may be back in service by now. Slurm 22.05 keeps no note of it, and its sacct refuses the field."""
        with suppress(Unreachable):
            answer = self._client.run("scontrol", *on_cluster(handle.cluster), "show", "job", handle.id, timeout=10)
            if found := re.search(r"^ *JobState=NODE_FAIL .*? FailedNode=(\S+)", answer.out, re.M):
                return found[1]
            if in_accounts and answer.status:
                return next(iter(self._client.output(*_sacct_words(handle, "FailedNode"), timeout=10).split()), "")
        return ""

    def _node_rows(self, nodes: Collection[str], columns: str, cluster: str | None) -> str:
        options = ("-h", "-a", "-N", f"--nodes={','.join(nodes)}", "-o", columns, *on_cluster(cluster))
        try:
            return self._client.run("sinfo", *options, timeout=15).out
        except Unreachable:
            return ""

    def _sbatch(self, script: Path, *options: str, name: str = "") -> Answer:
        # The environment that ALL exports is the clean one that the client gives sbatch.
        words, variables = (*options, "--export=ALL", str(script)), {request.NAME_VARIABLE: name}
        answer = self._client.run("sbatch", *words, timeout=_SBATCH_SECONDS, variables=variables)
        if answer.status < 0:
            raise Unreachable(f"sbatch was killed by signal {-answer.status}")
        # A site's wrapper may give its reason on standard output.
        return replace(answer, err=f"{answer.err.strip()}\n{answer.out}") if answer.status else answer

    def _at_submit_limit(self, refused: Resources) -> bool:
        """Whether sbatch now refuses even a request that it has taken before, and which cannot be too large."""
        if refused in self._accepted:
            return True
        known = max(self._accepted, key=lambda each: (each.cluster == refused.cluster, each.queue == refused.queue))
        answer = self._sbatch(self._accepted[known], "--test-only")
        if parse.is_unreachable(answer.err):
            raise Unreachable(answer.words)
        return answer.status != 0 and parse.is_vague_policy_error(answer.words)


def _sacct_words(handle: Handle, fields: str) -> list[str]:
    # Without a start time, a job id that was used before would match too.
    options = ("--noheader", "--parsable2", f"--format={fields}", "--starttime=now-14days")
    return ["sacct", *options, *on_cluster(handle.cluster), f"--jobs={handle.id}"]
