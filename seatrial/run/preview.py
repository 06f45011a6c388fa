"""--site-plan: what a run would submit, its cost and its wait, and what its scheduler makes of that."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from seatrial.dispatch.sizing import expected_seconds
from seatrial.files import write_atomically
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.run_folder import RunFolder
from seatrial.logs import printable
from seatrial.run.forecast import Forecast, PlannedAllocations
from seatrial.schedulers.protocol import CallersAllocation, NotInstalled, QueueObjection, Scheduler, Unreachable
from seatrial.site.model import SiteError
from seatrial.text import counted

PLAN_FILE = "plan.json"
_MOST_STACKS = 20


def write_plan(jobs: Sequence[PreparedJob], forecast: Forecast, run: RunFolder) -> None:
    """Write the jobs' scripts, and the figures that `seatrial nightly` reads."""
    try:
        for job in jobs:
            run.write_job(job.key, job.files)
        run.prepare()
        write_atomically(run.path / PLAN_FILE, json.dumps({"longest_minutes": forecast.longest_minutes}))
    except OSError as error:
        raise SiteError(f"cannot write the scripts to {run.path}: {error.strerror}") from None


@dataclass(frozen=True)
class Validation:
    remark: str
    """One line that sums it up."""
    objections: Mapping[str, QueueObjection] = field(default_factory=dict)
    """By the job's key."""
    can_go_ahead: bool = True
    on_the_cluster: bool = True


def validate(
    jobs: Sequence[PreparedJob], run: RunFolder, scheduler: Scheduler, here: CallersAllocation | None, *, are_all: bool
) -> Validation:
    queued, title = [job for job in jobs if not job.shape.local], f"Allocation {here.id}" if here else scheduler.title
    objections: dict[str, QueueObjection] = {}
    try:
        for job in queued:
            if here and (misfit := here.misfit(job.resources)):
                objections[job.key] = QueueObjection(misfit)
            elif not here and (objection := scheduler.validate(run.job(job.key) / "job.sh", job.resources)):
                objections[job.key] = objection
    except NotInstalled:
        remark = f"There is no {title} on this machine, so the scripts were not validated."
        return Validation(remark, on_the_cluster=False)
    except Unreachable as error:
        remark = f"{title} does not answer, so the scripts were not validated: {error}"
        return Validation(remark, objections, can_go_ahead=False)
    if not queued:
        return Validation("Nothing was run.")
    if refused := sum(each.certain for each in objections.values()):
        verdict = f"would not run {refused} of {len(queued)} jobs"
    elif objections:
        verdict = f"may never start {len(objections)} of {len(queued)} jobs"
    else:
        verdict = f"accepts all {len(queued)}{'' if are_all else ' listed'} jobs"
    return Validation(f"{title} {verdict}. Nothing was submitted.", objections, can_go_ahead=not refused)


def summary(
    jobs: Sequence[PreparedJob], forecast: Forecast, stacks: Mapping[str, str], *, packs: bool
) -> Iterator[str]:
    """The plan in a few lines. `stacks` gives the stack of each job, by the job's key."""
    planned, waves = forecast.planned, forecast.waves
    node_hours, gpu_hours = sum(each.node_hours for each in planned), sum(each.gpu_hours for each in planned)
    yield f"{counted(len(jobs), 'job')}, at most {node_hours:.2f} node-hours and {gpu_hours:.2f} GPU-hours."
    if not planned:
        return
    allowed = f"you can have {forecast.at_once:,} at once ({forecast.limited_by})"
    yield f"{counted(forecast.allocations, 'allocation')} in {counted(waves, 'wave')}: {allowed}."
    if forecast.likely_seconds is None:
        yield "The history has no waits yet, from which to tell how long the run will take."
    else:
        yield f"By the waits and durations in the history, the run will take about {_spelled(forecast.likely_seconds)}."
    if waves > 1 and not packs and len(stacks) > 1:
        yield "Each wave waits in the queue again. With `pack: true` or --site-pack, the checks share allocations."
    yield from _by_stack(planned, stacks)
    yield "A job is run again only if it is cut short, or if a speed has dropped; limits.gpu_hours covers that too."


def listing(jobs: Sequence[PreparedJob], run: RunFolder, objections: Mapping[str, QueueObjection]) -> Iterator[str]:
    for job in jobs:
        yield f"{job.label}: {_resources(job)}"
        yield f"    {run.job(job.key) / 'job.sh'}"
        if objection := objections.get(job.key):
            for line in printable(objection.words).splitlines():
                yield f"    {'REJECTED' if objection.certain else 'WARNING'}: {line}"


def shared_listing(forecast: Forecast) -> Iterator[str]:
    for each in (each for each in forecast.planned if each.is_shared):
        resources = each.jobs[0].resources
        parts = [counted(resources.nodes, "node"), f"{each.minutes} min", *(" ".join(pair) for pair in resources.queue)]
        yield f"{counted(each.count, 'shared allocation')} of {', '.join(parts)}, for {counted(len(each.jobs), 'job')}"
        yield from (f"    {job.label}" for job in each.jobs)


def _by_stack(planned: Sequence[PlannedAllocations], stacks: Mapping[str, str]) -> Iterator[str]:
    """A shared allocation's cost is divided by the time that is set aside for each of its jobs."""
    totals: dict[str, list[float]] = defaultdict(lambda: [0, 0.0, 0.0])
    for each in planned:
        work = sum(map(expected_seconds, each.jobs))
        for job in each.jobs:
            share, row = expected_seconds(job) / work, totals[stacks.get(job.key, "(the sweep)")]
            row[:] = row[0] + 1, row[1] + share * each.node_hours, row[2] + share * each.gpu_hours
    if len(totals) < 2:
        return
    rows = sorted(totals.items(), key=lambda item: (-round(item[1][2], 2), -round(item[1][1], 2)))
    width = max(len("stack"), *(len(name) for name, _ in rows[:_MOST_STACKS]))
    yield ""
    yield f"{'stack':{width}}  {'jobs':>6}  node-hours  GPU-hours"
    for name, (count, node_hours, gpu_hours) in rows[:_MOST_STACKS]:
        yield f"{name:{width}}  {count:6,.0f}  {node_hours:10.2f}  {gpu_hours:9.2f}"
    if len(rows) > _MOST_STACKS:
        yield f"and {counted(len(rows) - _MOST_STACKS, 'cheaper stack')}"
    yield ""


def _spelled(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes < 2:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:.1f} hours"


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
