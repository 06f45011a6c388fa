"""Making sure that a run leaves no job behind."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass

from seatrial.dispatch.state import load_saved
from seatrial.jobs.run_folder import Claim, RunFolder, open_runs
from seatrial.schedulers.local import Local
from seatrial.schedulers.protocol import JobStatus, Phase, Scheduler, Unreachable
from seatrial.schedulers.slurm.scheduler import Slurm

_ENDING_SECONDS = 5.0
"""How long to watch a job that is ending. Slurm may take minutes over it, and needs no help."""


@dataclass(frozen=True)
class Cleared:
    cancelled: tuple[str, ...] = ()
    trouble: str = ""
    """Why jobs may be left; empty if none is."""


def scheduler_named(name: str, pass_env: Collection[str] = ()) -> Scheduler:
    return Local(pass_env) if name == "local" else Slurm(pass_env)


def clear(
    scheduler: Scheduler,
    prefix: str,
    clusters: Collection[str | None],
    *,
    seconds: float,
    finished: Collection[str] = (),
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Cleared:
    """Cancel the jobs whose names start so, until the scheduler shows none.

    Those named in `finished` have posted their exit, and get a moment to end by themselves.
    """
    began, pause = clock(), 0.25
    cancelled: set[str] = set()
    while True:
        waited = clock() - began
        try:
            live = [job for job in scheduler.poll(prefix, clusters or {None}) if job.phase is not Phase.ENDED]
            holding = [job for job in live if job.phase is not Phase.ENDING]
            if not (live if waited < _ENDING_SECONDS else holding):
                return Cleared(tuple(sorted(cancelled)))
            doomed = [job for job in holding if job.name not in finished or job.phase is Phase.PENDING or waited > 3]
            if doomed:
                scheduler.cancel([job.handle for job in doomed])
                cancelled.update(job.handle.id for job in doomed)
            trouble = f"job {', '.join(job.handle.id for job in live)} would not end"
        except Unreachable as error:
            trouble = str(error)
        if clock() - began > seconds:
            return Cleared(tuple(sorted(cancelled)), trouble)
        sleep(pause)
        pause = min(pause * 2, 4.0)


def clusters_of(run: RunFolder) -> set[str | None]:
    saved = filter(None, map(load_saved, run.jobs.glob("*")))
    return {job.cluster or job.ticket.request.cluster for job in saved} or {None}


def leftovers(run: RunFolder, claim: Claim) -> list[JobStatus] | None:
    """The jobs that a run has in the queue; None if the scheduler does not say."""
    with suppress(Unreachable):
        found = []
        for name in claim.schedulers:
            found += scheduler_named(name).poll(claim.prefix, clusters_of(run))
        return [job for job in found if job.phase not in (Phase.ENDING, Phase.ENDED)]
    return None


def leftover_warnings(current: RunFolder) -> list[str]:
    """One for each other run of this user that was killed and may still have jobs."""
    warnings = []
    for run, claim in open_runs():
        if run == current or run.is_driven(claim):
            continue
        jobs = leftovers(run, claim)
        if jobs == []:
            run.forget(claim)
            continue
        what = "may have left jobs" if jobs is None else f"left job {', '.join(job.handle.id for job in jobs)}"
        warnings.append(
            f"Leftovers: run {claim.id} of {claim.site} was killed and {what}. Clear up with "
            f"`seatrial cancel {run.path}`, or pick it up with --site-resume --site-dir={run.path}."
        )
    return warnings
