"""A job that is ready to be submitted."""

from __future__ import annotations

from dataclasses import dataclass, field

from seatrial.jobs.result import Shape
from seatrial.schedulers.protocol import Resources


@dataclass(frozen=True)
class Hold:
    """Keeps one allocation for the jobs that name it, until it is let go. They run one at a time, in order."""

    name: str
    minutes: int
    """The allocation's time limit."""


@dataclass(frozen=True)
class Packing:
    """How a job may share an allocation."""

    pool: str
    """Jobs with the same name here can share one."""
    longest: int | None = None
    """The most minutes that the site allows such an allocation."""
    past_seconds: float | None = None
    """How long the job took lately."""
    timed: bool = True
    """It may measure a speed. So it has its nodes to itself, and may be asked for again."""
    first: bool = False
    """It goes before the jobs that are waiting."""
    hold: Hold | None = None


@dataclass(frozen=True)
class PreparedJob:
    key: str
    """The name of the job's folder. It is the same each time that the same job is asked for."""
    label: str
    scheduler: str
    shape: Shape
    resources: Resources
    """What an allocation must have to run it."""
    stall: float
    queue_wait: float
    files: dict[str, str] = field(default_factory=dict, compare=False)
    """What goes into the folder, by name."""
    packing: Packing | None = None
    """None for a job that needs an allocation of its own."""
    serves: str = ""
    """For the script of a shared allocation, the pool whose jobs it runs."""
    imports_image: bool = False
    """Its ranks may have to fetch and unpack an image first, which shows no progress."""

    @property
    def node_hours(self) -> float:
        return 0.0 if self.shape.local else self.resources.nodes * self.resources.minutes / 60
