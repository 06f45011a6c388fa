"""What Seatrial needs from a scheduler, in words that belong to none."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

Options = dict[str, str | bool]
"""The site file's `sbatch` options, without their dashes. True is a flag, and False leaves an option out."""


class SchedulerError(Exception):
    """A scheduler did not do what was asked. The text is the scheduler's own words."""


class Rejected(SchedulerError):
    """The allocation was refused, and would be refused again."""


class LimitReached(SchedulerError):
    """The allocation was refused for now, because too many are in the queue."""


class Unreachable(SchedulerError):
    """There was no answer. A submission may have gone through all the same."""


class NotInstalled(Unreachable):
    """The scheduler's commands are not on this machine."""


class Phase(Enum):
    """Where an allocation is, as a scheduler shows it."""

    PENDING = auto()
    RUNNING = auto()
    PAUSED = auto()
    """It holds its nodes without running: they are booting, or it is suspended. Also any state that we do not know."""
    ENDING = auto()
    """Its ending is not shown yet."""
    ENDED = auto()

    @property
    def holds_nodes(self) -> bool:
        return self in (Phase.RUNNING, Phase.PAUSED)

    @property
    def is_over(self) -> bool:
        return self in (Phase.ENDING, Phase.ENDED)


class Ending(str, Enum):
    """How an allocation ended."""

    COMPLETED = "completed"
    FAILED = "failed"
    TIME_LIMIT = "time-limit"
    DEADLINE = "deadline"
    """It could no longer finish by the deadline that it was given."""
    OUT_OF_MEMORY = "out-of-memory"
    NODE_FAILURE = "node-failure"
    PREEMPTED = "preempted"
    REQUEUED = "requeued"
    CANCELLED = "cancelled"
    LOST = "lost"
    """The scheduler no longer lists it, or does not say how it ended."""

    @property
    def was_killed(self) -> bool:
        """Whether the scheduler ended the script, and not the script itself."""
        return self not in (Ending.COMPLETED, Ending.FAILED, Ending.LOST)


@dataclass(frozen=True)
class Handle:
    """Names an allocation to its scheduler. The id is any text that can be part of a file's name."""

    id: str
    cluster: str | None = None


@dataclass(frozen=True)
class Needs:
    """What a job needs, and what the site file says of its nodes."""

    nodes: int = 1
    ranks_per_node: int = 1
    gpus_per_node: int = 0
    minutes: int = 10
    start_within: float = 7200.0
    """Seconds. After them the scheduler should drop the allocation, even if Seatrial has died."""
    options: Options = field(default_factory=dict)
    node_cpus: int | None = None
    node_gpus: int = 0
    gpu_type: str | None = None
    gpu_request: str = "gres"
    """The node type's `gpus.request`."""


@dataclass(frozen=True)
class Resources:
    """What an allocation asks of its scheduler."""

    nodes: int = 1
    minutes: int = 10
    cpus_per_rank: int | None = None
    gpu_hours: float = 0.0
    """The most that it can be charged."""
    cluster: str | None = None
    queue: tuple[tuple[str, str], ...] = ()
    """Settings such as the partition. Allocations that agree in them, on one cluster, share a submit limit."""
    options: tuple[tuple[str, str | bool], ...] = ()
    """The whole request in the scheduler's own words."""
    confined: bool = False
    """The scheduler starts the job's ranks, and so can confine them to a part of a larger allocation."""
    gpus_per_task: int = field(default=0, repr=False)
    """How many GPUs each process that the scheduler starts must see."""
    is_pinned: bool = field(default=False, repr=False)
    """It names its nodes, so another try would get the same ones."""


@dataclass(frozen=True)
class Launcher:
    """How a job's script starts its ranks. All but `words` and `contains_ranks` is shell code."""

    words: tuple[str, ...] = ()
    """Without any, the script starts the ranks itself, and gives each its number as the second argument."""
    rank: str = "${2:-0}"
    local_rank: str = "$SEATRIAL_RANK"
    node: str = ""
    """The scheduler's name for a rank's node, where a rank can know it."""
    before: str = ""
    first_arguments: str = ""
    """They follow the first word, since a later one may be a program that the launcher starts."""
    last_arguments: str = ""
    contains_ranks: bool = False
    """It puts each rank into a container, whose PATH then replaces the job's."""


