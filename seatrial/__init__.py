"""Acceptance checks for the deep-learning stacks of HPC clusters.

The names offered here, in `seatrial.checks` and in `seatrial.assertions` are the public API. The rest is internal.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from seatrial.causes import Cause, fail
    from seatrial.criteria import criterion, not_judged, warn
    from seatrial.fixtures import job
    from seatrial.jobs.job import Job
    from seatrial.jobs.rank_output import Metric
    from seatrial.jobs.result import JobResult
    from seatrial.site.cases import bundled_workload
    from seatrial.site.model import Target
    from seatrial.sweep.result import SweepResult

__all__ = [
    "Cause",
    "Job",
    "JobResult",
    "Metric",
    "SweepResult",
    "Target",
    "bundled_workload",
    "criterion",
    "fail",
    "job",
    "not_judged",
    "warn",
]

# Loaded on first use, because every pytest in the environment imports this package.
_HOMES = {
    "Cause": "causes",
    "fail": "causes",
    "criterion": "criteria",
    "not_judged": "criteria",
    "warn": "criteria",
    "Job": "jobs.job",
    "Metric": "jobs.rank_output",
    "JobResult": "jobs.result",
    "job": "fixtures",
    "Target": "site.model",
    "bundled_workload": "site.cases",
    "SweepResult": "sweep.result",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'seatrial' has no attribute {name!r}")
        return getattr(import_module(f"seatrial.{_HOMES[name]}"), name)
