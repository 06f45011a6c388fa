"""Reading a job's logs: its progress while it runs, and its result when it has ended."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.rank_output import TAG, read_rank
from seatrial.jobs.result import Attempt, JobResult, Shape
from seatrial.jobs.run_folder import RunFolder
from seatrial.logs import printable, tagged_lines, tail
from seatrial.site.model import Target

NOTE = "@seatrial-job "


def logs_complete(run: RunFolder, job: PreparedJob, job_id: str | None, status: int) -> bool:
    """Whether the logs of a job that posted its exit are all here. On NFS they can be later than the record."""
    ranks = run.rank_logs(job.key, job_id)
    notes = list(tagged_lines(run.log(job.key, job_id), NOTE))
    if not notes or not notes[-1].startswith("end "):
        return False
    if "stage launch" not in notes:
        return True
    exited = sum(f'{TAG}{{"kind": "exit"' in "".join(tail(log, 4096)) for log in ranks.values())
    return exited >= (job.shape.ranks if status == 0 else 1)


class Progress:
    """A running job's stall clock. For a workload only records count: a hung framework goes on printing warnings."""

    def __init__(self, run: RunFolder, job: PreparedJob, job_id: str | None, now: float) -> None:
        self._run, self._job, self._job_id = run, job, job_id
        self.looked = self.advanced = now
        """When the logs were last looked at, and when they last showed progress."""
        self._sizes: dict[Path, int] = {}
        self.step = ""

    @property
    def begun(self) -> bool:
        """Whether any log has been seen."""
        return bool(self._sizes)

    def look(self, now: float, *, paused: bool) -> None:
        """Restart the clock if the logs have moved on, or if the job is not allowed to run."""
        self.looked = now
        if self._moved() or paused:
            self.advanced = now

    def _moved(self) -> bool:
        job_log = self._run.log(self._job.key, self._job_id)
        ranks = self._run.rank_logs(self._job.key, self._job_id)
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
            if not self._job.shape.records or not ranks:
                moved = True
            elif log != job_log:
                for line in tagged_lines(log, TAG, seen):
                    moved = True
                    if match := re.search(r'"step": "([^"]{0,60})', line):
                        self.step = match[1]
        return moved


def read_result(run: RunFolder, key: str, shape: Shape, target: Target, attempts: Sequence[Attempt]) -> JobResult:
    """The result of a job's last attempt, with those of the others as `earlier`."""
    *before, attempt = attempts
    log = run.log(key, attempt.job_id)
    notes = {}
    for line in tagged_lines(log, NOTE):
        name, _, value = line.partition(" ")
        notes[name] = printable(value)
    ranks = tuple(read_rank(number, path) for number, path in run.rank_logs(key, attempt.job_id).items())
    earlier = tuple(read_result(run, key, shape, target, [each]) for each in before)
    return JobResult(target, shape, attempt, run.job(key), log, ranks, notes.pop("stage", ""), notes, earlier)
