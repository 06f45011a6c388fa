"""What a run would submit, and the most that it could cost."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.run_folder import RunFolder
from seatrial.logs import printable
from seatrial.site.model import Limits


def plan_lines(
    tickets: Sequence[PreparedJob], run: RunFolder, objections: Mapping[str, str], unlisted: Sequence[PreparedJob] = ()
) -> Iterator[str]:
    for ticket in tickets:
        yield f"{ticket.label}: {_resources(ticket)}"
        yield f"    {run.job(ticket.key) / 'job.sh'}"
        for line in printable(objections.get(ticket.key, "")).splitlines():
            yield f"    REJECTED: {line}"
    tickets = [*tickets, *unlisted]
    node_hours, gpu_hours = sum(ticket.node_hours for ticket in tickets), _gpu_hours(tickets)
    yield ""
    yield f"{_count(len(tickets), 'job')}, at most {node_hours:.2f} node-hours and {gpu_hours:.2f} GPU-hours."
    yield "A job is run again only if it is preempted, or if a speed has dropped; limits.gpu_hours covers that too."


def over_budget(tickets: Sequence[PreparedJob], limits: Limits) -> str:
    """Why the run is refused, or nothing."""
    cost = _gpu_hours(tickets)
    if limits.gpu_hours is None or cost <= limits.gpu_hours + 1e-9:
        return ""
    return (
        f"this run could cost {cost:.2f} GPU-hours, and limits.gpu_hours allows {limits.gpu_hours:g}. Select fewer "
        "checks, shorten sbatch.time or raise the limit; --site-plan lists the jobs."
    )


def _gpu_hours(tickets: Sequence[PreparedJob]) -> float:
    return sum(ticket.gpu_hours for ticket in tickets)


def _resources(ticket: PreparedJob) -> str:
    shape, request = ticket.shape, ticket.request
    if shape.local:
        return f"{_count(shape.ranks, 'rank')} on this machine, {shape.minutes} min"
    parts = [
        _count(shape.nodes, "node"),
        f"{_count(shape.ranks_per_node, 'rank')} a node",
        f"{_count(shape.gpus, 'GPU')} a node" if shape.gpus else "",
        f"{_count(shape.cpus, 'CPU')} a rank" if shape.cpus else "",
        f"{shape.minutes} min",
        *(f"{name} {value}" for name in ("partition", "qos", "account") if (value := getattr(request, name))),
    ]
    return ", ".join(filter(None, parts))


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"
