"""A job, ready for the dispatcher."""

from __future__ import annotations

from dataclasses import dataclass, field

from seatrial.jobs.result import Shape
from seatrial.schedulers.protocol import Request


@dataclass(frozen=True)
class PreparedJob:
    key: str
    """The name of the job's folder. It is the same each time that the same job is asked for."""
    label: str
    shape: Shape
    request: Request
    stall: float
    queue_wait: float
    gpu_hours: float = 0.0
    files: dict[str, str] = field(default_factory=dict, compare=False)
    """What goes into the folder, by name."""

    @property
    def node_hours(self) -> float:
        return 0.0 if self.shape.local else self.shape.nodes * self.shape.minutes / 60
