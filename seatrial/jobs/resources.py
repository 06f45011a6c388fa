"""What a job asks the scheduler for, given its target."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from pathlib import PurePath

from seatrial.jobs.job import Job
from seatrial.jobs.result import Shape
from seatrial.schedulers.slurm.parse import parse_minutes
from seatrial.site.model import SiteError, Target

Options = dict[str, str | bool]

DEFAULT_TIME = "10:00"
_GPU_OPTIONS = ("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket")


def defaults_from(environment: Mapping[str, str]) -> Options:
    """The only two of sbatch's variables that count, and only where the site file is silent."""
    variables = {"account": "SBATCH_ACCOUNT", "reservation": "SBATCH_RESERVATION"}
    return {option: environment[name] for option, name in variables.items() if environment.get(name)}


def launcher_kind(target: Target) -> str | None:
    return PurePath(target.stack.launcher[0]).name if target.stack.launcher else None


def shape_of(job: Job, target: Target, options: Options, local: bool) -> Shape:
    minutes = parse_minutes(str(options.get("time", DEFAULT_TIME)))
    if not minutes:
        raise SiteError(f"{options['time']!r} is not a time limit: write minutes, MM:SS or HH:MM:SS")
    records = job.workload is not None
    if job.login:
        return Shape(minutes=minutes, records=records, local=True)
    installed = target.node_type.gpus.count if target.node_type.gpus else 0
    ranks = job.ranks_per_node or (installed if job.gpus is None else min(job.gpus, installed)) or 1
    gpus = min(ranks if job.gpus is None else job.gpus, installed)
    launched = launcher_kind(target) != "none"
    if not launched and records and job.nodes * ranks > 1:
        raise SiteError(f"stack {target.stack.name} has `launcher: none`, which cannot start {job.nodes * ranks} ranks")
    cpus = None if local else _cpus(target, options, ranks, gpus)
    return Shape(job.nodes, ranks, gpus, cpus, minutes, records, local, launched)


def _cpus(target: Target, options: Options, ranks: int, gpus: int) -> int | None:
    """The site's own figure, else the share of the node that goes with the job's GPUs."""
    if (given := str(options.get("cpus-per-task", ""))).isdigit():
        return int(given)
    node = target.node_type
    if node.cpus is None or "cpus-per-gpu" in options:
        return None
    share = gpus / node.gpus.count if gpus and node.gpus else 1
    return max(1, int(node.cpus * share) // ranks)


def sbatch_options(shape: Shape, target: Target, options: Options, queue_wait: float) -> Options:
    """Ours, then the site's."""
    ours: Options = {"nodes": str(shape.nodes), "ntasks-per-node": str(shape.ranks_per_node), "time": DEFAULT_TIME}
    if shape.cpus:
        ours["cpus-per-task"] = str(shape.cpus)
    gpus = target.node_type.gpus
    if gpus and shape.gpus and not _requests_gpus(options):
        amount = f"{gpus.type}:{shape.gpus}" if gpus.type else str(shape.gpus)
        if gpus.request == "gpus-per-node":
            ours["gpus-per-node"] = amount
        elif gpus.request == "gres":
            options = {**options, "gres": ",".join(filter(None, (f"gpu:{amount}", str(options.get("gres") or ""))))}
    # Slurm counts the time limit into a deadline. The extra minute lets the harness, which knows the reason, go first.
    ours["deadline"] = f"now+{math.ceil(queue_wait / 60) + shape.minutes + 1}minutes"
    # The caller's ulimits, such as a CI runner's small memlock, are no part of the stack.
    ours["propagate"] = "NONE"
    return {name: value for name, value in (ours | options).items() if value is not False}


def _requests_gpus(options: Options) -> bool:
    return "gpu" in str(options.get("gres", "")) or any(options.get(name) for name in _GPU_OPTIONS)


def gpu_hours(shape: Shape, target: Target, options: Options) -> float:
    """The most that the job can be charged: a whole node's GPUs where it gets whole nodes."""
    if shape.local:
        return 0.0
    gpus, a_node = target.node_type.gpus, shape.gpus
    if gpus and (gpus.request == "none" or options.get("exclusive") or _requests_gpus(options)):
        a_node = gpus.count
    return max(shape.nodes * a_node, _gpus_asked(shape, options)) * shape.minutes / 60


def _gpus_asked(shape: Shape, options: Options) -> int:
    """By the site's own sbatch options, for the whole job."""

    def count(option: str, kind: str = "") -> int:
        entries = [entry for entry in str(options.get(option) or "").split(",") if entry and re.match(kind, entry)]
        return sum(int(match[1]) if (match := re.search(r"(?:^|[:=])(\d{1,9})$", entry)) else 1 for entry in entries)

    tasks, of_gpus = shape.nodes * shape.ranks_per_node, r"(gres[:/])?gpu([:=]|$)"
    a_node = max(count("gres", of_gpus), count("gpus-per-node"), count("gpus-per-socket") * count("sockets-per-node"))
    return max(
        count("gpus"), shape.nodes * a_node, tasks * max(count("gpus-per-task"), count("tres-per-task", of_gpus))
    )
