"""A site, resolved: defaults filled in, variables expanded, settings merged for each target."""

# ruff: noqa: RUF009, RUF012 (pydantic copies defaults, and sections are frozen)
from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import quote

from pydantic import Field

from seatrial.causes import Cause
from seatrial.site import values
from seatrial.site.checks import Checks, Sbatch, Section
from seatrial.site.known import KnownFailure
from seatrial.site.problems import SiteError as SiteError

Modules = tuple[Annotated[str, values.MODULE], ...]
Variables = tuple[Annotated[str, values.VARIABLE], ...]
Word = Annotated[str, values.WORD]
GpuRule = Literal[
    "ecc", "remap", "reset", "slowdown", "inforom", "nvlink", "mig",
    "ecc-off", "pcie-width", "memory-in-use", "nics", "gpudirect", "p2p", "few-cpus", "ptx", "rating",
]  # fmt: skip
"""What `gpus.ignore` can switch off."""
Take = Literal["last", "first", "min", "max", "median"]
Profile = Literal["user", "system"]
BenchmarkFormat = Literal["nccl-tests", "osu"]


class Limits(Section):
    queue_wait: Annotated[float, values.DURATION] = 7200
    """Seconds, as is `stall`."""
    stall: Annotated[float, values.DURATION] = 300
    start: Annotated[float, values.DURATION] = 1800
    """How long a job that has its nodes may take over the prolog, the login and the import of an image."""
    jobs: int = 50
    retries: Annotated[int, values.COUNT_OR_ZERO] = 2
    """After a preemption or a requeue."""
    gpu_hours: Annotated[float | None, values.AMOUNT] = None
    scheduler_outage: Annotated[float, values.DURATION_OR_ZERO] = 600
    """How long the scheduler may fail to answer."""
    results_grace: Annotated[float, values.DURATION_OR_ZERO] = 60
    """How long a job's files may take to appear on the login node."""


class Gpus(Section):
    count: int
    vendor: Literal["nvidia", "amd"] = "nvidia"
    model: Annotated[str | None, values.OPTIONAL_TEXT] = None
    memory: Annotated[int | None, values.MEMORY] = None
    """Bytes."""
    capability: Annotated[str | None, values.CAPABILITY] = None
    request: Literal["gres", "gpus-per-node", "none"] = "gres"
    type: Annotated[str | None, values.GRES_TYPE] = None
    ignore: tuple[GpuRule, ...] = Field(default=(), repr=False)

    @property
    def names_a_slice(self) -> bool:
        """Whether the model or the type says MIG, or has a profile such as 1g.10gb."""
        return bool(re.search(r"(?i)\bMIG\b|\dg\.\d+gb", f"{self.model} {self.type}"))


class NodeType(Section):
    name: str = "default"
    cpus: int | None = None
    modules: Modules = ()
    gpus: Gpus | None = None


class Container(Section):
    image: Annotated[str, values.IMAGE]
    binds: Annotated[tuple[Annotated[str, values.BIND], ...], values.WHOLE] = ()
    options: Annotated[tuple[Word, ...], values.WORDS] = ()
    """Words for the runtime's command line. --nv or --rocm is added on nodes with GPUs."""
    runtime: Annotated[str | None, values.PROGRAM] = None
    """None for apptainer, or singularity where that is missing."""
    command: Literal["exec", "run"] = "exec"


class Expect(Section):
    nccl: bool | None = None
    """Whether the collective library must have been built with NCCL or RCCL. False demands nothing.

    None demands it only of jobs with several GPUs.
    """
    transport: Literal["infiniband", "libfabric", "sockets"] | None = None
    transport_names: Annotated[tuple[str, ...], values.WHOLE] = Field(default=(), repr=False)
    """More of NCCL's names for networks, which count as `transport`."""


class Replacement(NamedTuple):
    """One module in the place of another. Both have their whole names, as NAME/VERSION."""

    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.old}={self.new}"


class Undo(NamedTuple):
    """What a job of `seatrial bisect` does besides its replacements."""

    modulefiles: tuple[tuple[str, str, str], ...] = ()
    """Each module, the path of its file, and the file that is read in that place."""
    shell: tuple[str, ...] = ()
    """Lines that run after `setup`, and may call the functions of undo.sh."""


class Stack(Section):
    name: str = "default"
    origin: str = ""
    """For a stack that a module pattern made, its name in the file."""
    purge: Annotated[bool | Literal["force"], values.PURGE] = False
    module_paths: Annotated[tuple[Annotated[str, values.PATH], ...], values.WHOLE] = ()
    """Folders for `module use`, after the purge and before any load."""
    modules: Modules = ()
    venv: Annotated[str | None, values.OPTIONAL_PATH] = None
    conda: Annotated[str | None, values.CONDA] = None
    container: Container | None = None
    python: Annotated[str, values.PROGRAM] = "python3"
    packages: Annotated[dict[str, Annotated[str, values.VERSION]], values.PACKAGES] = {}
    """Name to `any`, a version that may end in `.*`, or a specifier such as `>=2.4,<3`."""
    module_versions: Annotated[dict[str, Annotated[str, values.CAPTURE]], values.PACKAGE_NAMES] = {}
    """Package name to a pattern whose group, found in a loaded module's name, is the version it must have."""
    env: Annotated[dict[str, Annotated[str, values.JOB_TEXT]], values.VARIABLE_NAMES] = {}
    unset: Variables = ()
    setup: Annotated[tuple[Annotated[str, values.JOB_TEXT], ...], values.WHOLE] = ()
    launcher: Annotated[tuple[Word, ...] | None, values.LAUNCHER] = None
    """Words, the first naming srun, mpirun, mpiexec, horovodrun, torchrun or none. None for the scheduler's own."""
    expect: Expect = Expect()
    replacements: tuple[Replacement, ...] = Field((), repr=False)
    """Not a key of the file. They hold however the old module would be loaded, and the job confirms them."""
    undo: Undo = Field(Undo(), repr=False)
    """Not a key of the file either."""

    def replaced(self, module: str) -> str:
        """What to load for a module that the file names."""
        names = (module.rstrip("/"), module_name(module))
        return next((new for old, new in self.replacements if module_name(old) in names), module)


