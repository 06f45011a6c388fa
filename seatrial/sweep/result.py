"""What a sweep's test is given."""

from __future__ import annotations

from dataclasses import dataclass

from seatrial.causes import Cause, fail
from seatrial.record import CaseRecord


@dataclass(frozen=True)
class SweepResult:
    """The verdict on a node or on a node type."""

    case: CaseRecord

    def assert_sound(self) -> None:
        """Fail if the sweep found a fault. A node that was not tested is reported as skipped."""
        __tracebackhide__ = True
        if self.case.red:
            fail(self.case.cause or Cause.UNKNOWN, self.case.summary)
