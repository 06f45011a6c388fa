"""Slurm's kill lines, found without loading the signatures: every healthy job is searched for them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from seatrial.jobs.result import JobResult
from seatrial.logs import file_blocks

_KILL_LINE = re.compile(
    rb"\*\*\* (?:JOB|STEP) \S{1,40} ON \S{1,200} (?:CANCELLED|FAILED|TERMINATED) "
    rb"|Detected \d{1,9} oom[-_]kill event|Node failure on \S|Exceeded (?:job|step) memory limit(?! at some point)"
)
_KILL_WORDS = (b"*** ", b" oom", b"Node failure", b"Exceeded ")


def was_killed(result: JobResult) -> bool:
    """Whether Slurm wrote that it ended the job or one of its steps, which a script can survive with status 0."""
    logs = [result.log] if result.shape.records else [result.log, *(rank.log for rank in result.ranks)]
    return any(any(word in block for word in _KILL_WORDS) and _KILL_LINE.search(block) for block in _overlapping(logs))


def _overlapping(logs: list[Path]) -> Iterator[bytes]:
    for log in logs:
        rest = b""
        for block in file_blocks(log):
            yield rest + block
            rest = block[-400:]
