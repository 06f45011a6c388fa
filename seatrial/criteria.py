"""What a check proved. Assertions note each criterion here as they judge it, so that every pass carries its proof."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

from seatrial.logs import printable

_LONGEST = 300
"""Characters in each text of a criterion."""
MOST_CRITERIA = 200
"""Of those that one case met. A test may assert in a loop."""
FINITE = "a finite number"
"""What is demanded of a metric that has no bound. A speed that meets only this has not been judged."""


@dataclass(frozen=True)
class Criterion:
    subject: str
    demanded: str
    """Or, if it was not judged, why not."""
    found: str
    state: Literal["met", "failed", "not judged"]

    def __str__(self) -> str:
        if self.state == "not judged":
            return f"{self.subject}{f' ({self.found})' if self.found else ''}: {self.demanded}"
        return f"{self.subject}: demanded {self.demanded}; found {self.found}"


@dataclass
class Evidence:
    """All that was noted while something was judged."""

    criteria: list[Criterion] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unmet: list[Criterion] = field(default_factory=list)
    """Those that failed without an exception being raised for them."""


_current: ContextVar[Evidence | None] = ContextVar("seatrial_evidence", default=None)


@contextmanager
def collecting() -> Iterator[Evidence]:
    """Gather what this thread notes in the block. Outside such a block, nothing is kept."""
    evidence = Evidence()
    token = _current.set(evidence)
    try:
        yield evidence
    finally:
        _current.reset(token)


def criterion(subject: str, demanded: str, found: object, met: bool = True) -> bool:
    """Note what was demanded of something and what was found, and return `met`. If it is false, the check fails."""
    if not asserted(subject, demanded, found, met) and (evidence := _current.get()) is not None:
        evidence.unmet.append(evidence.criteria[-1])
    return met


def asserted(subject: str, demanded: str, found: object, met: bool) -> bool:
    """The same for an assertion, which goes on to raise its own failure. A test may catch that."""
    _note(Criterion(_short(subject), _short(demanded), _short(found), "met" if met else "failed"))
    return met


def not_judged(subject: str, why: str, found: object = "") -> None:
    """Note that there was nothing to judge something by. The check stays green, except with --site-strict."""
    _note(Criterion(_short(subject), _short(why), _short(found), "not judged"))


def warn(text: str) -> None:
    """Note something suspect that healthy machines show too. The check stays green, except with --site-strict."""
    if (evidence := _current.get()) is not None and len(evidence.warnings) < MOST_CRITERIA:
        evidence.warnings.append(_short(text, 1000))


def _note(noted: Criterion) -> None:
    evidence = _current.get()
    if evidence is None:
        return
    # Those that were met may fill the list without pushing the others out.
    if len(evidence.criteria) < MOST_CRITERIA * (1 if noted.state == "met" else 2) or noted.state == "failed":
        evidence.criteria.append(noted)


def _short(value: object, longest: int = _LONGEST) -> str:
    text = " ".join(printable(str(value)[: 4 * longest]).split())
    return text if len(text) <= longest else f"{text[: longest - 3]}..."
