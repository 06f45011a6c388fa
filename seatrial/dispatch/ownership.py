"""Whose a run is. A scheduler shows a user only their own jobs on one cluster, so nobody else may speak for a run."""

from __future__ import annotations

import os
import pwd
import socket
from contextlib import suppress

from seatrial.dispatch.saved import saved_allocations
from seatrial.dispatch.state import State
from seatrial.jobs.claim import Claim
from seatrial.jobs.events import Events
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Unreachable
from seatrial.schedulers.registry import LOCAL, SCHEDULERS


def why_not_ours(run: RunFolder, claim: Claim) -> str | None:
    """Whose the run is, if this user on this cluster must leave it alone. The words follow "the run"."""
    uid = run.owner() if claim.uid is None else claim.uid
    where = f"cluster {claim.cluster}" if claim.cluster else claim.host
    if uid is not None and uid != os.getuid():
        return f"belongs to user {claim.user or _name_of(uid)} on {where}, and only that user can resume or cancel it"
    if claim.scheduler not in SCHEDULERS:
        return f"uses the scheduler {claim.scheduler!r}, which this Seatrial does not have"
    if not claim.cluster:
        return None
    try:
        here = SCHEDULERS[claim.scheduler](()).cluster_name()
    except Unreachable as error:
        return f"belongs to {where}, and the scheduler here does not say which cluster this is: {error}"
    if here != claim.cluster:
        return f"belongs to {where}, and this is cluster {here}: resume or cancel it there, as on {claim.host}"
    return None


def jobs_out_of_reach(run: RunFolder, claim: Claim, *, none_in_queue: bool = False) -> str | None:
    """Words for the jobs that may be left where only the run's own host could see them, if that is another.

    These are the jobs on that host itself. If the run's cluster is unknown and the queue here has none, they are all.
    """
    if claim.host == socket.gethostname():
        return None
    exited = {event.name for event in Events(run.events).new() if event.kind == "exit"}
    labels = [
        each.job.prepared.label
        for each in saved_allocations(run)
        if each.state not in (State.WAITING, State.DONE) and each.name not in exited
        if each.scheduler == LOCAL or (none_in_queue and not claim.cluster)
    ]
    return f"only {claim.host} can see what became of {', '.join(labels)}: resume or cancel there" if labels else None


def _name_of(uid: int) -> str:
    with suppress(KeyError):
        return pwd.getpwuid(uid).pw_name
    return str(uid)
