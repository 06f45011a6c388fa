"""What a check asks to have run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seatrial.site.checks import Check
from seatrial.site.model import ScriptMetric


@dataclass(frozen=True)
class Job:
    """A Python workload, or a bash command line, to be run in a stack's environment."""

    workload: str | Path | None = None
    """A file beside the one that defines the job, or a bundled workload."""
    run: str | None = field(default=None, kw_only=True)
    """A bash command line, in place of a workload."""
    nodes: int = field(default=1, kw_only=True)
    ranks_per_node: int | None = field(default=1, kw_only=True)
    """None for one a GPU, or one where there are no GPUs."""
    gpus: int | None = field(default=None, kw_only=True)
    """A node. None for one a rank. Ignored on node types without GPUs."""
    options: Check | Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    """What `trial.options` holds in the workload."""
    sbatch: Mapping[str, str | bool] = field(default_factory=dict, kw_only=True)
    horovod: bool = field(default=False, kw_only=True)
    """The ranks join a Horovod world, so without srun or mpirun they need horovodrun."""
    login: bool = field(default=False, kw_only=True)
    """Run on the machine where pytest runs, as one rank."""
    stall: float | None = field(default=None, kw_only=True)
    """Seconds without progress that end the job. None for the site's limits.stall."""
    metrics: Mapping[str, ScriptMetric] = field(default_factory=dict, kw_only=True)
    """The numbers that a command line prints, as in a script's settings. Its speeds are judged like a workload's."""

    def __post_init__(self) -> None:
        if (self.workload is None) == (self.run is None):
            raise ValueError("a Job needs a workload or a run line, and not both")
        if self.nodes < 1 or (self.ranks_per_node is not None and self.ranks_per_node < 1):
            raise ValueError("a Job needs at least one node and one rank a node")
