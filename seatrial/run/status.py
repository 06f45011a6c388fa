"""The exit status of a run. This is the one place that decides it."""

from __future__ import annotations

from dataclasses import dataclass

from seatrial.record import RunRecord

GREEN, RED, INTERRUPTED, NOTHING_CHECKED = 0, 1, 2, 5
"""As pytest has them."""


@dataclass(frozen=True)
class Circumstances:
    """What counts besides the cases."""

    callers_status: int = GREEN
    """What pytest would exit with. It can make a run worse, and never better."""
    signalled: bool = False
    stopped_at_failure: bool = False
    jobs_left: bool = False
    history_lost: bool = False
    """A nightly run could not be added to the history. Nobody reads its notes, and no speed would be judged."""
    history_unread: bool = False
    """A nightly run could not read enough of the history to judge by it."""
    report_lost: bool = False

    @property
    def why_red(self) -> str:
        """What makes the run red even if every check passed. Empty if nothing does."""
        reasons = {
            "jobs may be left": self.jobs_left,
            "it could not be added to the history": self.history_lost,
            "too much of the history could not be read to judge by it": self.history_unread,
            "a report could not be written": self.report_lost,
        }
        return "; ".join(reason for reason, holds in reasons.items() if holds)


def exit_status(record: RunRecord, circumstances: Circumstances) -> int:
    cases, callers = record.cases, circumstances.callers_status
    if circumstances.signalled:
        return INTERRUPTED
    # xdist calls a stop by -x an interruption.
    if callers == INTERRUPTED and circumstances.stopped_at_failure:
        return RED
    if callers not in (GREEN, NOTHING_CHECKED):
        return callers
    if any(case.red for case in cases):
        return RED
    if not any(case.outcome == "passed" for case in cases):
        return NOTHING_CHECKED
    if record.strict and record.has_caveats:
        return RED
    return RED if circumstances.why_red else GREEN
