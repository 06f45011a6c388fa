"""What to do about a cause."""

from seatrial.causes import Cause


def advice_for(cause: Cause) -> str:
    """Give the general advice on a cause, for a finding that brings none of its own."""
    from seatrial.diagnosis.signatures import catalogue

    return catalogue().entries[cause].advice
