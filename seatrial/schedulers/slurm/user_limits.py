"""How many jobs, nodes and minutes a partition, a QOS and an association let this user have at once."""

from __future__ import annotations

from collections.abc import Iterable

from seatrial.schedulers.protocol import Resources, UserLimits
from seatrial.schedulers.slurm.rules import LimitSource, Rules
from seatrial.schedulers.slurm.steps import size_of
from seatrial.time_limits import parse_minutes

_JOB_LIMITS = ("maxjobs", "maxsubmit", "maxjobspu", "maxsubmitpu", "maxjobspa", "grpjobs")


def limits_from(rules: Rules, resources: Resources) -> UserLimits:
    """What could not be asked counts as no limit. Slurm still enforces it, so the run only takes longer."""
    counts = [
        (int(source.row[limit]), source.title, source.other_jobs)
        for source in rules.sources
        for limit in _JOB_LIMITS
        if source.row.get(limit, "").isdecimal()
    ]
    jobs, title, others = min(counts, key=lambda each: each[0] - each[2]) if counts else (None, "", 0)
    gpus = size_of(resources).gpus
    nodes = [sum(each.nodes for each in rules.partitions), *(_nodes_allowed(each, gpus) for each in rules.sources)]
    walls = (parse_minutes(source.row.get("maxwall", "")) for source in rules.sources)
    minutes = [*(each.max_minutes for each in rules.partitions), *walls]
    return UserLimits(jobs, title, others, _least(nodes), _least(minutes))


def _nodes_allowed(source: LimitSource, gpus: int) -> int | None:
    """By a limit on a user's nodes or GPUs."""
    amounts = source.amounts("maxtrespu") or source.amounts("grptres")
    return _least([amounts.get("node"), amounts.get("gres/gpu", 0) // gpus if gpus else None])


def _least(limits: Iterable[int | None]) -> int | None:
    return min(filter(None, limits), default=None)
