"""Which requests can share one of Slurm's allocations, and what that allocation asks for."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from seatrial.schedulers.protocol import CallersAllocation, Options, Resources, UserLimits
from seatrial.schedulers.slurm.commands import Client
from seatrial.schedulers.slurm.here import callers_allocation
from seatrial.schedulers.slurm.request import deadline
from seatrial.schedulers.slurm.rules import RulesReader
from seatrial.schedulers.slurm.steps import GPU_COUNT, PER_NODE_COUNT, as_if_alone, size_of, tasks_of
from seatrial.schedulers.slurm.user_limits import limits_from

_OUR_DEADLINE = re.compile(r"now\+\d+minutes")
_TIED_TO_LAYOUT = re.compile(r"cpus-per-gpu|gpus(-per-socket|-per-task)?|mem-per-gpu|ntasks-per-(core|socket)|tres-.*")
"""With one of these, what a job gets depends on its tasks in a way that a step cannot repeat."""


class SlurmSharing:
    probe = "timeout -k 5 60 srun --quiet --mpi=none true"
    name_variable = "SLURM_JOB_NAME"

    def __init__(self, client: Client, rules: RulesReader) -> None:
        self._client, self._rules = client, rules

    def kind(self, resources: Resources) -> str:
        options = _without_times(resources)
        if any(map(_TIED_TO_LAYOUT.fullmatch, options)):
            return repr(sorted(options.items()))
        size = size_of(resources)
        # Whether these are given at all counts, because their defaults are not known.
        blanked: Options = {name: "" for name in ("ntasks-per-node", "cpus-per-task") if name in options}
        blanked |= {"mem": ""} if size.megabytes else {}
        # What is started without srun gets the whole allocation.
        return repr((sorted((_with_gpus(options, 0) | blanked).items()), None if resources.confined else size))

    def union(self, parts: Sequence[Resources], minutes: int, start_within: float, avoid: Collection[str]) -> Resources:
        sizes = {part: size_of(part) for part in parts}
        # A step may have more tasks than its allocation was asked for, but not more CPUs.
        widest = max(sizes, key=lambda part: (sizes[part].cpus, tasks_of(part)))
        options = _with_gpus(_without_times(widest), max(size.gpus for size in sizes.values()))
        if "mem" in options:
            options["mem"] = dict(max(sizes, key=lambda part: sizes[part].megabytes).options)["mem"]
        if avoid and "nodelist" not in options:
            options["exclude"] = ",".join(filter(None, (str(options.get("exclude", "")), *sorted(avoid))))
        options = {"time": f"{minutes}:00", "deadline": deadline(start_within, minutes)} | options
        cost = max(part.gpu_hours / part.minutes for part in sizes) * minutes
        return replace(widest, minutes=minutes, gpu_hours=cost, options=tuple(options.items()))

    def covers(self, whole: Resources, part: Resources) -> bool:
        return size_of(whole).covers(size_of(part))

    def narrowing(self, part: Resources, whole: Resources) -> str:
        if (size_of(part), tasks_of(part)) == (size_of(whole), tasks_of(whole)):
            return ""
        commands = as_if_alone(part)
        if part.cpus_per_rank is None and tasks_of(part) < tasks_of(whole):
            # Alone it would have a core for each task, unless the cluster gives more than is asked for.
            commands.append(f"((SLURM_CPUS_ON_NODE > {2 * tasks_of(whole)})) || export SLURM_EXACT=1")
        return "; ".join(commands)

    def user_limits(self, resources: Resources) -> UserLimits:
        return limits_from(self._rules.for_job(resources), resources)

    def callers_allocation(self) -> CallersAllocation:
        return callers_allocation(self._client)


def _without_times(resources: Resources) -> Options:
    """The options, less the time limit and the deadline that Seatrial works out from it."""
    return {
        name: value
        for name, value in resources.options
        if name != "time" and not (name == "deadline" and _OUR_DEADLINE.fullmatch(str(value)))
    }


def _with_gpus(options: Options, count: int) -> Options:
    """The options with another count of GPUs a node, wherever they have one."""
    patterns = {"gres": GPU_COUNT, "gpus-per-node": PER_NODE_COUNT}
    changed = {name: patterns[name].sub(rf"\g<1>{count}", str(options[name]), 1) for name in patterns.keys() & options}
    return options | changed
