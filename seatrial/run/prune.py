"""Removing the job folders of old runs. Their reports stay."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from seatrial.jobs.run_folder import Claim, RunFolder, open_runs

_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]+")
_ENOUGH = 100
"""After this many pruned runs in a row, the older ones are taken to be pruned too."""


def prune(runs: Path, keep: int) -> list[str]:
    """Remove the job folders of all but the newest runs in WORKDIR/SITE. Returns what could not be removed."""
    old = sorted(_unpruned(runs), key=lambda found: found[1].started, reverse=True)
    # A run that had no job does not count, or a few mistyped selections would cost a red run its logs.
    while old and keep > 0:
        keep -= os.path.exists(old.pop(0)[0].jobs)
    may_have_jobs = {claim.token for _, claim in open_runs()} if old else set()
    problems = []
    for run, claim in old:
        if not claim.finished or claim.token in may_have_jobs:
            continue
        try:
            # Last of all `jobs`, whose presence marks a run as still to be pruned.
            for folder in (run.events, run.workloads, run.jobs):
                if folder.is_dir() and not folder.is_symlink():
                    shutil.rmtree(folder)
        except FileNotFoundError:
            continue  # Another run is pruning it too.
        except OSError as error:
            problems.append(f"the old job folders in {run.path} could not be removed: {error.strerror}")
    return problems


def _unpruned(runs: Path) -> list[tuple[RunFolder, Claim]]:
    try:
        names = sorted(filter(_RUN_ID.fullmatch, os.listdir(runs)), reverse=True)
    except OSError:
        return []
    found, pruned = [], 0
    for name in names:
        run = RunFolder(runs / name)
        if not (os.path.exists(run.jobs) or os.path.exists(run.workloads)):
            if (pruned := pruned + 1) == _ENOUGH:
                break
        elif _is_ours(run.path) and (claim := run.claim()) and claim.id == name:
            found.append((run, claim))
            pruned = 0
    return found


def _is_ours(path: Path) -> bool:
    """Whether a run folder may be pruned: it is no link, is this user's, and is not marked to be kept."""
    try:
        return not path.is_symlink() and path.stat().st_uid == os.getuid() and not (path / "keep").exists()
    except OSError:
        return False
