"""--site-plan: what a run would submit, the most that it could cost, and what its scheduler makes of that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.run_folder import RunFolder
from seatrial.logs import printable
from seatrial.run.budget import gpu_hours
from seatrial.schedulers.protocol import NotInstalled, Scheduler, Unreachable
from seatrial.site.model import SiteError
from seatrial.text import counted


def preview(
    jobs: Sequence[PreparedJob], unlisted: Sequence[PreparedJob], run: RunFolder, scheduler: Scheduler
) -> tuple[list[str], bool]:
    """Write and validate the scripts. Returns the lines to show, and whether the scheduler had no objection.

    `unlisted` are jobs that count towards the cost, but are like one that is listed.
    """
    try:
        for job in jobs:
            run.write_job(job.key, job.files)
        run.prepare()
    except OSError as error:
        raise SiteError(f"cannot write the scripts to {run.path}: {error.strerror}") from None
    queued, title = [job for job in jobs if not job.shape.local], scheduler.title
    objections: dict[str, str] = {}
    try:
        for job in queued:
            if objection := scheduler.validate(run.job(job.key) / "job.sh", job.resources):
                objections[job.key] = objection
    except NotInstalled:
        remark, accepted = f"There is no {title} on this machine, so the scripts were not validated.", True
    except Unreachable as error:
        remark, accepted = f"{title} does not answer, so the scripts were not validated: {error}", False
    else:
        accepted = not objections
        if objections:
            remark = f"{title} would not run {len(objections)} of {len(queued)} jobs. Nothing was submitted."
        elif queued:
            remark = f"{title} accepts all {len(queued)}{' listed' if unlisted else ''} jobs. Nothing was submitted."
        else:
            remark = "Nothing was run."
    return [*_listing(jobs, run, objections), "", *_totals([*jobs, *unlisted]), remark], accepted


def _listing(jobs: Sequence[PreparedJob], run: RunFolder, objections: dict[str, str]) -> Iterator[str]:
    for job in jobs:
        yield f"{job.label}: {_resources(job)}"
        yield f"    {run.job(job.key) / 'job.sh'}"
        for line in printable(objections.get(job.key, "")).splitlines():
            yield f"    REJECTED: {line}"


def _totals(jobs: Sequence[PreparedJob]) -> Iterator[str]:
    node_hours = sum(job.node_hours for job in jobs)
    yield f"{counted(len(jobs), 'job')}, at most {node_hours:.2f} node-hours and {gpu_hours(jobs):.2f} GPU-hours."
    yield "A job is run again only if it is preempted, or if a speed has dropped; limits.gpu_hours covers that too."


def _resources(job: PreparedJob) -> str:
    shape = job.shape
    if shape.local:
        return f"{counted(shape.ranks, 'rank')} on this machine, {shape.minutes} min"
    parts = [
        counted(shape.nodes, "node"),
        f"{counted(shape.ranks_per_node, 'rank')} a node",
        f"{counted(shape.gpus, 'GPU')} a node" if shape.gpus else "",
        f"{counted(shape.cpus, 'CPU')} a rank" if shape.cpus else "",
        f"{shape.minutes} min",
        *(f"{name} {value}" for name, value in job.resources.queue),
    ]
    return ", ".join(filter(None, parts))
