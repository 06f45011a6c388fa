"""What the dispatcher needs from a scheduler."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol


class SchedulerError(Exception):
    """Its text is the scheduler's own words."""


class Rejected(SchedulerError):
    """The job was refused, and would be again."""


class LimitReached(SchedulerError):
    """The job was refused for now."""


class Unreachable(SchedulerError):
    """There was no answer. A submission may have gone through all the same."""


class NotInstalled(Unreachable):
    """The scheduler's commands are not on this machine."""


class Phase(Enum):
    PENDING = auto()
    RUNNING = auto()
    PAUSED = auto()
    """Holds its nodes without running: they are booting, or it is suspended. Also any state that we do not know."""
    ENDING = auto()
    """Its outcome is not shown yet."""
    ENDED = auto()


@dataclass(frozen=True)
class Handle:
    id: str
    cluster: str | None = None


@dataclass(frozen=True)
class Request:
    """What a job asks of the queue. All of it is in the script too."""

    nodes: int = 1
    minutes: int = 10
    partition: str | None = None
    qos: str | None = None
    account: str | None = None
    cluster: str | None = None


@dataclass(frozen=True)
class JobStatus:
    """A job as one query showed it."""

    handle: Handle
    name: str
    phase: Phase
    state: str
    nodes: str = ""
    partition: str = ""
    reason: str = ""


@dataclass(frozen=True)
class Postmortem:
    state: str = ""
    detail: str = ""


class Scheduler(Protocol):
    capacity: int | None
    """How many jobs it can hold at once, if that is limited."""
    patience: float
    """The longest pause between two queries, in seconds."""

    def submit(self, name: str, script: Path, request: Request) -> Handle:
        """Raises Rejected, LimitReached or Unreachable."""

    def poll(self, prefix: str, clusters: Collection[str | None]) -> list[JobStatus]:
        """This user's jobs whose names start so, lately ended ones included. Raises Unreachable."""

    def cancel(self, handles: Collection[Handle]) -> None:
        """Raises Unreachable. A job that has ended already is no error."""

    def obstacle(self, sighting: JobStatus, request: Request) -> str | None:
        """Why a pending job can never start, or None if it may."""

    def postmortems(self, handles: Collection[Handle]) -> dict[Handle, Postmortem]:
        """Extra evidence on jobs that went wrong, where there is any. Never raises."""

    def dead_nodes(self, nodes: Collection[str]) -> list[str]:
        """Those that are down or not responding. Never raises."""

    def hurry(self) -> None:
        """The run is being stopped: from now on, give up on slow answers. May be called from any thread."""
