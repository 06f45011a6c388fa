"""An allocation, the job in it, and the states that an allocation goes through."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from enum import Enum

from seatrial.causes import Finding
from seatrial.jobs.job_logs import Progress
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import Attempt
from seatrial.schedulers.protocol import Ending, Handle, Resources


class State(str, Enum):
    WAITING = "waiting"
    """It has not been submitted."""
    SUBMITTING = "submitting"
    """It was submitted without an answer, so it may be in the queue or not."""
    QUEUED = "queued"
    RUNNING = "running"
    ENDING = "ending"
    """It is over, but its job's files or the scheduler's last word are still to come."""
    DONE = "done"


TRANSITIONS = {
    (State.WAITING, State.SUBMITTING): "its turn has come, and its name is on disk",
    (State.WAITING, State.QUEUED): "its job was handed to a shared allocation",
    (State.WAITING, State.DONE): "it waited too long, was withdrawn, or would cost too much",
    (State.SUBMITTING, State.WAITING): "it met a submit limit, or two queries in a row did not show it",
    (State.SUBMITTING, State.QUEUED): "the scheduler or a start record gave its id",
    (State.SUBMITTING, State.DONE): "it was refused, or the scheduler was given up",
    (State.QUEUED, State.WAITING): "its shared allocation ended before the job began",
    (State.QUEUED, State.RUNNING): "a start record or a query shows it running",
    (State.QUEUED, State.ENDING): "an exit record or a query shows its end, or two queries in a row lack it",
    (State.QUEUED, State.DONE): "it can never start, waited too long, was requeued, or was withdrawn",
    (State.RUNNING, State.ENDING): "an exit record or a query shows its end, or two queries in a row lack it",
    (State.RUNNING, State.DONE): "its job stalled, or it was requeued or outlived its time limit",
    (State.ENDING, State.QUEUED): "it was missing, and a query shows it pending after all",
    (State.ENDING, State.RUNNING): "it was missing, and a query shows it running after all",
    (State.ENDING, State.DONE): "the files and the last word are in, or their grace has run out",
}
"""Every change of state, and when it is made. When the run is stopped, each state goes to DONE."""


@dataclass
class TrackedJob:
    """A job in one allocation. What is known of it comes from its own files."""

    prepared: PreparedJob
    earlier: tuple[Attempt, ...] = ()
    """In allocations that were preempted or requeued."""
    status: int | None = None
    seconds: float = 0.0
    finding: Finding | None = None
    """Why Seatrial refused or ended it."""
    progress: Progress | None = None


@dataclass
class Allocation:
    """One request for nodes: what is submitted, polled, cancelled and charged. It holds one job.

    The job of a shared allocation is a script that runs other jobs. Each of those has an Allocation that is `inside`
    it, and stands for its turn there. A turn is never submitted, polled or charged, and has the shared allocation's id.

    Only `Allocations` changes it. Times are on the dispatcher's clock, and start afresh in a resumed run.
    """

    job: TrackedJob
    since: float
    """When it entered its state."""
    state: State = State.WAITING
    number: int = 1
    """Counts the job's allocations, to make the name unique."""
    name: str = ""
    handle: Handle | None = None
    id_in_doubt: bool = False
    """It was inherited or missing. A scheduler whose ids began again may have given its id to somebody's other job."""
    submitted: float = 0.0
    started: float | None = None
    began: float | None = None
    """When its script's first record was seen. Until then, a prolog or the login may be running."""
    nodes: tuple[str, ...] = ()
    reason: str = ""
    """Why it waits."""
    at_own_limit: bool = False
    """It waits, inside the queue or outside, because the user has too many other allocations."""
    paused: bool = False
    ending: Ending | None = None
    last_word: str = ""
    """The scheduler's own word for `ending`."""
    detail: str = ""
    failed_node: str = ""
    for_nodes: bool = False
    """It waits only for nodes to come free."""
    hopeless: bool = False
    """The scheduler showed that it could never start."""
    behind_own: float = 0.0
    """When it last waited behind the run's own jobs."""
    waited: float | None = None
    inside: str = ""
    """The key of the shared allocation that its job was handed to."""

    @property
    def is_shared(self) -> bool:
        return bool(self.job.prepared.serves)

    @property
    def queue(self) -> tuple[str, Hashable]:
        return (self.scheduler, (self.resources.cluster, self.resources.queue))

    @property
    def key(self) -> str:
        return self.job.prepared.key

    @property
    def scheduler(self) -> str:
        return self.job.prepared.scheduler

    @property
    def resources(self) -> Resources:
        return self.job.prepared.resources

    @property
    def id(self) -> str | None:
        return self.handle.id if self.handle else None

    @property
    def attempt(self) -> Attempt:
        """How the job has fared in this allocation."""
        job = self.job
        ending = (self.last_word, self.ending, self.detail, self.failed_node)
        return Attempt(self.name, self.id, self.nodes, job.seconds, job.status, *ending, job.finding, self.waited)

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        return (*self.job.earlier, self.attempt)
