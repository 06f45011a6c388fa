"""Running jobs in shared allocations: opening those, handing each its next job, and releasing them."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import Allocations
from seatrial.dispatch.early_ends import EarlyEnds
from seatrial.dispatch.pools import Pool, SharedAllocation, packing_of
from seatrial.dispatch.sizing import PoolSize, can_share, size_pools
from seatrial.dispatch.state import Allocation, State
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.shared_script import HERE, Orders, job_in_callers_allocation, shared_job, shared_key
from seatrial.schedulers.protocol import CallersAllocation, Handle, Scheduler, Sharing
from seatrial.schedulers.registry import LOCAL
from seatrial.site.model import Limits

_AHEAD = 8
"""The most jobs that an allocation is handed at a time. With some in hand, it does not wait for Seatrial."""
_SETTLING_SECONDS = 30.0
"""How long nodes are kept for a job whose test may yet want a second measurement."""
_NOT_NEEDED = Finding(Cause.CANCELLED, "no longer needed")


class Packer:
    def __init__(
        self,
        run: RunFolder,
        allocations: Allocations,
        schedulers: Mapping[str, Scheduler],
        limits: Limits,
        here: CallersAllocation | None,
        clock: Callable[[], float],
    ) -> None:
        self._run, self._allocations, self._schedulers = run, allocations, schedulers
        self._limits, self._here, self._clock = limits, here, clock
        self._early_ends = EarlyEnds(run, allocations, limits, here)
        self._pools: dict[str, Pool] = {}
        self._shared: dict[str, SharedAllocation] = {}
        self._settled: set[str] = set()
        self._let_go: set[str] = set()

    @property
    def notes(self) -> list[str]:
        return self._early_ends.notes

    def reattach(self) -> None:
        """Take over the shared allocations of a run that was killed, with the jobs that they were handed."""
        by_job, live = self._allocations.by_job, list(self._allocations.live.values())
        keys = {turn.inside for turn in live} | {key for key, each in by_job.items() if each.state is not State.DONE}
        for allocation in [by_job[key] for key in sorted(keys) if key in by_job and by_job[key].is_shared]:
            shared = self._track(allocation)
            shared.inherited, shared.closing = True, shared.orders.has_end()
            shared.pool.planned += 1
        ordered = {name for shared in self._shared.values() for name in shared.orders.names()}
        for turn in [each for each in live if each.inside]:
            if turn.inside in self._shared and turn.name in ordered:
                self._shared[turn.inside].turns.append(turn)
            else:
                self._allocations.hand_back(turn)
                self._allocations.to_pack.append(turn)

    def settled(self, key: str) -> None:
        """No second measurement of this job will be asked for, other than one that has been."""
        self._settled.add(key)

    def let_go(self, hold: str) -> None:
        self._let_go.add(hold)

    def step(self) -> None:
        self._pass_on_stops()
        for shared in list(self._shared.values()):
            self._review(shared)
        self._take_new_jobs()
        for shared in self._hand_out():
            self._close(shared)
        for shared in [each for each in self._shared.values() if not each.closing and self._is_spare(each)]:
            self._close(shared)
        self._open_more()

    def end_all(self) -> list[Allocation]:
        """Tell the allocations that run to end. Returns those that are worth a short wait."""
        running = [each for each in self._shared.values() if each.allocation.state is State.RUNNING]
        for shared in (each for each in running if not each.closing):
            with suppress(OSError):
                shared.orders.end()
        return [each.allocation for each in running if self._here or not each.busy]

    def _pass_on_stops(self) -> None:
        while self._allocations.to_stop:
            turn = self._allocations.to_stop.popleft()
            if shared := self._shared.get(turn.inside):
                with suppress(OSError):
                    shared.orders.stop(turn.name)

    def _review(self, shared: SharedAllocation) -> None:
        """Note which of its jobs are done, and whether it has ended or fallen silent."""
        now = self._clock()
        shared.allocation = allocation = self._allocations.by_job[shared.allocation.key]
        for turn in [turn for turn in shared.turns if turn.state is State.DONE]:
            shared.turns.remove(turn)
            shared.heard = now
            if turn.job.prepared.packing and turn.job.prepared.packing.timed:
                shared.unsettled[turn.key] = now
            self._early_ends.job_ended(turn, shared)
        for turn in shared.turns:
            turn.paused = allocation.paused
        at_work = any(turn.state is State.RUNNING for turn in shared.turns)
        if at_work or allocation.paused or allocation.began is None or not (shared.busy or shared.closing):
            shared.heard = now
        if allocation.state is not State.DONE:
            self._early_ends.watch(shared, now)
        if allocation.state is State.DONE:
            del self._shared[allocation.key]
            shared.pool.shared.remove(shared)
            self._early_ends.allocation_ended(shared)

    def _take_new_jobs(self) -> None:
        while self._allocations.to_pack:
            job = self._allocations.to_pack.popleft()
            prepared, packing = job.job.prepared, packing_of(job)
            if job.state is not State.WAITING:
                continue
            if self._here and (why := self._here.misfit(prepared.resources)):
                summary = f"it does not fit into allocation {self._here.id} (--site-here): {why}"
                advice = "Start the run in an allocation that has this, or leave the check out with -k or --site-stack."
                self._allocations.finish(job, Finding(Cause.SUBMIT_REJECTED, summary, (), advice))
            elif not self._here and not can_share(prepared, self._sharing(prepared).user_limits(prepared.resources)):
                self._allocations.unpack(job)
            else:
                pool = self._pool(HERE if self._here else packing.pool)
                pool.hold = packing.hold.name if packing.hold else pool.hold
                (deque.appendleft if packing.first else deque.append)(pool.waiting, job)

    def _hand_out(self) -> list[SharedAllocation]:
        """Give each running allocation its next jobs. Returns the idle ones that are too small or too far on."""
        running = [each for each in self._shared.values() if each.allocation.state is State.RUNNING]
        reserved: set[str] = set()
        spent = []
        for shared in sorted((each for each in running if not each.closing), key=lambda each: each.served):
            pool, nodes = shared.pool, set(shared.allocation.nodes)
            neighbours = [
                each for each in running if each is not shared and not nodes.isdisjoint(each.allocation.nodes)
            ]
            beside = [packing_of(turn).timed for each in neighbours for turn in each.busy]
            ahead = 1 + min(_AHEAD - 1, len(pool.waiting) // (2 * len(pool.shared)))
            while len(shared.busy) < ahead and (job := pool.next_job()) and nodes.isdisjoint(reserved):
                if not self._can_run(shared, job):
                    spent += [] if shared.turns else [shared]
                    break
                if beside and (packing_of(job).timed or any(beside)):
                    # It has waited longest, so its neighbours get no more until it has had its turn.
                    reserved |= nodes
                    break
                self._hand(pool.waiting.popleft(), shared)
        return spent

    def _can_run(self, shared: SharedAllocation, job: Allocation) -> bool:
        if self._here:
            return True
        sharing = self._sharing(job.job.prepared)
        return sharing.covers(shared.allocation.resources, job.resources) and shared.has_time_for(job, self._clock())

    def _hand(self, job: Allocation, shared: SharedAllocation) -> None:
        allocation, prepared = shared.allocation, job.job.prepared
        assert allocation.handle is not None
        if self._here:
            handle, narrowing = Handle(self._here.id), self._here.narrowing(job.resources)
        else:
            handle, narrowing = (
                allocation.handle,
                self._sharing(prepared).narrowing(job.resources, allocation.resources),
            )
        if self._allocations.hand_to(job, allocation, handle):
            shared.turns.append(job)
            shared.served = self._clock()
            try:
                shared.orders.run(handle.id, job.name, prepared, narrowing)
            except OSError as error:
                self._allocations.finish(job, self._run.unusable(error))

    def _is_spare(self, shared: SharedAllocation) -> bool:
        """Whether no job is left that it could be needed for."""
        pool, now = shared.pool, self._clock()
        shared.unsettled = {
            key: since
            for key, since in shared.unsettled.items()
            if key not in self._settled and now - since < _SETTLING_SECONDS
        }
        is_kept = pool.hold not in self._let_go if pool.hold else shared.unsettled
        if pool.next_job() or shared.turns or is_kept:
            return False
        # One that is still in the queue keeps its place until every job has begun.
        handed = (turn for each in pool.shared for turn in each.turns)
        return shared.allocation.started is not None or all(turn.state is not State.QUEUED for turn in handed)

    def _close(self, shared: SharedAllocation) -> None:
        shared.closing = True
        if shared.allocation.started is not None:
            with suppress(OSError):
                shared.orders.end()
                return
        self._allocations.finish(shared.allocation, _NOT_NEEDED)

    def _open_more(self) -> None:
        """Ask for allocations for the pools that have jobs and none, and in place of those that were lost."""
        pools = [pool for pool in self._pools.values() if pool.next_job() and (pool.owed or not pool.open)]
        jobs = {pool.name: [job.job.prepared for job in pool.waiting if job.state is State.WAITING] for pool in pools}
        if not pools:
            return
        if self._here:
            first, number = jobs[HERE][0], self._number()
            local, sharing = self._schedulers[LOCAL], self._sharing(first)
            self._open(job_in_callers_allocation(self._run, number, first, self._here, local, sharing))
            self._pools[HERE].planned, self._pools[HERE].owed = 1, 0
            return
        limits = {name: self._sharing(each[0]).user_limits(each[0].resources) for name, each in jobs.items()}
        others = [each for each in self._allocations.by_job.values() if self._takes_room(each)]
        budget = self._allocations.gpu_hours_left
        if budget is not None:
            budget -= sum(each.resources.gpu_hours for each in others if each.state is State.WAITING)
        sizes = size_pools(jobs, limits, self._limits.jobs - len(others), budget)
        for pool in pools:
            size = sizes[pool.name]
            budget = self._open_for(pool, jobs[pool.name], PoolSize(1, size.minutes) if pool.open else size, budget)

    def _open_for(self, pool: Pool, jobs: list[PreparedJob], size: PoolSize, budget: float | None) -> float | None:
        """Returns what is left of the budget."""
        scheduler, avoid = self._schedulers[jobs[0].scheduler], self._early_ends.bad_nodes
        for _ in range(size.allocations):
            job = shared_job(self._run, self._number(), jobs, size.minutes, scheduler, avoid)
            if budget is not None:
                if job.resources.gpu_hours > budget + 1e-9 and self._may_get_hours_back():
                    return budget
                budget -= job.resources.gpu_hours
            self._open(job)
        pool.planned, pool.owed = pool.planned or size.allocations, max(0, pool.owed - size.allocations)
        return budget

    def _may_get_hours_back(self) -> bool:
        return any(each.resources.gpu_hours and self._takes_room(each) for each in self._allocations.by_job.values())

    def _takes_room(self, allocation: Allocation) -> bool:
        return (
            allocation.state is not State.DONE and not allocation.job.prepared.packing and allocation.scheduler != LOCAL
        )

    def _open(self, job: PreparedJob) -> None:
        self._allocations.add(job)
        self._track(self._allocations.by_job[job.key])

    def _track(self, allocation: Allocation) -> SharedAllocation:
        pool = self._pool(allocation.job.prepared.serves)
        shared = SharedAllocation(allocation, pool, Orders(self._run, allocation.key), self._clock())
        self._shared[allocation.key] = shared
        pool.shared.append(shared)
        return shared

    def _number(self) -> int:
        """The lowest that no shared allocation has had, also before a resume."""
        keys = ((number, shared_key(number)) for number in itertools.count(1))
        return next(
            n
            for n, key in keys
            if key not in self._allocations.by_job and not (self._run.job(key) / "state.json").exists()
        )

    def _pool(self, name: str) -> Pool:
        return self._pools.setdefault(name, Pool(name))

    def _sharing(self, job: PreparedJob) -> Sharing:
        sharing = self._schedulers[job.scheduler].sharing
        assert sharing is not None
        return sharing
