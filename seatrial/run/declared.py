"""What a site declares, and no case of a run has judged."""

from __future__ import annotations

from collections.abc import Sequence

from seatrial.record import CaseRecord
from seatrial.site.model import Site


def left_unjudged(site: Site, cases: Sequence[CaseRecord], partial: bool) -> list[str]:
    """One line for each."""
    return []
