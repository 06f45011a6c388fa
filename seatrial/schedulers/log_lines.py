"""Finding a scheduler's own lines in a job's logs. Those of all schedulers count, as a script may call any."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from seatrial.logs import file_blocks, tail
from seatrial.schedulers.protocol import Ending, LogLines
from seatrial.schedulers.registry import all_schedulers

_OVERLAP = 400
"""Bytes: more than the longest kill line."""


def has_kill_line(logs: Iterable[Path]) -> bool:
    """Whether a scheduler wrote that it ended the job or a part of it, which a script can survive with status 0."""
    for log in logs:
        rest = b""
        for block in file_blocks(log):
            text, rest = rest + block, block[-_OVERLAP:]
            if any(any(word in text for word in lines.kill_words) and lines.kill.search(text) for lines in _known()):
                return True
    return False


def ending_in_log(log: Path) -> Ending | None:
    """NODE_FAILURE, PREEMPTED or REQUEUED, if the end of the log says that the job lost its nodes."""
    text = "\n".join(tail(log))
    return next((ending for lines in _known() for ending, line in lines.lost_nodes.items() if line.search(text)), None)


def unanswered_launch(log: Path) -> str:
    """The launcher's words, if the end of the log says that it got no answer from its scheduler."""
    text = "\n".join(tail(log))
    return next((match[1][:200] for lines in _known() if (match := lines.launcher_refused.search(text))), "")


def first_rank_to_end(log: Sequence[str]) -> tuple[int, str] | None:
    """The rank whose end the launcher reported first, and the launcher's word for how it ended."""
    matches = (lines.rank_end.match(line) for line in log for lines in _known())
    return next(((int(match[1]), match[2]) for match in matches if match), None)


@cache
def _known() -> list[LogLines]:
    return [scheduler.log_lines for _, scheduler in all_schedulers() if scheduler.log_lines]
