"""Rendering a job into its scripts. Only `setup` and `run` are shell code: every other value is quoted."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from seatrial.bundled import bundled
from seatrial.environment import STEERING_PREFIXES, STEERING_VARIABLES
from seatrial.frameworks import env_prefixes
from seatrial.jobs.job import Job
from seatrial.jobs.job_logs import ENTERED
from seatrial.jobs.launchers import horovodrun, launcher_kind, stack_launcher
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import Shape
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.torchrun import IN_A_RANK, RANK_STARTER, torchrun_for
from seatrial.jobs.watched_shell import watched
from seatrial.schedulers.protocol import Needs, Options, Rejected
from seatrial.schedulers.registry import LOCAL, schedulers_for
from seatrial.site.checks import Check
from seatrial.site.launcher_words import split_at_torchrun
from seatrial.site.model import Site, SiteError, Stack, Target
from seatrial.site.modules import FIND_MODULE, SYSTEM_PROFILE
from seatrial.time_limits import parse_minutes

if TYPE_CHECKING:
    import jinja2

DEFAULT_MINUTES = 10

_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::-((?:[^{}]|\$\{\w+\})*))?\})", re.A)


def key_for(label: str, identity: str = "") -> str:
    """A folder name that reads like the label and differs wherever label or identity do."""
    digest = hashlib.sha256(f"{label}\0{identity}".encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9_.@+]+', '-', label)[:80].strip('-.')}-{digest}"


class JobRenderer:
    """Makes the scripts of one run's jobs. It writes nothing, and asks no scheduler."""

    def __init__(self, site: Site, run: RunFolder) -> None:
        self._site, self._run = site, run
        self.schedulers = schedulers_for(site.scheduler, site.pass_env)

    def render(self, job: Job, target: Target, key: str, label: str, queue_wait: float | None = None) -> PreparedJob:
        """A job's files and resources. Raises SiteError for a job that cannot be run on this target."""
        site, run, folder = self._site, self._run, self._run.job(key)
        name = LOCAL if job.login else site.scheduler
        scheduler, options = self.schedulers[name], target.sbatch | dict(job.sbatch)
        stall, queue_wait = job.stall or site.limits.stall, queue_wait or site.limits.queue_wait
        shape = _shape(job, target, options, scheduler.on_this_machine)
        torchrun = torchrun_for(job, target, shape)
        tasks = torchrun.tasks if torchrun else shape
        try:
            resources = scheduler.resources(needs_of(target, options, replace(tasks, nodes=shape.nodes), queue_wait))
            if cpus := resources.cpus_per_rank:
                shape = replace(shape, cpus=max(1, cpus * tasks.ranks // shape.ranks))
            launcher = stack_launcher(job, target, shape)
            if launcher is None:
                typed = split_at_torchrun(target.stack.launcher or ())[0]
                launcher, resources = scheduler.launcher(typed, resources, run.path, folder)
                if job.horovod and not launcher.words and not torchrun:
                    launcher = horovodrun(shape)
            header = scheduler.header(resources, f"seatrial-{key}", run.path, folder)
        except Rejected as error:
            raise SiteError(str(error)) from None
        stack = target.stack
        files, command = _command(job, target, run, folder)
        imports_image = launcher.contains_ranks or (stack.container is not None and "://" in stack.container.image)
        if imports_image and "run.sh" in files:
            files["run.sh"] = f"echo {shlex.quote(ENTERED)}; {files['run.sh']}"
        task = _in_container(torchrun.command if torchrun else command, job, target, run)
        if stack.venv and not stack.container and launcher.contains_ranks:
            task, stack = _in_venv(stack.venv, task), stack.model_copy(update={"venv": None})
        if stack.setup:
            files["watch.sh"] = _shell_file("watch.sh")
        if stack.replacements or any(stack.undo):
            files |= _replacer()
        files["job.sh"] = template("job.sh.j2").render(
            header=header if site.profile == "user" else _with_system_profile(header),
            profile=site.profile,
            find_module=FIND_MODULE,
            torchrun=torchrun,
            scheduler=name,
            events=run.events,
            folder=folder,
            site_folder=site.path.parent,
            pass_env=site.pass_env,
            stack=stack,
            setup=watched("\n".join(stack.setup)),
            modules=modules_to_load(target),
            env=stack.env,
            around_path=_around_path(stack.env.get("PATH", "")),
            shape=tasks,
            launcher=launcher,
            rank_script=folder / ("node.sh" if torchrun else "rank.sh"),
            steering_variables=STEERING_VARIABLES,
            steering_prefixes=[*STEERING_PREFIXES, *env_prefixes()],
        )
        container = stack.container
        if torchrun:
            files["rank.py"] = RANK_STARTER
            files["node.sh"] = template("node.sh.j2").render(
                torchrun=torchrun, launcher=launcher, shape=shape, folder=folder, container=container, command=task
            )
            # torchrun is in the container already, and has chosen the Python.
            launcher, container = IN_A_RANK, None
            program, command = ('"$SEATRIAL_TORCHRUN_PYTHON" ', command[1:]) if job.workload else ("", command)
        else:
            program, command = '"$SEATRIAL_RUNTIME" ' if container else "", task
        gpus = target.node_type.gpus if shape.gpus else None
        if gpus:
            files["cards.sh"] = _shell_file("cards.sh")
        files["rank.sh"] = template("rank.sh.j2").render(
            rank=launcher.rank,
            local_rank=launcher.local_rank,
            node=launcher.node,
            shape=shape,
            stall=stall,
            env_prefixes=env_prefixes(),
            folder=folder,
            container=container,
            program=program,
            vendor=gpus and gpus.vendor,
            nccl_variables=_nccl_variables(stack) if gpus or stack.expect.transport else (),
            command=command,
        )
        return PreparedJob(key, label, name, shape, resources, stall, queue_wait, files, imports_image=imports_image)


def needs_of(target: Target, options: Options, shape: Shape, queue_wait: float) -> Needs:
    """What a scheduler must know to place a job of this shape on the target's node type."""
    node_type, gpus = target.node_type, target.node_type.gpus
    needs = Needs(shape.nodes, shape.ranks_per_node, shape.gpus, shape.minutes, queue_wait, options, node_type.cpus)
    return replace(needs, node_gpus=gpus.count, gpu_type=gpus.type, gpu_request=gpus.request) if gpus else needs


def modules_to_load(target: Target) -> tuple[str, ...]:
    """In a job's order, with the gate's replacements."""
    return tuple(map(target.stack.replaced, (*target.node_type.modules, *target.stack.modules)))


def at_most_minutes(target: Target, minutes: int) -> Options:
    """The options that cut the target's time limit down to this, if it is longer."""
    limit = parse_minutes(str(target.sbatch.get("time", DEFAULT_MINUTES))) or 0
    return {"time": str(minutes)} if limit > minutes else {}


def _shape(job: Job, target: Target, options: Options, local: bool) -> Shape:
    minutes = parse_minutes(str(options.get("time", DEFAULT_MINUTES)))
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
    return Shape(job.nodes, ranks, gpus, None, minutes, records, local, launched)


def _command(job: Job, target: Target, run: RunFolder, folder: Path) -> tuple[dict[str, str], list[str]]:
    """The files that a rank needs, and its command."""
    stack = target.stack
    files: dict[str, str] = {}
    if job.workload is None:
        files = _run_files(job.run or "", folder)
        command = ["bash", "-o", "pipefail", str(folder / "run.sh")]
    else:
        options = job.options.options() if isinstance(job.options, Check) else dict(job.options)
        files["options.json"] = json.dumps(options, indent=1, default=plain_data)
        script = run.workloads / job.workload
        if Path(job.workload).is_absolute():
            script = folder / "workload.py"
            files[script.name] = Path(job.workload).read_bytes().decode(errors="surrogateescape")
            files["trial.py"] = (bundled("workloads") / "trial.py").read_text()
        command = [stack.python, "-u", str(script), str(folder / "options.json")]
    return files, command


def _in_container(command: list[str], job: Job, target: Target, run: RunFolder) -> list[str]:
    """The runtime's arguments that run a command in the stack's container. Without one, the command itself."""
    stack, container = target.stack, target.stack.container
    if container is None:
        return command
    if stack.venv:
        command = _in_venv(stack.venv, command)
    gpus = None if job.login else target.node_type.gpus
    flags = [{"nvidia": "--nv", "amd": "--rocm"}[gpus.vendor]] if gpus else []
    # A bind is a line of CSV, and the run folder goes last so that no other bind hides it.
    binds = [f"--bind={bind}" for bind in container.binds]
    binds.append(f"--bind={run.path}" if not re.search("[,:]", str(run.path)) else f"--mount={_mount(run.path)}")
    return [container.command, *flags, *container.options, *binds, container.image, *command]


def _run_files(run: str, folder: Path) -> dict[str, str]:
    """The script of a command line. One that could hide a failure is watched, and its lines keep their numbers."""
    shell = watched(run, to_the_end=True)
    if shell.is_one_command:
        return {"run.sh": f"{run}\n"}
    watch = shlex.join(["source", str(folder / "watch.sh"), "run", *shell.functions])
    return {"run.sh": f"{watch}; {shell.text}\n", "watch.sh": _shell_file("watch.sh")}


@cache
def _shell_file(name: str) -> str:
    return (bundled("slurm") / name).read_text()


def _around_path(value: str) -> dict[str, str] | None:
    """The folders before and after $PATH in a new value for it. None if the value replaces it whole."""
    found = re.fullmatch(r"(?:(.*):)?\$(?:PATH|\{PATH\})(?::(.*))?", value, re.S)
    return {"PREPEND": found[1] or "", "APPEND": found[2] or ""} if found else None


def _nccl_variables(stack: Stack) -> list[str]:
    """List the variables that could hide NCCL's log, and that the stack leaves to Seatrial."""
    names = ("NCCL_DEBUG", "NCCL_DEBUG_SUBSYS", "NCCL_DEBUG_FILE")
    return [name for name in names if name not in stack.env and name not in stack.unset]


def _with_system_profile(header: str) -> str:
    """Log in between the scheduler's directives and its shell lines, so that the profile cannot undo those."""
    lines = header.splitlines(keepends=True)
    directives = sum(line.startswith("#") for line in lines)
    return "".join((*lines[:directives], f"{SYSTEM_PROFILE}\n", *lines[directives:]))


@cache
def _replacer() -> dict[str, str]:
    return {path.name: path.read_text() for path in (bundled("slurm") / "replace").iterdir()}


def _in_venv(venv: str, command: list[str]) -> list[str]:
    return ["bash", "-c", 'source "$0/bin/activate" && exec "$@"', venv, *command]


def _mount(path: Path) -> str:
    quoted = str(path).replace('"', '""')
    return f'type=bind,"source={quoted}","destination={quoted}"'


def plain_data(value: object) -> object:
    """What stands in JSON for a value that json cannot write by itself."""
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise SiteError(f"a job's options must be plain data, and {value!r} is not")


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


@cache
def template(name: str) -> jinja2.Template:
    # Imported late: listing the checks renders nothing.
    import jinja2

    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    environment.filters.update(quote=lambda value: shlex.quote(str(value)), expandable=expandable)
    return environment.from_string((bundled("slurm") / name).read_text())
