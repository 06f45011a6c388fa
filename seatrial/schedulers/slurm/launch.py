"""Starting ranks with srun, also in the containers that Slurm starts through Pyxis or the CSCS container engine."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from seatrial.schedulers.protocol import Launcher, Options, Rejected, Resources

_PYXIS = re.compile(r"(no-)?container-(?!id$).+")
_IMAGES = ("container-image", "container-name")


def srun_launcher(typed: Sequence[str], resources: Resources, run: Path, folder: Path) -> tuple[Launcher, Resources]:
    """srun with the stack's options, and the resources without those of Pyxis, which move to srun."""
    program, *words = typed if typed and PurePath(typed[0]).name == "srun" else ["srun"]
    # On sbatch they would put the job script into the image too, where there is no srun.
    moved = {name: value for name, value in resources.options if _PYXIS.fullmatch(name)}
    # Slurm 22.05 and 23.02 do not hand sbatch's --cpus-per-task on to srun.
    cpus = [f"--cpus-per-task={resources.cpus_per_rank}"] if resources.cpus_per_rank else []
    container = [f"--{name}" if value is True else f"--{name}={value}" for name, value in moved.items()]
    words = [program, *container, "--kill-on-bad-exit=1", *cpus, *words]
    for option in ("gpus-per-task", "gpu-bind"):
        given = _take(list(words), option)
        if given and (value := widened(option, given[-1], resources.gpus_per_task)):
            _take(words, option)
            words.append(f"--{option}={value}")
    if any(_name(word) in _IMAGES for word in words):
        mounts = _take(words, "container-mounts")
        workdir = _take(words, "container-workdir") or [str(folder)]
        words += [f"--container-mounts={_mounts(mounts, run)}", f"--container-workdir={workdir[-1]}"]
    launcher = Launcher(
        tuple(words),
        rank="$SLURM_PROCID",
        local_rank="$SLURM_LOCALID",
        node="$SLURMD_NODENAME",
        before="type srun &>/dev/null || PATH=$PATH:$SEATRIAL_SLURM_BIN",
        first_arguments='${SEATRIAL_NODES:+"--nodelist=$SEATRIAL_NODES"} ',
        contains_ranks=any(_name(word) in (*_IMAGES, "environment") for word in words),
    )
    kept = tuple(item for item in resources.options if item[0] not in moved)
    return launcher, replace(resources, options=kept, confined=True)


def widened(option: str, value: str, gpus: int) -> str | None:
    """Another value for an option that would hide from a task some of the GPUs that it must drive. Otherwise None."""
    if option == "gpu-bind" and gpus > 1 and value != "none":
        return "none"
    kind, colon, count = value.rpartition(":")
    if option == "gpus-per-task" and count.isdigit() and 0 < int(count) < gpus:
        return f"{kind}{colon}{gpus}"
    return None


def with_run_folder(options: Options, run: Path) -> Options:
    """sbatch's options, with the run folder mounted if they put the job script into a container."""
    if not options.keys() & _IMAGES:
        return options
    return options | {"container-mounts": _mounts([str(options.get("container-mounts", ""))], run)}


def _name(word: str) -> str:
    return word[2:].partition("=")[0] if word.startswith("--") else ""


def _take(words: list[str], option: str) -> list[str]:
    """Removes an option, in either spelling, and returns its values."""
    values = []
    while (index := next((n for n, word in enumerate(words) if _name(word) == option), None)) is not None:
        _, equals, value = words.pop(index).partition("=")
        values.append(value if equals or index == len(words) else words.pop(index))
    return values


def _mounts(own: Sequence[str], run: Path) -> str:
    if re.search(r"[,:]", str(run)):
        raise Rejected(f"Pyxis cannot mount {run}, as its path has a comma or a colon; choose another workdir")
    return ",".join([*filter(None, own), f"{run}:{run}"])
