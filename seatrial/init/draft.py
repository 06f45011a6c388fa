"""A site file in the making. Its texts are spelt as in the file, so `$NAME` stands for a variable."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Note:
    """A comment above a key, or in its place."""

    key: str
    text: str
    todo: bool = False
    """A guess, or something that could not be found out."""
    until_probed: bool = False


@dataclass(kw_only=True)
class DraftSection:
    notes: list[Note] = field(default_factory=list)

    def remark(self, key: str, text: str) -> None:
        self.notes.append(Note(key, text))

    def todo(self, key: str, text: str, *, until_probed: bool = False) -> None:
        self.notes.append(Note(key, text, True, until_probed))

    def probed(self) -> None:
        self.notes = [note for note in self.notes if not note.until_probed]


@dataclass
class GpusDraft:
    count: int
    vendor: Literal["nvidia", "amd"] | None = None
    type: str | None = None
    request: Literal["gpus-per-node", "none"] | None = None
    model: str | None = None
    memory: str | None = None
    capability: str | None = None


@dataclass
class NodeDraft(DraftSection):
    name: str
    sbatch: dict[str, str | bool] = field(default_factory=dict)
    cpus: int | None = None
    gpus: GpusDraft | None = None
    most_nodes: int | None = None
    """That one job can get."""
    commented_out: bool = False


@dataclass
class ContainerDraft:
    runtime: str
    image: str = ""
    command: Literal["run"] | None = None
    binds: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)


@dataclass
class StackDraft(DraftSection):
    name: str
    node_types: list[str] = field(default_factory=list)
    purge: bool | Literal["force"] = False
    module_paths: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    conda: str | None = None
    venv: str | None = None
    unset: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    setup: list[str] = field(default_factory=list)
    launcher: list[str] = field(default_factory=list)
    container: ContainerDraft | None = None
    python: str | None = None
    packages: dict[str, str] = field(default_factory=dict)
    module_versions: dict[str, str] = field(default_factory=dict)

    def runs_on(self, node: NodeDraft) -> bool:
        return not node.commented_out and node.name in (self.node_types or [node.name])


@dataclass(frozen=True)
class Geometry:
    """How a job script lays out its ranks."""

    nodes: int = 1
    ranks_per_node: int | None = 1
    """None where its program starts one for each GPU."""


@dataclass(frozen=True)
class LeftOut:
    line: int
    text: str
    why: str


@dataclass
class Draft(DraftSection):
    description: str
    workdir: str | None = None
    profile: str | None = None
    pass_env: list[str] = field(default_factory=list)
    sbatch: dict[str, str | bool] = field(default_factory=dict)
    node_types: list[NodeDraft] = field(default_factory=list)
    stacks: list[StackDraft] = field(default_factory=list)
    geometry: Geometry | None = None
    left_out: list[LeftOut] = field(default_factory=list)