@dataclass(frozen=True)
class QueueEntry:
    """An allocation as one query showed it."""

    handle: Handle
    name: str
    phase: Phase
    state: str
    """The scheduler's own word, which `Scheduler.ending_of` translates."""
    nodes: str = ""
    """A host list."""
    partition: str = ""
    reason: str = ""
    at_own_limit: bool = False
    """It waits because of this user's other allocations, and not for its nodes."""
    for_nodes: bool = False
    """It waits only for nodes to come free."""
    in_prolog: bool = False
    """It is paused because a prolog is running on one of its nodes."""


@dataclass(frozen=True)
class Postmortem:
    """What a scheduler's accounts add about an allocation that went wrong."""

    state: str = ""
    detail: str = ""
    failed_node: str = ""


@dataclass(frozen=True)
class QueueObjection:
    """Why a scheduler would not run a script."""

    words: str
    certain: bool = True
    """False where settings that a user cannot see, or the passing of time, may let it run."""


@dataclass(frozen=True)
class ClosedNode:
    """A node that takes no new job."""

    standing: str
    """Its state and the reason, in the scheduler's words."""
    by_prolog: bool = False
    did_not_boot: bool = False


@dataclass(frozen=True)
class LogLines:
    """The lines that a scheduler writes into a job's logs."""

    kill: re.Pattern[bytes]
    """It ended the job, or a part of it."""
    kill_words: tuple[bytes, ...]
    """Every match of `kill` holds one of these, which are faster to look for."""
    lost_nodes: Mapping[Ending, re.Pattern[str]]
    """It took the nodes away. The first ending that matches counts."""
    rank_end: re.Pattern[str]
    """Its launcher saw a rank end. The groups are the rank, and how."""
    launcher_refused: re.Pattern[str]
    """Its launcher started no rank, because the scheduler gave it no answer. The group is the launcher's words."""


@dataclass(frozen=True, slots=True)
class Node:
    """A node that a sweep could test."""

    name: str
    state: str = "idle"
    """In the scheduler's words, with its reason."""
    free: bool = True
    obstacle: str = ""
    """Why no job can run on it."""
    gpus: int | None = None
    """How many the scheduler has for it, where jobs ask the scheduler for them."""
    place: int = 0
    """Among all the nodes of its type, in the order of their names."""
    powered_down: bool = False
    """A job would make the scheduler switch it on."""


class NodeInventory(Protocol):
    """What a sweep needs from a scheduler. The methods that ask it raise Unreachable."""

    def matching(self, needs: Needs) -> list[Node]:
        """The nodes that these needs select. One query serves all calls. Raises Rejected for options that name none."""

    def names(self) -> set[str]:
        """Every node that `matching` has seen, selected or not."""

    def states(self, cluster: str | None) -> Mapping[str, Node]:
        """A cluster's nodes as they are now."""

    def whole_nodes(self) -> Options:
        """The options that keep other jobs off an allocation's nodes."""

    def only_on(self, nodes: Sequence[str]) -> Options:
        """The options that put an allocation on just these nodes."""

    def advice(self, hosts: str, reason: str) -> list[tuple[str, str]]:
        """Labels, and words for a shell, with which to avoid or drain faulty nodes."""


@dataclass(frozen=True)
class UserLimits:
    """What a scheduler lets this user have at once in one queue. None where it has no limit, or does not say."""

    jobs: int | None = None
    jobs_source: str = ""
    """Where that limit is set. Queues with the same source share it."""
    other_jobs: int = 0
    """Those that the user has in the queue already, and that count towards it."""
    nodes: int | None = None
    minutes: int | None = None
    """The longest time limit."""


class CallersAllocation(Protocol):
    """The allocation that Seatrial was started in."""

    id: str
    minutes: int
    """That are left, at the most."""
    entering: str
    """Shell code for the head of a script. It starts the script again on the first node, with a job's variables."""

    def misfit(self, resources: Resources) -> str | None:
        """Why a job with these resources cannot run in it."""

    def narrowing(self, part: Resources) -> str:
        """One line of shell code, after which a job's script sees only its own part."""


