"""A folder for runs, where centres usually keep scratch space."""

from __future__ import annotations

import os

from seatrial.environment import user_name
from seatrial.init.draft import Draft

_VARIABLES = ("SCRATCH", "PSCRATCH", "CSCRATCH", "MYSCRATCH", "SCRATCH_DIR", "SCRATCHDIR", "WORK")
_NODE_LOCAL = ("/tmp/", "/var/tmp/", "/dev/shm/", "/local/")


def add_workdir(draft: Draft) -> None:
    places = {f"${name}": os.environ.get(name, "") for name in _VARIABLES}
    places |= {"/scratch/$USER": f"/scratch/{user_name()}", "~/scratch": os.path.expanduser("~/scratch")}
    for spelt, folder in places.items():
        if os.path.isabs(folder) and os.path.isdir(folder) and os.access(folder, os.W_OK):
            draft.workdir = f"{spelt}/seatrial"
            if not spelt.startswith("$") or f"{folder}/".startswith(_NODE_LOCAL):
                draft.todo("workdir", "Do the compute nodes share this folder? --probe tries it.", until_probed=True)
            return
    advice = "Runs go under ~/.local/state, which the compute nodes must share; name a `workdir` if they do not."
    draft.todo("workdir", f"No scratch folder was found. {advice}", until_probed=True)
