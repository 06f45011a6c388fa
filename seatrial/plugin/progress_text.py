"""The state of the jobs, for someone who is watching."""

from __future__ import annotations

import os
import time
from collections.abc import Collection

from seatrial.dispatch.state import Allocation, State
from seatrial.hosts import fold_hosts
from seatrial.logs import printable


def change_line(allocation: Allocation) -> str:
    attempt = allocation.attempt
    state = allocation.state.value
    if allocation.state is State.RUNNING:
        state += f" on {fold_hosts(attempt.nodes)}"
    elif allocation.state is State.DONE:
        status = None if attempt.status is None else f"exit status {attempt.status}"
        how = attempt.finding.cause if attempt.finding else ", ".join(filter(None, (attempt.state, status)))
        state = f"ended after {attempt.seconds:.0f} s: {how or 'no word of how'}"
    job = f"job {attempt.job_id} " if attempt.job_id else ""
    reason = f" ({allocation.reason})" if allocation.reason else ""
    return printable(f"{time.strftime('%H:%M:%S')} {allocation.job.prepared.label}: {job}{state}{reason}")


def table_lines(live: Collection[Allocation], total: int, now: float, size: os.terminal_size) -> list[str]:
    """A table of the live allocations. No line wraps and it fits the screen, so that it can be erased again."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if not live:
        return []
    room = max(1, (size.lines or 24) - 5)
    table = Table(box=None, pad_edge=False)
    for heading in ("JOB", "ID", "STATE", "NODES", "ELAPSED", "REASON OR PROGRESS"):
        table.add_column(heading, no_wrap=True)
    for allocation in sorted(live, key=lambda allocation: allocation.state is not State.RUNNING)[:room]:
        minutes, seconds = divmod(int(max(0.0, now - (allocation.started or allocation.submitted))), 60)
        cells = (
            allocation.job.prepared.label,
            allocation.id or "",
            allocation.state.value,
            fold_hosts(allocation.nodes),
            f"{minutes}:{seconds:02}",
            allocation.reason or (allocation.job.progress.step if allocation.job.progress else ""),
        )
        table.add_row(*(Text(" ".join(printable(cell).split())) for cell in cells))
    console = Console(width=(size.columns or 80) - 1, color_system=None)
    lines = ["".join(part.text for part in line).rstrip() for line in console.render_lines(table)]
    return [*lines, f"{len(live)} of {total} jobs are in the queue"]