class Sharing(Protocol):
    """What a scheduler must offer for several jobs to run in one allocation. Only the last two methods ask it."""

    probe: str
    """A command that fails unless all nodes of the allocation can take another job."""
    name_variable: str
    """The variable in which the scheduler itself gives a script its allocation's name."""

    def kind(self, resources: Resources) -> str:
        """Text that is the same for requests that can share an allocation."""

    def union(self, parts: Sequence[Resources], minutes: int, start_within: float, avoid: Collection[str]) -> Resources:
        """The request of an allocation in which each of these, all of one kind, can run. It avoids these nodes."""

    def covers(self, whole: Resources, part: Resources) -> bool:
        """Whether an allocation is large enough for a request of its kind."""

    def narrowing(self, part: Resources, whole: Resources) -> str:
        """One line of shell code, after which a job's script sees only its own part of the allocation."""

    def user_limits(self, resources: Resources) -> UserLimits:
        """The limits on allocations like this one. It asks once for each cluster, and never raises."""

    def callers_allocation(self) -> CallersAllocation:
        """Raises Rejected if this process is in no allocation that is running, and Unreachable."""


class Scheduler(Protocol):
    """Runs scripts on nodes. Its constructor takes the site's `pass_env`, and asks the scheduler nothing."""

    title: str
    """Its name in messages."""
    on_this_machine: bool
    """Its nodes are processes on the machine where Seatrial runs."""
    capacity: int | None
    """How many allocations it can hold at once, if that is limited."""
    longest_pause: float
    """Seconds between two queries."""
    log_lines: LogLines | None
    inventory: NodeInventory | None
    """None if it cannot be swept."""
    sharing: Sharing | None
    """None if each job must have an allocation of its own."""

    # These four are pure. The first three raise Rejected for what cannot be asked for.

    def resources(self, needs: Needs) -> Resources:
        """The request that meets these needs."""

    def launcher(
        self, typed: Sequence[str], resources: Resources, run: Path, folder: Path
    ) -> tuple[Launcher, Resources]:
        """Its own way to start ranks, if it has one, and the resources less any options that moved to the launcher.

        `typed` is the stack's launcher, which may be another scheduler's. The ranks must see the folder `run`.
        """

    def header(self, resources: Resources, name: str, run: Path, folder: Path) -> str:
        """The lines after a script's first: directives, and bash that sets what slurm/job.sh.j2 lists at its top.

        The script's output must be appended to job-ID.log in `folder`.
        """

    def ending_of(self, state: str) -> Ending:
        """What its word for an allocation that has ended means."""

    # These talk to the scheduler.

    def cluster_name(self) -> str:
        """What tells this machine's cluster from others. Empty if there is no cluster. Raises Unreachable."""

    def validate(self, script: Path, resources: Resources) -> QueueObjection | None:
        """Its objection to a script, without submitting it. Raises Unreachable."""

    def submit(self, name: str, script: Path, resources: Resources) -> Handle:
        """Queue a script under this name. Raises Rejected, LimitReached or Unreachable."""

    def recognise(self, name: str, script: Path, handle: Handle) -> None:
        """Have `poll` list an allocation under this name, even if the site has renamed it."""

    def poll(self, prefix: str, clusters: Collection[str | None]) -> list[QueueEntry]:
        """This user's allocations whose names start so, lately ended ones included. Raises Unreachable."""

    def cancel(self, handles: Collection[Handle]) -> None:
        """End these allocations. One that has ended already is no error. Raises Unreachable."""

    def obstacle(self, entry: QueueEntry, resources: Resources) -> str | None:
        """Why a pending allocation can never start, or None if it may."""

    def postmortem(self, handle: Handle) -> Postmortem:
        """More evidence on an allocation that went wrong, where there is any. Never raises."""

    def dead_nodes(self, nodes: Collection[str], cluster: str | None) -> list[str]:
        """Those of these nodes that are down or not responding. Never raises."""

    def closed_nodes(self, nodes: Collection[str], cluster: str | None) -> dict[str, ClosedNode]:
        """Those of these nodes that take no new job. Never raises."""

    def hurry(self) -> None:
        """Give up soon on a call that is under way. Later calls get their full time. Any thread may call this."""
