"""The schedulers that a site file can name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from seatrial.schedulers.local import Local
from seatrial.schedulers.protocol import Scheduler
from seatrial.schedulers.slurm.scheduler import Slurm

DEFAULT = "slurm"
LOCAL = "local"
"""It also runs a site's jobs for the login node, whatever the site's scheduler."""

SCHEDULERS: dict[str, Callable[[Iterable[str]], Scheduler]] = {DEFAULT: Slurm, LOCAL: Local}


def schedulers_for(name: str, pass_env: Iterable[str] = ()) -> dict[str, Scheduler]:
    """The schedulers of a run, by name: the local one, and the site's."""
    return {each: SCHEDULERS[each](pass_env) for each in dict.fromkeys((LOCAL, name))}


def all_schedulers() -> Iterator[tuple[str, Scheduler]]:
    """One of each kind, with its name."""
    return ((name, make(())) for name, make in SCHEDULERS.items())
