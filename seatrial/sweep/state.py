"""What sweeps keep on disk: when each node was last tested, and the nodes of a run that may be resumed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from seatrial.files import make_folder, write_atomically
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Node
from seatrial.sweep.selection import NodeGroup


class TestedNodes(BaseModel):
    """sweep/nodes.json in a site's history. Later releases may add fields with defaults, and change nothing else."""

    format: int = 1
    tested: dict[str, float] = {}
    """Seconds since 1970. A node whose job was refused counts, or such nodes would fill every night's budget."""
    red: set[str] = set()


class SavedSweep(BaseModel):
    """sweep.json in a run folder."""

    format: int = 1
    wanted: tuple[str, ...] | None
    """From --site-nodes."""
    members: dict[str, tuple[Node, ...]]
    """For each target."""


def read_tested_nodes(history: Path) -> TestedNodes:
    """Read when each node was tested. Without a readable file, every node counts as never tested."""
    try:
        return TestedNodes.model_validate_json(_path_in(history).read_bytes())
    except (OSError, ValueError):
        return TestedNodes()


def update_tested_nodes(history: Path, red: Mapping[str, bool], now: float, refused: Collection[str] = ()) -> None:
    """Note that the nodes in `red` were tested now, and which of them failed. Raises OSError."""
    if not red and not refused:
        return
    tested = read_tested_nodes(history)
    tested.tested.update(dict.fromkeys([*red, *refused], now))
    tested.red = {name for name in tested.red | red.keys() if red.get(name, True)}
    make_folder(_path_in(history).parent)
    write_atomically(_path_in(history), tested.model_dump_json())


def read_saved_sweep(run: RunFolder) -> SavedSweep | None:
    try:
        return SavedSweep.model_validate_json((run.sweep).read_bytes())
    except (OSError, ValueError):
        return None


def save_sweep(run: RunFolder, wanted: tuple[str, ...] | None, groups: Sequence[NodeGroup]) -> None:
    """Save the sweep's nodes, for a resumed run. Raises OSError."""
    saved = SavedSweep(wanted=wanted, members={group.target.id: group.nodes for group in groups})
    write_atomically(run.sweep, saved.model_dump_json())


def _path_in(history: Path) -> Path:
    return history / "sweep" / "nodes.json"
