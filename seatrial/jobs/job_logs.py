"""Reading a job's logs: its progress while it runs, and its result when it has ended."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.rank_output import TAG, read_rank
from seatrial.jobs.result import Attempt, JobResult, Shape
from seatrial.jobs.run_folder import RunFolder
from seatrial.logs import printable, tagged_lines, tail
from seatrial.site.model import Target

NOTE = "@seatrial-job "
ENTERED = f'{TAG}{{"kind": "entered"}}'
"""What a command line prints first in an image that is imported. A workload has its own records."""
_BEFORE_THE_IMAGE = re.compile(r'\{"kind": "(launch|machine|port)"')
"""The records of slurm/rank.sh.j2. Those of a workload have their kind last."""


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
        self.stage = ""
        """The last one that the script has noted."""
        self._entered: set[Path] = set()

    @property
    def has_log(self) -> bool:
        return bool(self._sizes)

    @property
    def lacks_ranks(self) -> bool:
        """Whether some rank has no log yet."""
        return len(self._sizes) <= self._job.shape.ranks

    @property
    def is_importing(self) -> bool:
        """Whether some rank has not got into its image yet."""
        return self._job.imports_image and self.stage == "launch" and len(self._entered) < self._job.shape.ranks

    def look(self, now: float, *, paused: bool, past_caches: bool = False) -> None:
        """Restart the clock if the logs have moved on, or if the job is not allowed to run."""
        self.looked = now
        if self._moved(past_caches) or paused:
            self.advanced = now

    def _moved(self, past_caches: bool) -> bool:
        job_log = self._run.log(self._job.key, self._job_id)
        ranks = self._run.rank_logs(self._job.key, self._job_id)
        moved = False
        for log in (job_log, *ranks.values()):
            try:
                size = _true_size(log) if past_caches else log.stat().st_size
            except OSError:
                continue
            seen = self._sizes.get(log, 0)
            self._sizes[log] = size
            if size == seen:
                continue
            if log == job_log and self.stage != "launch":
                stages = [line[6:] for line in tagged_lines(log, NOTE, seen) if line.startswith("stage ")]
                self.stage = stages[-1] if stages else self.stage
            new_records = tagged_lines(log, TAG, seen) if self.is_importing and log != job_log else ()
            if any(not _BEFORE_THE_IMAGE.match(line) for line in new_records):
                self._entered.add(log)
            if not self._job.shape.records or not ranks:
                moved = True
            elif log != job_log:
                for line in tagged_lines(log, TAG, seen):
                    moved = True
                    if match := re.search(r'"step": "([^"]{0,60})', line):
                        self.step = match[1]
        return moved


def _true_size(log: Path) -> int:
    """Opening a file makes NFS ask its server. A FUSE file system asks only upon a change, and this one is empty."""
    with open(log, "rb") as file:
        with suppress(OSError):
            os.fchown(file.fileno(), -1, -1)
        return os.fstat(file.fileno()).st_size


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
