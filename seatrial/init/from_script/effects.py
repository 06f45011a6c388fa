"""What a command of a job script may do to the environment, as far as its words tell."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from seatrial.init.from_script.launch import CHORES, Launch
from seatrial.init.from_script.words import Word

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.A | re.S)
PREPARING = (
    "export",
    "unset",
    "module",
    "ml",
    "source",
    ".",
    "ulimit",
    "spack",
    "eval",
    "conda",
    "mamba",
    "micromamba",
)
HARMLESS = ("[", "[[", "test", "echo", "printf", "true", ":", "case", "for")
"""Commands that may stand in a block that is kept as typed."""

_IDLE = {*CHORES, *HARMLESS, "srun", "unset", "module", "ml"}
_MAKE_FILES = ("mkdir", "cp", "mv", "ln", "tar", "unzip", "rsync")
_OF_ONE_JOB = re.compile(r"^/tmp/|^/dev/shm/|\$\{(SLURM_(JOB_?ID|TMP)|\w*TMP|LOCAL)")
_UV_FLAGS = {"--no-sync", "--frozen", "--locked", "--offline", "-q", "--quiet", "--"}
_CONDA_NAME = ("-n", "--name", "-p", "--prefix")


def is_idle(typed: Sequence[str], launch: Launch) -> bool:
    """Tell whether a command that gives no step surely does not prepare the stack."""
    words = [str(word) for word in launch.program]
    if launch.weight:
        return not {"pip", "venv"} & set(words[1:3])
    return all(map(ASSIGNMENT.fullmatch, typed)) or os.path.basename([*words, typed[0]][0]) in _IDLE


def set_by(typed: Sequence[str]) -> set[str]:
    """Name the variables that a command may set."""
    names = {match[1] for word in typed if (match := ASSIGNMENT.fullmatch(word))}
    command, *rest = [word for word in typed if not ASSIGNMENT.fullmatch(word)] or [""]
    if command in ("read", "mapfile", "readarray", "getopts", "for"):
        names |= set(filter(str.isidentifier, rest[:1] if command == "for" else rest))
    return names


def paths_made(launch: Launch) -> list[str]:
    """List the paths that a command fills and that no other job will find."""
    command, *rest = [str(word) for word in launch.program] or [""]
    return [word.rstrip("/") for word in rest if command in _MAKE_FILES and _OF_ONE_JOB.search(word)]


def activation_by(launch: Launch, exported: Mapping[str, Word]) -> list[str]:
    """Give the command that does the same as a wrapper that only enters an environment. Empty for any other."""
    match [] if launch.contained else [os.path.basename(str(word)) for word in launch.wrapper]:
        case ["uv", "run", *flags] if set(flags) <= _UV_FLAGS:
            venv = exported.get("UV_PROJECT_ENVIRONMENT", Word.of(".venv"))
            return ["source", Word.of(*venv.parts, "/bin/activate").for_shell]
        case ["conda" | "mamba" | "micromamba", "run", *rest]:
            places = [place for place, word in enumerate(rest[:-1], 3) if word in _CONDA_NAME]
            if places and sum(not word.startswith("-") for word in rest) == 1:
                return ["conda", "activate", launch.wrapper[places[0]].for_shell]
    return []
