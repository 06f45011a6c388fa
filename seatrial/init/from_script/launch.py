"""The line of a job script that starts its program: launcher, container and Python."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import PurePath

from seatrial.init.from_script.options import Option, read_options
from seatrial.init.from_script.shell import Statement, statements
from seatrial.init.from_script.words import Word
from seatrial.jobs.shell_tokens import ShellError

_PYTHON = re.compile(r"python[\d.]*")
_SPAWNERS = ("torchrun", "accelerate", "deepspeed")
_RUNTIMES = ("apptainer", "singularity")
_MPI = ("mpirun", "mpiexec", "horovodrun")
CHORES = {
    *("set", "shopt", "trap", "exit", "wait", "sleep", "date", "hostname", "pwd", "env", "printenv", "which", "umask"),
    *("mkdir", "cp", "mv", "rm", "ln", "ls", "cat", "tar", "unzip", "rsync", "touch", "chmod", "echo", "printf"),
    *("nvidia-smi", "rocm-smi", "amd-smi", "scontrol", "lscpu", "free", "df", "tee", "grep", "head", "tail"),
    *("sed", "awk", "find", "command", "type", "du", "nproc", "sort", "cut", "wc"),
}
"""Commands that neither prepare the environment nor do a job's work."""
_DEEPEST = 3
"""How many `bash -c` inside each other are read."""
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.A)
_MPI_LAYOUT = {
    **dict.fromkeys(("np", "n", "c", "num-proc"), "ntasks"),
    **dict.fromkeys(("N", "npernode", "ppn", "perhost"), "ntasks-per-node"),
    **dict.fromkeys(("H", "host", "hosts", "hostfile", "machinefile", "f"), "hosts"),
}
_MPI_PAIRS = ("mca", "gmca", "genv", "env", "prtemca", "pmixmca", "omca")
_SHIFTER_VALUES = ("-V", "--volume", "-i", "--image", "-m", "--module", "-e", "--env", "--env-file", "-w")
_CONTAINER_VALUES = {
    *("B", "bind", "mount", "env", "env-file", "H", "home", "o", "overlay", "pwd", "cwd", "W", "workdir"),
    *("S", "scratch", "app", "network", "network-args", "dns", "hostname", "security", "fusemount", "no-mount"),
    *("add-caps", "drop-caps", "apply-cgroups", "cpus", "memory", "pem-path", "authfile", "device"),
}


@dataclass
class ContainerCommand:
    runtime: Word
    command: str
    image: Word = field(default_factory=Word)
    binds: list[Word] = field(default_factory=list)
    options: list[Word] = field(default_factory=list)


@dataclass
class Launch:
    line: int
    launcher: Word | None = None
    options: list[Option] = field(default_factory=list)
    """All of srun's. Of mpirun's, those that lay the ranks out, under srun's names."""
    mpi_options: list[list[Word]] = field(default_factory=list)
    """The others of mpirun, each with its values."""
    assignments: list[Word] = field(default_factory=list)
    container: ContainerCommand | None = None
    shifter: list[Word] = field(default_factory=list)
    """Shifter, with its options."""
    wrapper: list[Word] = field(default_factory=list)
    """A command that is not understood, and is given the program to run."""
    inside: list[Statement] = field(default_factory=list)
    """The statements of `bash -c` that come before the program."""
    program: list[Word] = field(default_factory=list)

    @property
    def python(self) -> Word | None:
        return self.program[0] if self.program and _PYTHON.fullmatch(_name(self.program[0])) else None

    @property
    def contained(self) -> bool:
        """Whether the program runs in a container of any kind."""
        by_srun = any(option.name in ("container-image", "container-name", "environment") for option in self.options)
        return bool(self.container or self.shifter or by_srun)

    @property
    def spawns(self) -> bool:
        """Whether the program starts a rank for each GPU by itself."""
        words = [_name(word) for word in self.program[: 6 if self.python else 1]]
        return any(word.partition(".")[0] in _SPAWNERS or word.startswith("torch.distributed.") for word in words)

    @property
    def torchrun(self) -> Word | None:
        """The program, if it is torchrun and srun or nothing starts it."""
        under_srun = self.launcher is None or _name(self.launcher) == "srun"
        return self.program[0] if under_srun and self.program and _name(self.program[0]) == "torchrun" else None

    @property
    def weight(self) -> int:
        """How much it looks like the script's real work; 0 for not at all."""
        words = [_name(word) for word in self.program]
        if (not words and not self.container) or (words and words[0] in CHORES):
            return 0
        if self.python and {"-c", "-V", "--version", "pip", "venv"} & set(words[1:3]):
            return 2 if self.launcher else 1
        known = bool(self.python or self.spawns or self.container or words[0].endswith(".py"))
        return (4 if self.launcher else 0) + (3 if known else 0) + (2 if self.spawns else 0)


