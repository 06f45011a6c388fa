"""Reading what a job has left in the run folder."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from seatrial.hosts import expand_hosts
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.rank_output import TAG, read_rank
from seatrial.jobs.result import Attempt, JobResult
from seatrial.jobs.run_folder import RunFolder
from seatrial.logs import printable, tagged_lines, tail
from seatrial.site.model import Target

NOTE = "@seatrial-job "
_EVENT = re.compile(r"(\d+)\.(start|requeued|exit)")
_KILLED = re.compile(r"\*\*\* (?:JOB|STEP) \S+ ON \S+ CANCELLED AT \S+ DUE TO (PREEMPTION|JOB REQUEUE|NODE FAILURE)")


@dataclass(frozen=True)
class Event:
    """A start or exit record."""

    kind: str
    job_id: str
    name: str
    nodes: tuple[str, ...]
    seconds: float
    status: int | None
    path: Path


def read_events(run: RunFolder, seen: Container[Path]) -> list[Event]:
    """Starts before exits. A record that is not all there yet is left for the next look."""
    try:
        names = os.listdir(run.events)
    except OSError:
        return []
    events = []
    for match in filter(None, map(_EVENT.fullmatch, names)):
        path = run.events / match[0]
        if path in seen:
            continue
        with suppress(OSError, ValueError):
            name, nodes, times, status, _ = path.read_text().split("\n")
            began, now = map(float, times.replace(",", ".").split())
            code = int(status) if match[2] == "exit" else None
            events.append(Event(match[2], match[1], name, expand_hosts(nodes), max(0.0, now - began), code, path))
    return sorted(events, key=lambda event: event.kind != "start")


def logs_complete(run: RunFolder, ticket: PreparedJob, attempt: Attempt) -> bool:
    """Whether the logs of a job that posted its exit are all here. On NFS they can be later than the record."""
    ranks = run.rank_logs(ticket.key, attempt.job_id)
    notes = list(tagged_lines(run.log(ticket.key, attempt.job_id), NOTE))
    if not notes or not notes[-1].startswith("end "):
        return False
    if "stage launch" not in notes:
        return True
    exited = sum(f'{TAG}{{"kind": "exit"' in "".join(tail(log, 4096)) for log in ranks.values())
    return exited >= (ticket.shape.ranks if attempt.status == 0 else 1)


def kill_notice(log: Path) -> str:
    """PREEMPTION, JOB REQUEUE or NODE FAILURE, if Slurm wrote so into the log."""
    found = _KILLED.findall("\n".join(tail(log)))
    return "NODE FAILURE" if "NODE FAILURE" in found else next(iter(found), "")


class Progress:
    """Follows a running job's logs. For a workload only records count: a hung framework goes on printing warnings."""

    def __init__(self, run: RunFolder, ticket: PreparedJob, job_id: str | None) -> None:
        self._run, self._ticket, self._job_id = run, ticket, job_id
        self._sizes: dict[Path, int] = {}
        self.step = ""

    @property
    def begun(self) -> bool:
        """Whether any log has been seen."""
        return bool(self._sizes)

    def advanced(self) -> bool:
        """Since the last call."""
        job_log = self._run.log(self._ticket.key, self._job_id)
        ranks = self._run.rank_logs(self._ticket.key, self._job_id)
        moved = False
        for log in (job_log, *ranks.values()):
            try:
                size = log.stat().st_size
            except OSError:
                continue
            seen = self._sizes.get(log, 0)
            self._sizes[log] = size
            if size == seen:
                continue
            if not self._ticket.shape.records or not ranks:
                moved = True
            elif log != job_log:
                for line in tagged_lines(log, TAG, seen):
                    moved = True
                    if match := re.search(r'"step": "([^"]{0,60})', line):
                        self.step = match[1]
        return moved


def read_result(run: RunFolder, ticket: PreparedJob, target: Target, attempts: Sequence[Attempt]) -> JobResult:
    """The last attempt, with the others as `earlier`."""
    *before, attempt = attempts
    log = run.log(ticket.key, attempt.job_id)
    notes = {}
    for line in tagged_lines(log, NOTE):
        name, _, value = line.partition(" ")
        notes[name] = printable(value)
    ranks = tuple(read_rank(number, path) for number, path in run.rank_logs(ticket.key, attempt.job_id).items())
    earlier = tuple(read_result(run, ticket, target, [each]) for each in before)
    return JobResult(
        target, ticket.shape, attempt, run.job(ticket.key), log, ranks, notes.pop("stage", ""), notes, earlier
    )
