"""Making sure that a run leaves no job behind."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from seatrial.dispatch.ownership import jobs_out_of_reach, why_not_ours
from seatrial.dispatch.saved import make_known, saved_allocations
from seatrial.dispatch.state import State
from seatrial.jobs.claim import Claim
from seatrial.jobs.run_folder import RunFolder, driven, open_runs
from seatrial.jobs.shared_script import Orders
from seatrial.schedulers.protocol import Phase, QueueEntry, Scheduler, Unreachable
from seatrial.schedulers.registry import LOCAL, schedulers_for

CLEANUP_SECONDS = 45.0
PARTING_SECONDS = 15.0
"""How long the script in a caller's allocation gets to end its job, and then itself."""
_ENDING_SECONDS = 5.0
"""How long to watch an allocation that is ending. A scheduler may take minutes over it, and needs no help."""


@dataclass(frozen=True)
class Cleanup:
    cancelled: tuple[str, ...] = ()
    trouble: str = ""
    """Why allocations may be left; empty if none is."""


def cancel_all(
    scheduler: Scheduler,
    prefix: str,
    clusters: Collection[str | None],
    seconds: float = CLEANUP_SECONDS,
    exited: Collection[str] = (),
    *,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Cleanup:
    """Cancel the allocations whose names start so, until the scheduler shows none or the time is up.

    The jobs of those named in `exited` have posted their exit, and get a moment to end by themselves.
    """
    began, pause = clock(), 0.25
    cancelled: set[str] = set()
    while True:
        waited, known = clock() - began, len(cancelled)
        try:
            live = [each for each in scheduler.poll(prefix, clusters or {None}) if each.phase is not Phase.ENDED]
            active = [each for each in live if not each.phase.is_over]
            if not (live if waited < _ENDING_SECONDS else active):
                return Cleanup(tuple(sorted(cancelled)))
            due = [
                each.handle for each in active if each.name not in exited or not each.phase.holds_nodes or waited > 3
            ]
            if due:
                scheduler.cancel(due)
                cancelled.update(handle.id for handle in due)
            trouble = f"job {', '.join(each.handle.id for each in live)} would not end"
        except Unreachable as error:
            trouble = str(error)
        # However slow the scheduler is, it gets to confirm a first cancellation.
        if clock() - began > seconds and len(cancelled) == known:
            return Cleanup(tuple(sorted(cancelled)), trouble)
        sleep(pause)
        pause = min(pause * 2, 4.0)


def cancel_leftovers(run: RunFolder, claim: Claim) -> list[Cleanup]:
    """Cancel all that a run has in its schedulers' queues, unless it is another user's or another cluster's."""
    if whose := why_not_ours(run, claim):
        return [Cleanup(trouble=f"the run {whose}")]
    _end_shared_allocations(run, claim)
    schedulers, clusters = _where_to_ask(run, claim)
    results = [cancel_all(each, claim.prefix, clusters) for each in schedulers]
    elsewhere = jobs_out_of_reach(run, claim, none_in_queue=not any(each.cancelled for each in results))
    return [*results, Cleanup(trouble=elsewhere or "")]


def leftovers(run: RunFolder, claim: Claim) -> list[QueueEntry] | None:
    """What a run has in the queue. None if that cannot be known here."""
    return None if why_not_ours(run, claim) else _in_queue(run, claim)


def leftover_warnings(current: RunFolder) -> list[str]:
    """A warning for each other run of this user that was killed and may still have jobs."""
    warnings, ours = [], []
    for run, claim in open_runs():
        if run == current or (claim.is_from_this_machine and run.is_driven(claim)):
            continue
        if whose := why_not_ours(run, claim):
            warnings.append(f"Run {claim.id} of {claim.site} is still going, or was killed. It {whose}.")
        else:
            ours.append((run, claim))
    alive = driven(ours)
    for run, claim in ours:
        if claim in alive:
            continue
        jobs = _in_queue(run, claim)
        if not jobs and jobs_out_of_reach(run, claim, none_in_queue=True):
            jobs = None
        if jobs == []:
            run.forget(claim)
            continue
        what = "may have left jobs" if jobs is None else f"left job {', '.join(job.handle.id for job in jobs)}"
        warnings.append(
            f"Leftovers: run {claim.id} of {claim.site} was killed and {what}. Clear up with "
            f"`seatrial cancel {run.path}`, or pick it up with --site-resume --site-dir={run.path}."
        )
    return warnings


def _end_shared_allocations(run: RunFolder, claim: Claim) -> None:
    """Order their scripts to end. A run that is still going then opens no new ones.

    A script in the caller's allocation gets the time to end its job's steps, since those would outlive a kill.
    """
    shared = [each for each in saved_allocations(run) if each.is_shared and each.state is not State.DONE]
    for allocation in shared:
        with suppress(OSError):
            Orders(run, allocation.key).end()
    names = {each.name for each in shared if each.scheduler == LOCAL}
    local, began = schedulers_for(LOCAL)[LOCAL], time.monotonic()
    while names and time.monotonic() - began < PARTING_SECONDS:
        time.sleep(0.1)
        names &= {entry.name for entry in local.poll(claim.prefix, {None}) if not entry.phase.is_over}


def _in_queue(run: RunFolder, claim: Claim) -> list[QueueEntry] | None:
    with suppress(Unreachable):
        schedulers, clusters = _where_to_ask(run, claim)
        return [entry for each in schedulers for entry in each.poll(claim.prefix, clusters) if not entry.phase.is_over]
    return None


def _where_to_ask(run: RunFolder, claim: Claim) -> tuple[list[Scheduler], set[str | None]]:
    """The run's schedulers, which then know its allocations, and the clusters that those went to."""
    schedulers, clusters = schedulers_for(claim.scheduler), set()
    for allocation in saved_allocations(run):
        clusters.add(allocation.handle.cluster if allocation.handle else allocation.resources.cluster)
        if allocation.scheduler in schedulers:
            make_known(allocation, run, schedulers[allocation.scheduler])
    return list(schedulers.values()), clusters or {None}
