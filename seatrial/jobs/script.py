"""Rendering a job into its scripts. Only `setup` and `run` are shell code: every other value is quoted."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import jinja2

from seatrial.bundled import bundled
from seatrial.jobs.job import Job
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.resources import Options, defaults_from, gpu_hours, launcher_kind, sbatch_options, shape_of
from seatrial.jobs.result import Shape
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Request
from seatrial.schedulers.slurm.launch import contains_ranks, with_run_folder
from seatrial.site.checks import Check
from seatrial.site.model import Site, SiteError, Target

_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::-((?:[^{}]|\$\{\w+\})*))?\})", re.A)
_CONDITION_OR_FRAGMENT = re.compile(
    r"^([\[!#]|\(\(|(test|type|which|hash|grep|command -v|module is-\w+|if|elif|then|else|for|while|until|do|case)\s)"
    r"|&&\s*(\[|test\s)|(\\|&|\||;;|[({]|\b(then|do))$"
)
_MPI_RANK = "${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${PMIX_RANK:-0}}}"
_MPI_LOCAL_RANK = "${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:-${PALS_LOCAL_RANKID:-0}}}"
_RANK_VARIABLES = {
    None: ("${2:-0}", "$SEATRIAL_RANK"),
    "srun": ("$SLURM_PROCID", "$SLURM_LOCALID"),
    "horovodrun": (f"${{HOROVOD_RANK:-{_MPI_RANK}}}", f"${{HOROVOD_LOCAL_RANK:-{_MPI_LOCAL_RANK}}}"),
}


def key_for(label: str, identity: str = "") -> str:
    """A folder name that reads like the label and differs wherever label or identity do."""
    digest = hashlib.sha256(f"{label}\0{identity}".encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_.@+]+', '-', label)[:80].strip('-.')}-{digest}"


def render(
    job: Job, target: Target, site: Site, run: RunFolder, key: str, label: str, *, queue_wait: float | None = None
) -> PreparedJob:
    """Raises SiteError for a job that cannot be run on this target."""
    folder = run.job(key)
    queue_wait = queue_wait or site.limits.queue_wait
    options = defaults_from(os.environ) | target.sbatch | dict(job.sbatch)
    shape = shape_of(job, target, options, site.scheduler == "local")
    stall = job.stall or site.limits.stall
    launcher = _launcher(job, target, shape)
    rank, local_rank = _RANK_VARIABLES.get(Path(launcher[0]).name if launcher else None, (_MPI_RANK, _MPI_LOCAL_RANK))
    launcher, asked = with_run_folder(launcher, sbatch_options(shape, target, options, queue_wait), run.path, folder)
    owned: Options = {
        "job-name": f"seatrial-{key}",
        "output": f"{str(folder).replace('%', '%%')}/job-%j.log",
        "open-mode": "append",
        "no-requeue": True,
        "export": ",".join(site.pass_env) or "NONE",
    }
    stack = target.stack
    files, command = _command(job, target, shape, run, folder)
    if stack.venv and not stack.container and contains_ranks(launcher):
        command, stack = _in_venv(stack.venv, command), stack.model_copy(update={"venv": None})
    files["job.sh"] = _template("job.sh.j2").render(
        directives=[] if shape.local else [_directive(name, value) for name, value in (asked | owned).items()],
        events=run.events,
        folder=folder,
        site_folder=site.path.parent,
        pass_env=site.pass_env,
        stack=stack,
        modules=[*target.node_type.modules, *stack.modules],
        env=({"NCCL_DEBUG": "${NCCL_DEBUG:-INFO}"} if stack.expect.transport else {}) | stack.env,
        shape=shape,
        launcher=launcher,
        rank_script=folder / "rank.sh",
    )
    files["rank.sh"] = _template("rank.sh.j2").render(
        rank=rank,
        local_rank=local_rank,
        # Daemons that mpirun starts on other nodes may inherit the first node's name.
        node="$SLURMD_NODENAME" if launcher[:1] == ["srun"] else "",
        shape=shape,
        stall=stall,
        folder=folder,
        container=stack.container,
        command=command,
    )
    queue = {name: str(asked[name]) for name in ("partition", "qos", "account", "clusters") if name in asked}
    cluster = queue.pop("clusters", None)
    request = Request(shape.nodes, shape.minutes, cluster=cluster, **queue)
    return PreparedJob(key, label, shape, request, stall, queue_wait, gpu_hours(shape, target, options), files)


def _launcher(job: Job, target: Target, shape: Shape) -> list[str]:
    """The words before the rank script. Without any, the job script starts the ranks itself."""
    kind = launcher_kind(target)
    words = list(target.stack.launcher or ())
    if job.login or kind == "none":
        return []
    # horovodrun starts only Horovod programs, and without Slurm there is no srun.
    if (kind == "horovodrun" and shape.records and not job.horovod) or (kind == "srun" and shape.local):
        kind, words = None, []
    if kind is None:
        if shape.local and not job.horovod:
            return []
        kind = "horovodrun" if shape.local else "srun"
        words = [kind]
    if kind == "srun":
        # Slurm 22.05 and 23.02 do not hand sbatch's --cpus-per-task on to srun.
        cpus = [f"--cpus-per-task={shape.cpus}"] if shape.cpus else []
        return [words[0], "--kill-on-bad-exit=1", *cpus, *words[1:]]
    if kind == "horovodrun" and shape.local:
        controller = [] if {"--mpi", "--gloo"} & set(words) else ["--gloo"]
        words += [*controller, "--network-interface", "lo", "-H", f"localhost:{shape.ranks}"]
    return [words[0], "-np", str(shape.ranks), *words[1:]]


def _command(job: Job, target: Target, shape: Shape, run: RunFolder, folder: Path) -> tuple[dict[str, str], list[str]]:
    """The files that a rank needs, and its command."""
    stack = target.stack
    files = {}
    if job.workload is None:
        files["run.sh"] = f"{job.run}\n"
        command = ["bash", "-o", "pipefail", str(folder / "run.sh")]
    else:
        options = job.options.options() if isinstance(job.options, Check) else dict(job.options)
        files["options.json"] = json.dumps(options, indent=1, default=_plain)
        script = run.workloads / job.workload
        if Path(job.workload).is_absolute():
            script = folder / "workload.py"
            files[script.name] = Path(job.workload).read_bytes().decode(errors="surrogateescape")
            files["trial.py"] = (bundled("workloads") / "trial.py").read_text()
        command = [stack.python, "-u", str(script), str(folder / "options.json")]
    container = stack.container
    if container is None:
        return files, command
    if stack.venv:
        command = _in_venv(stack.venv, command)
    gpus = None if job.login else target.node_type.gpus
    flags = [{"nvidia": "--nv", "amd": "--rocm"}[gpus.vendor]] if gpus else []
    # A bind is a line of CSV, and the run folder goes last so that no other bind hides it.
    binds = [f"--bind={bind}" for bind in container.binds]
    binds.append(f"--bind={run.path}" if not re.search("[,:]", str(run.path)) else f"--mount={_mount(run.path)}")
    return files, [container.command, *flags, *container.options, *binds, container.image, *command]


def _in_venv(venv: str, command: list[str]) -> list[str]:
    return ["bash", "-c", 'source "$0/bin/activate" && exec "$@"', venv, *command]


def _mount(path: Path) -> str:
    quoted = str(path).replace('"', '""')
    return f'type=bind,"source={quoted}","destination={quoted}"'


def _plain(value: object) -> object:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise SiteError(f"a job's options must be plain data, and {value!r} is not")


def _directive(name: str, value: str | bool) -> str:
    text = str(value)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) or re.search(r"[\x00-\x1f\x7f]", text):
        raise SiteError(f"sbatch option {name!r} with value {text!r} cannot stand on one #SBATCH line")
    if value is True:
        return f"--{name}"
    if re.fullmatch(r"[\w@%+=:,./\[\]-]+", text):
        return f"--{name}={text}"
    escaped = re.sub(r'(["\\])', r"\\\1", text)
    return f'--{name}="{escaped}"'


def expandable(value: str) -> str:
    """A shell word in which variables and a leading ~ expand, and nothing else does."""
    words = []
    if value == "~" or value.startswith("~/"):
        words, value = ['"$HOME"'], value[1:]
    position = 0
    for match in _VARIABLE.finditer(value):
        if match.start() > position:
            words.append(shlex.quote(value[position : match.start()]))
        name, default = match[1] or match[2], match[3]
        words.append(f'"${{{name}}}"' if default is None else f"${{{name}:-{expandable(default)}}}")
        position = match.end()
    if position < len(value) or not words:
        words.append(shlex.quote(value[position:]))
    return "".join(words)


def _is_and_list(line: str) -> bool:
    """Whether it is `a && b`, where the ERR trap misses a failure of `a`, and `a` is not a mere condition."""
    line = line.strip()
    return "&&" in line and "\n" not in line and "<<" not in line and not _CONDITION_OR_FRAGMENT.search(line)


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(quote=lambda value: shlex.quote(str(value)), expandable=expandable)
    environment.tests["and_list"] = _is_and_list
    return environment.from_string((bundled("slurm") / name).read_text())