class ScriptMetric(Section):
    pattern: Annotated[str, values.CAPTURE] = ""
    """Empty only for a `TableMetric`."""
    min: float | None = None
    max: float | None = None
    better: Literal["higher", "lower"] | None = None
    unit: str = ""
    take: Take = Field(default="last", repr=False)


class TableMetric(ScriptMetric):
    """A figure from the table of a benchmark, which needs no pattern. The script's `format` makes it."""

    format: BenchmarkFormat
    figure: str
    implied: bool = False
    """The site file does not name it. It is left out if the tables lack it."""


class Script(Section):
    run: Annotated[str, values.COMMAND]
    stacks: tuple[str, ...] = ()
    """Empty for all, as is `node_types`."""
    node_types: tuple[str, ...] = ()
    nodes: int = 1
    ranks_per_node: int | None = None
    sbatch: Sbatch = {}
    stall: Annotated[float | None, values.DURATION] = None
    metrics: dict[str, ScriptMetric] = {}
    # What follows changes no job. It stays out of the repr, so that a killed run of an earlier release can be resumed.
    markers: tuple[Annotated[str, values.MARKER], ...] = Field(default=(), repr=False)
    forbid: Annotated[tuple[Annotated[str, values.PATTERN], ...], values.WHOLE] = Field(default=(), repr=False)
    format: BenchmarkFormat | None = Field(default=None, repr=False)


class SiteSignature(Section):
    cause: Cause
    pattern: Annotated[str, values.PATTERN]
    summary: str = ""
    advice: Annotated[str, values.PROSE] = ""


class SweepSettings(Section):
    min_coverage: Annotated[float, values.FRACTION] = 0.5
    budget: int | None = None
    """Test only this many nodes of each node type: those tested longest ago."""
    wait: Annotated[float | None, values.DURATION] = None
    """Seconds to wait for busy nodes. None for limits.queue_wait."""
    pairs: bool = True
    power_up: bool = True
    """Whether nodes that are powered down are tested, for which the scheduler switches them on."""
    tolerance: Annotated[float, values.FRACTION] = 0.1
    """A node that lacks less than this share of its peers' speed is never blamed."""
    sbatch: Sbatch = {}


@dataclass(frozen=True)
class Target:
    """One stack on one node type, with its merged settings.

    A job's function gets it narrowed to one framework, one variant of its check and one node count.
    """

    stack: Stack
    node_type: NodeType
    sbatch: dict[str, str | bool]
    """Long options without their dashes; True for a flag."""
    checks: Checks
    scripts: dict[str, Script]
    """Those that apply here."""
    framework: str | None = None
    variant: str | None = None
    nodes: int | None = None
    gpus_left_to_tool: bool = field(default=False, repr=False)
    """No framework's case checks the GPUs of this node type, on any stack of the site."""
    asked_for: tuple[str, ...] = field(default=(), repr=False)
    """The checks that the file calls for here, and that would run nowhere by default."""
    bounds: tuple[tuple[str, str], ...] = field(default=(), repr=False, compare=False)
    """The check and key of each floor or ceiling that the file sets here, even for a check that is off."""

    @property
    def id(self) -> str:
        return f"{id_part(self.stack.name)}@{id_part(self.node_type.name)}"

    def replacing(self, replacements: Iterable[Replacement]) -> Target:
        """The same target, whose jobs load these modules in the place of others."""
        return replace(self, stack=self.stack.model_copy(update={"replacements": tuple(replacements)}))


@dataclass(frozen=True)
class Site:
    name: str
    path: Path
    description: str
    scheduler: str
    workdir: Path
    history: Path
    """This site's own folder of run records."""
    pass_env: tuple[str, ...]
    limits: Limits
    targets: tuple[Target, ...]
    signatures: tuple[SiteSignature, ...] = ()
    sweep: SweepSettings = SweepSettings()
    keep_runs: int = 30
    """How many runs keep their job folders."""
    notify: tuple[str, ...] = ()
    """The words of a command that gets a summary on its standard input when the verdict changes."""
    metrics_file: Path | None = None
    """A second copy of the Prometheus metrics."""
    variables: tuple[str, ...] = ()
    """The environment variables that the site names for expansion on the login node."""
    other_targets: tuple[Target, ...] = ()
    """The targets that --site-stack left out."""
    tests: tuple[Path, ...] = ()
    """The site's own pytest files and folders."""
    unused_node_types: tuple[str, ...] = ()
    """Those on which no stack runs."""
    known: tuple[KnownFailure, ...] = ()
    pack: bool | float = False
    """Whether jobs share allocations. A number is the longest that one may be, in seconds."""
    profile: Profile = "user"
    """Whether a job's login reads the user's dotfiles too."""


def module_name(module: str) -> str:
    """A module without its version."""
    return module.rpartition("/")[0] or module


def id_part(name: str) -> str:
    """Spell a name for test ids: whatever could be taken for a separator is percent-encoded."""
    return quote(name, safe="+")
