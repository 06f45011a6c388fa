"""Keeping a nightly run from piling up on the one before. Each leaves a marker in the site's history."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from seatrial.causes import Cause, Finding
from seatrial.dispatch.cleanup import leftovers
from seatrial.files import make_folder, write_atomically
from seatrial.jobs.run_folder import RunFolder


def obstacle(history: Path, run_id: str, run: RunFolder) -> Finding | None:
    """Why this nightly must submit nothing, if so. Raises OSError if the history cannot be written."""
    ours = make_folder(history / ".nightlies") / run_id
    write_atomically(ours, str(run.path))
    # Of two that start at once, the one whose marker the file system took first goes ahead.
    place = (ours.stat().st_mtime_ns, ours.name)
    for marker in sorted(ours.parent.glob("[0-9]*")):
        with contextlib.suppress(FileNotFoundError):
            if (marker.stat().st_mtime_ns, marker.name) >= place:
                continue
            if finding := _still_going(RunFolder(Path(os.fsdecode(marker.read_bytes()))), marker.name):
                ours.unlink()
                return finding
            marker.unlink()
    return None


def _still_going(run: RunFolder, run_id: str) -> Finding | None:
    claim = run.claim()
    if claim is None or claim.id != run_id or claim.finished:
        return None
    if run.is_driven(claim):
        summary = f"the nightly run {claim.id} is still going, so this one submitted nothing"
        advice = f"See what it waits for, or end it: it is process {claim.pid} on {claim.host}."
    elif jobs := leftovers(run, claim):
        ids = ", ".join(job.handle.id for job in jobs)
        summary = f"the nightly run {claim.id} was killed and left job {ids}, so this one submitted nothing"
        advice = f"Clear up with `seatrial cancel {run.path}`."
    else:
        return None
    return Finding(Cause.NEVER_STARTED, summary, (f"Its folder is {run.path}",), advice)
