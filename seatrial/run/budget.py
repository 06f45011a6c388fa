"""The most that a run may cost."""

from __future__ import annotations

from collections.abc import Sequence

from seatrial.jobs.prepared import PreparedJob
from seatrial.site.model import Limits, SiteError


def gpu_hours(jobs: Sequence[PreparedJob]) -> float:
    """The cost if every job ran to its time limit."""
    return sum(job.resources.gpu_hours for job in jobs)


def refuse_over_budget(jobs: Sequence[PreparedJob], limits: Limits) -> None:
    """Raises SiteError if the jobs could cost more than limits.gpu_hours."""
    cost = gpu_hours(jobs)
    if limits.gpu_hours is not None and cost > limits.gpu_hours + 1e-9:
        raise SiteError(
            f"this run could cost {cost:.2f} GPU-hours, and limits.gpu_hours allows {limits.gpu_hours:g}. Select fewer "
            "checks, shorten sbatch.time or raise the limit; --site-plan lists the jobs."
        )
