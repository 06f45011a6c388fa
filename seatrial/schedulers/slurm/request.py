"""From what a job needs to sbatch's options, their cost, and the head of the job's script."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from seatrial.schedulers.protocol import Needs, Options, Rejected, Resources
from seatrial.schedulers.slurm.launch import widened, with_run_folder

_GPU_OPTIONS = ("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket")
NAME_VARIABLE = "SEATRIAL_JOB_NAME"
"""It has the name that the job was submitted under, which a site's submit filter may change in Slurm."""
_SHELL_LINES = """
seatrial_id=${SLURM_JOB_ID:-$$} seatrial_nodes=${SLURM_JOB_NODELIST:-$HOSTNAME}
seatrial_name=${SEATRIAL_JOB_NAME:-$SLURM_JOB_NAME} seatrial_restarts=${SLURM_RESTART_COUNT:-0}
seatrial_hosts() { PATH=$PATH:$SEATRIAL_SLURM_BIN scontrol show hostnames; }
seatrial_version() { PATH=$PATH:$SEATRIAL_SLURM_BIN srun --version 2>/dev/null; }
export SLURM_EXPORT_ENV=ALL
unset SLURM_JWT SLURM_SACK_SOCKET"""


def defaults_from(environment: Mapping[str, str]) -> Options:
    """The options that the caller's variables set. Only these count, and only where the site file is silent."""
    variables = {"account": "SBATCH_ACCOUNT", "reservation": "SBATCH_RESERVATION", "clusters": "SLURM_CLUSTERS"}
    return {option: environment[name] for option, name in variables.items() if environment.get(name)}


def resources_for(needs: Needs) -> Resources:
    """The whole request: Seatrial's options, and over them the site's."""
    each = math.ceil(needs.gpus_per_node / needs.ranks_per_node)
    options, cpus = _for_gpus_of_a_task(needs.options, each), _cpus_per_rank(needs)
    ours: Options = {"nodes": str(needs.nodes), "ntasks-per-node": str(needs.ranks_per_node)}
    ours["time"] = f"{needs.minutes}:00"
    if cpus:
        ours["cpus-per-task"] = str(cpus)
    if needs.gpus_per_node and not _requests_gpus(options):
        amount = f"{needs.gpu_type}:{needs.gpus_per_node}" if needs.gpu_type else str(needs.gpus_per_node)
        if needs.gpu_request == "gpus-per-node":
            ours["gpus-per-node"] = amount
        elif needs.gpu_request == "gres":
            options = {**options, "gres": ",".join(filter(None, (f"gpu:{amount}", str(options.get("gres") or ""))))}
    ours["deadline"] = deadline(needs.start_within, needs.minutes)
    # The caller's ulimits, such as a CI runner's small memlock, are no part of the stack.
    ours["propagate"] = "NONE"
    asked: Options = {name: value for name, value in (ours | options).items() if value is not False}
    queue = tuple((name, str(asked[name])) for name in ("partition", "qos", "account") if name in asked)
    cost, cluster = gpu_hours(needs), cluster_of(asked)
    resources = Resources(needs.nodes, needs.minutes, cpus, cost, cluster, queue, tuple(asked.items()))
    return replace(resources, gpus_per_task=each, is_pinned="nodelist" in asked)


def _for_gpus_of_a_task(options: Options, count: int) -> Options:
    """Widen the site's options that suit one GPU a task, for a job whose tasks each drive `count`."""
    changed = {name: widened(name, str(value), count) for name, value in options.items() if value}
    return options | {name: value for name, value in changed.items() if value}


def deadline(start_within: float, minutes: int) -> str:
    """Slurm counts the time limit into a deadline. A minute more lets the harness, which knows why, go first."""
    return f"now+{math.ceil(start_within / 60) + minutes + 1}minutes"


def cluster_of(options: Options) -> str | None:
    return str(options.get("clusters") or "") or None


def header(resources: Resources, name: str, run: Path, folder: Path, pass_env: Sequence[str]) -> str:
    """The #SBATCH lines, and the bash through which the rest of the script knows its allocation."""
    owned: Options = {
        "job-name": name,
        "output": f"{str(folder).replace('%', '%%')}/job-%j.log",
        "open-mode": "append",
        "no-requeue": True,
        "export": ",".join(pass_env) or "NONE",
    }
    options = with_run_folder(dict(resources.options), run) | owned
    return "".join(f"#SBATCH {_directive(option, value)}\n" for option, value in options.items()) + _SHELL_LINES


def gpu_hours(needs: Needs) -> float:
    """The most that a job can be charged: a whole node's GPUs where it gets whole nodes."""
    whole_nodes = needs.gpu_request == "none" or needs.options.get("exclusive") or _requests_gpus(needs.options)
    per_node = needs.node_gpus if whole_nodes else needs.gpus_per_node
    return max(needs.nodes * per_node, _gpus_in_options(needs)) * needs.minutes / 60


def _cpus_per_rank(needs: Needs) -> int | None:
    """The site's own figure, else the share of the node that goes with the job's GPUs."""
    if (given := str(needs.options.get("cpus-per-task", ""))).isdigit():
        return int(given)
    if needs.node_cpus is None or "cpus-per-gpu" in needs.options:
        return None
    share = needs.gpus_per_node / needs.node_gpus if needs.gpus_per_node else 1
    return max(1, int(needs.node_cpus * share) // needs.ranks_per_node)


def _requests_gpus(options: Options) -> bool:
    return "gpu" in str(options.get("gres", "")) or any(options.get(name) for name in _GPU_OPTIONS)


def _gpus_in_options(needs: Needs) -> int:
    """How many GPUs the site's own options ask for, for the whole job."""

    def count(option: str, kind: str = "") -> int:
        text = str(needs.options.get(option) or "")
        entries = [entry for entry in text.split(",") if entry and re.match(kind, entry)]
        return sum(int(match[1]) if (match := re.search(r"(?:^|[:=])(\d{1,9})$", entry)) else 1 for entry in entries)

    of_gpus = r"(gres[:/])?gpu([:=]|$)"
    per_node = max(count("gres", of_gpus), count("gpus-per-node"), count("gpus-per-socket") * count("sockets-per-node"))
    per_task = max(count("gpus-per-task"), count("tres-per-task", of_gpus))
    return max(count("gpus"), needs.nodes * per_node, needs.nodes * needs.ranks_per_node * per_task)


def _directive(name: str, value: str | bool) -> str:
    text = str(value)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) or re.search(r"[\x00-\x1f\x7f]", text):
        raise Rejected(f"sbatch option {name!r} with value {text!r} cannot stand on one #SBATCH line")
    if value is True:
        return f"--{name}"
    if re.fullmatch(r"[\w@%+=:,./\[\]-]+", text):
        return f"--{name}={text}"
    escaped = re.sub(r'(["\\])', r"\\\1", text)
    return f'--{name}="{escaped}"'
