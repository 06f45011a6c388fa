"""What the dispatcher knows of one job, and the part of that which is kept on disk."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from seatrial.files import write_atomically
from seatrial.jobs.evidence import Progress
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import Attempt
from seatrial.schedulers.protocol import Handle


class Stage(str, Enum):
    WAITING = "waiting"
    """Not submitted."""
    UNSURE = "submitting"
    """Submitted without an answer: it may be in the queue or not."""
    QUEUED = "queued"
    RUNNING = "running"
    SETTLING = "ending"
    """Over, but its files or the scheduler's last word are still to come."""
    DONE = "done"


@dataclass
class Saved:
    ticket: PreparedJob
    stage: Stage = Stage.WAITING
    attempt: Attempt = field(default_factory=lambda: Attempt(""))
    earlier: tuple[Attempt, ...] = ()
    number: int = 1
    """Of this attempt, in its unique name."""
    cluster: str | None = None


@dataclass
class Entry:
    """Times are on the dispatcher's clock, and start afresh in a resumed run."""

    saved: Saved
    since: float
    """When it entered its stage."""
    reason: str = ""
    """Why it waits."""
    submitted: float = 0.0
    started: float | None = None
    """When it was first known to run."""
    obstacle: str | None = None
    """Why it could never start, at the last sighting."""
    missing_since: float | None = None
    """The first of the answered queries, in a row, that did not show it."""
    progress: Progress | None = None
    advanced: float = 0.0
    """When its logs last showed progress."""
    paused: bool = False
    unanswered: int = 0
    """Submissions that got no answer and made no job."""

    @property
    def ticket(self) -> PreparedJob:
        return self.saved.ticket

    @property
    def stage(self) -> Stage:
        return self.saved.stage

    @property
    def attempt(self) -> Attempt:
        return self.saved.attempt

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        return (*self.saved.earlier, self.saved.attempt)

    @property
    def handle(self) -> Handle | None:
        return None if self.attempt.job_id is None else Handle(self.attempt.job_id, self.saved.cluster)

    def save(self, folder: Path) -> None:
        bare = replace(self.saved, ticket=replace(self.ticket, files={}))
        write_atomically(folder / "state.json", _adapter().dump_json(bare).decode())


def load_saved(folder: Path) -> Saved | None:
    try:
        return _adapter().validate_json((folder / "state.json").read_bytes())
    except (OSError, ValueError):
        return None


@cache
def _adapter() -> TypeAdapter[Saved]:
    return TypeAdapter(Saved)