def read_launch(typed: list[str], expand: Callable[[list[str]], list[Word]], line: int, depth: int = 0) -> Launch:
    """Read a command, layer by layer. `expand` fills in the variables of typed words."""
    launch = Launch(line)
    rest = expand(typed)
    while rest := _after_prefixes(rest, launch):
        name = _name(rest[0])
        if name == "srun" and not launch.launcher:
            launch.launcher = rest[0]
            launch.options, rest = read_options(rest[1:], line, srun=True)
        elif name in _MPI and not launch.launcher:
            launch.launcher = rest[0]
            rest = _after_mpi_options(rest[1:], launch)
        elif name in _RUNTIMES and not launch.container:
            rest = _after_container(rest, launch)
        elif name == "shifter":
            launch.shifter = [rest.pop(0)]
            while rest and (str(rest[0]).startswith("-") or str(launch.shifter[-1]) in _SHIFTER_VALUES):
                launch.shifter.append(rest.pop(0))
        elif length := _wrapper_length(rest):
            launch.wrapper += rest[:length]
            rest = rest[length:]
        else:
            break
    launch.program = rest
    code = _shell_code(rest)
    if code is None or depth == _DEEPEST:
        return launch
    try:
        inside = statements(str(code))
    except ShellError:
        return launch
    found = [
        (read_launch(words, expand, line, depth + 1), number, place)
        for number, each in enumerate(inside)
        for place, words in enumerate(each.commands)
    ]
    if not found:
        return launch
    inner, number, place = max(found, key=lambda each: each[0].weight)
    if inner.weight or all(each.program and _name(each.program[0]) in CHORES for each, _, _ in found):
        if not launch.launcher:
            launch.launcher, launch.options, launch.mpi_options = inner.launcher, inner.options, inner.mpi_options
        launch.container, launch.shifter = launch.container or inner.container, launch.shifter or inner.shifter
        launch.assignments += inner.assignments
        launch.wrapper += inner.wrapper
        launch.inside, launch.program = [*inside[:number], *inside[number].before(place), *inner.inside], inner.program
    return launch


def _shell_code(words: Sequence[Word]) -> Word | None:
    """Give the code that a command such as `bash -l -c CODE` runs."""
    if words and _name(words[0]) in ("bash", "sh"):
        for flag, code in pairwise(words[1:5]):
            if re.fullmatch(r"-[a-z]*c", str(flag)):
                return code
    return None


def _wrapper_length(words: Sequence[Word]) -> int:
    """Count the words before a program that we know, as in `numactl -l python a.py`. 0 if the first starts none."""
    if _name(words[0]) in (*CHORES, *_SPAWNERS, "module", "ml") or _PYTHON.fullmatch(_name(words[0])):
        return 0
    if _shell_code(words):
        return 0
    for number, word in enumerate(words[1:64], 1):
        name, after = _name(word), [str(each) for each in words[number + 1 : number + 5]]
        runs_python = _PYTHON.fullmatch(name) and any(re.search(r"\.py$|^-[mu]$|\$", each) for each in after)
        starts_ranks = name in (*_SPAWNERS, *_MPI, *_RUNTIMES, "srun") and after and "install" not in map(str, words)
        runs_file = name.endswith(".py") and "run" in map(str, words[1:3])
        if runs_python or starts_ranks or runs_file or _shell_code(words[number:]):
            return number
    return 0


def _name(word: Word) -> str:
    return PurePath(str(word)).name


def _after_prefixes(words: list[Word], launch: Launch) -> list[Word]:
    while words and (_ASSIGNMENT.match(str(words[0])) or _name(words[0]) in ("time", "exec", "env", "nohup", "eval")):
        word = words.pop(0)
        if _ASSIGNMENT.match(str(word)):
            launch.assignments.append(word)
        while words and _name(word) == "time" and str(words[0]) in ("-p", "-v"):
            words.pop(0)
    return words


def _is_program(word: Word) -> bool:
    return bool(_PYTHON.fullmatch(_name(word))) or _name(word) in (*_SPAWNERS, *_RUNTIMES, "env", "bash")


def _after_mpi_options(words: list[Word], launch: Launch) -> list[Word]:
    """Read mpirun's options into `launch`, and return the words after them.

    Each MPI has options of its own, so a word counts as a value unless it could be the program.
    """
    while words and str(words[0]).startswith("-"):
        option = [words.pop(0)]
        flag, *values = option[0].split("=", 1)
        name = str(flag).lstrip("-")
        for _ in range(0 if values else 2 if name in _MPI_PAIRS else 1):
            text = str(words[0]) if words else "-"
            sure = words and (name in (*_MPI_PAIRS, *_MPI_LAYOUT, "x") or any(map(_is_program, words[1:64])))
            like_a_file = text.startswith(("/", ".", "$")) or text.endswith((".py", ".sh"))
            if (sure or not like_a_file) and not text.startswith("-") and not _is_program(words[0]):
                option.append(words.pop(0))
        if name in _MPI_LAYOUT:
            launch.options.append(Option(_MPI_LAYOUT[name], [*values, *option[1:], Word()][0], launch.line))
        else:
            launch.mpi_options.append(option)
    return words


def _after_container(words: list[Word], launch: Launch) -> list[Word]:
    rest = words[1:]
    while rest and str(rest[0]).startswith("-"):
        rest.pop(0)
    if not rest or str(rest[0]) not in ("exec", "run"):
        return []
    container = ContainerCommand(words[0], str(rest.pop(0)))
    while rest and str(rest[0]).startswith("-"):
        word = rest.pop(0)
        flag, *values = word.split("=", 1)
        if str(word).startswith("-B") and str(flag) != "-B":
            flag, values = Word.of("-B"), [word.after(2)]
        if not values and str(flag).lstrip("-") in _CONTAINER_VALUES and rest:
            values = [rest.pop(0)]
        if str(flag) in ("-B", "--bind"):
            container.binds += [bind for value in values for bind in value.split(",")]
        elif values and str(flag).startswith("--"):
            container.options.append(Word.of(*flag.parts, "=", *values[0].parts))
        else:
            container.options += [flag, *values]
    if rest:
        container.image, launch.container = rest.pop(0), container
    return rest
