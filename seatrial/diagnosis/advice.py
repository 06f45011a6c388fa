"""What to do about a cause."""

from seatrial.causes import Cause


def advice_for(cause: Cause, *, own_job: bool = True) -> str:
    """Give the general advice on a cause, for a finding that brings none of its own.

    Only the advice for a job of Seatrial's own speaks of the site file.
    """
    from seatrial.diagnosis.signatures import catalogue

    entry = catalogue().entries[cause]
    return f"{entry.advice} {entry.in_a_check}".strip() if own_job else entry.advice
