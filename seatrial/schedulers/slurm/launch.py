"""Containers that Slurm itself starts, through Pyxis or the CSCS container engine."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from seatrial.jobs.resources import Options
from seatrial.site.model import SiteError

_PYXIS = re.compile(r"(no-)?container-(?!id$).+")
_IMAGES = ("container-image", "container-name")


def contains_ranks(launcher: Sequence[str]) -> bool:
    """Whether srun puts each rank into a container, whose PATH then replaces the job's."""
    return _is_srun(launcher) and any(_name(word) in (*_IMAGES, "environment") for word in launcher)


def with_run_folder(launcher: Sequence[str], asked: Options, run: Path, folder: Path) -> tuple[list[str], Options]:
    """The launcher and sbatch options of a job, with the run folder mounted if Pyxis starts a container."""
    words = list(launcher)
    if _is_srun(words):
        # On sbatch they would put the job script into the image too, where there is no srun.
        moved = {name: value for name, value in asked.items() if _PYXIS.fullmatch(name)}
        words[1:1] = [f"--{name}" if value is True else f"--{name}={value}" for name, value in moved.items()]
        asked = {name: value for name, value in asked.items() if name not in moved}
        if any(_name(word) in _IMAGES for word in words):
            mounts = _take(words, "container-mounts")
            workdir = _take(words, "container-workdir") or [str(folder)]
            words += [f"--container-mounts={_mounts(mounts, run)}", f"--container-workdir={workdir[-1]}"]
    elif asked.keys() & _IMAGES:
        asked = asked | {"container-mounts": _mounts([str(asked.get("container-mounts", ""))], run)}
    return words, asked


def _is_srun(launcher: Sequence[str]) -> bool:
    return bool(launcher) and PurePath(launcher[0]).name == "srun"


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
        raise SiteError(f"Pyxis cannot mount {run}, as its path has a comma or a colon; choose another workdir")
    return ",".join([*filter(None, own), f"{run}:{run}"])
