"""A run's allocations, and every change that is made to one. What a resumed run needs is saved at once."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seatrial.causes import Cause, Finding
from seatrial.dispatch.polling import Poller
from seatrial.dispatch.saved import make_known, save
from seatrial.dispatch.state import TRANSITIONS, Allocation, State, TrackedJob
from seatrial.jobs.job_logs import Progress
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Ending, Handle
from seatrial.site.model import Limits

_WORTH_ANOTHER_TRY = (Cause.INTERRUPTED, Cause.SCHEDULER_UNAVAILABLE, Cause.WORKDIR_UNUSABLE)
"""A resumed run submits again the jobs that ended so."""


class Allocations:
    def __init__(
        self,
        run: RunFolder,
        prefix: str,
        limits: Limits,
        pollers: Mapping[str, Poller],
        on_change: Callable[[Allocation], None],
        clock: Callable[[], float],
    ) -> None:
        self._run, self._prefix, self._limits, self._pollers = run, prefix, limits, pollers
        self._on_change, self._clock = on_change, clock
        self.by_job: dict[str, Allocation] = {}
        """The latest of each job, by the job's key."""
        self.live: dict[str, Allocation] = {}
        """Those that are, or may be, with a scheduler, by their own name."""
        self.waiting: dict[tuple[str, Hashable], deque[Allocation]] = {}
        """For each scheduler and queue, since each queue has its own submit limit."""
        self.to_pack: deque[Allocation] = deque()
        """Waiting ones whose jobs may share an allocation, until the packer has taken them."""
        self.to_stop: deque[Allocation] = deque()
        """Turns in shared allocations that we have ended, until the packer has passed that on."""
        self.ran_at: dict[tuple[str, Hashable], float] = {}
        """For each queue, when a job of ours last ran in it."""
        self.ended = 0
        self._numbers: dict[str, int] = {}
        self._gpu_hours = 0.0

    def poller(self, allocation: Allocation) -> Poller:
        return self._pollers[allocation.scheduler]

    @property
    def gpu_hours_left(self) -> float | None:
        return None if self._limits.gpu_hours is None else self._limits.gpu_hours - self._gpu_hours

    def folder_of(self, name: str) -> Path:
        """The folder of the job in the allocation of this name."""
        return self._run.job(name.removeprefix(self._prefix).partition("-")[2])

    def add(self, job: PreparedJob) -> None:
        """Give a job an allocation of its own, unless it has one."""
        if job.key not in self.by_job:
            self._enqueue(Allocation(TrackedJob(job), self._clock(), number=self._numbers.get(job.key, 1)))

    def restore(self, allocation: Allocation) -> None:
        """Take over an allocation of a run that was killed."""
        finding, poller = allocation.job.finding, self.poller(allocation)
        poller.clusters.add(allocation.handle.cluster if allocation.handle else allocation.resources.cluster)
        make_known(allocation, self._run, poller.scheduler)
        if finding and finding.cause in _WORTH_ANOTHER_TRY:
            self._numbers[allocation.key] = allocation.number + 1
            # If it is still in the queue, a query finds it by its name, and has it cancelled.
            poller.ask_by(allocation.since)
            return
        if allocation.last_word and allocation.ending is None:
            allocation.ending = poller.scheduler.ending_of(allocation.last_word)
        if allocation.state is State.WAITING:
            self._enqueue(allocation)
            return
        self.by_job[allocation.key] = allocation
        self._gpu_hours += 0 if allocation.inside else allocation.resources.gpu_hours
        if allocation.state is not State.DONE:
            self.live[allocation.name] = allocation
            poller.expect_news(allocation.since)
            poller.ask_by(allocation.since)
        self._on_change(allocation)

    def submitting(self, allocation: Allocation) -> bool:
        """Save the allocation's name, so that it can be found wherever a kill falls. False if it must not go in."""
        budget, cost = self._limits.gpu_hours, allocation.resources.gpu_hours
        if budget is not None and self._gpu_hours + cost > budget + 1e-9:
            summary = f"it could take the run past limits.gpu_hours ({budget:g})"
            self.finish(allocation, Finding(Cause.SUBMIT_REJECTED, summary))
            return False
        if not self._set_out(allocation, State.SUBMITTING):
            return False
        self._gpu_hours += cost
        self.poller(allocation).clusters.add(allocation.resources.cluster)
        return True

    def hand_to(self, allocation: Allocation, shared: Allocation, handle: Handle) -> bool:
        """Give a waiting job a turn in a shared allocation. False if its files cannot be written."""
        allocation.inside, allocation.handle, allocation.waited = shared.key, handle, shared.waited
        return self._set_out(allocation, State.QUEUED)

    def hand_back(self, allocation: Allocation) -> None:
        """A job's shared allocation is over, and the job has not begun. The packer finds it another."""
        self._leave(allocation, used=0.0)
        allocation.inside, allocation.handle, allocation.waited = "", None, None
        allocation.number += 1
        self._move(allocation, State.WAITING)
        self._on_change(allocation)

    def unpack(self, allocation: Allocation) -> None:
        """Have a waiting job submitted by itself."""
        allocation.job.prepared = replace(allocation.job.prepared, packing=None)
        self._enqueue(allocation)

    def _set_out(self, allocation: Allocation, state: State) -> bool:
        """Name it, and write its job's files and its state."""
        allocation.name = f"{self._prefix}{allocation.number}-{allocation.key}"
        allocation.submitted = self._clock()
        kept = [each.job_id for each in allocation.job.earlier]
        try:
            self._run.write_job(allocation.key, allocation.job.prepared.files)
            self._run.set_logs_aside(allocation.key, allocation.number, kept)
            save(replace(allocation, state=state), self._run)
        except OSError as error:
            self.finish(allocation, self._run.unusable(error))
            return False
        allocation.job.prepared = replace(allocation.job.prepared, files={})
        self.live[allocation.name] = allocation
        self._move(allocation, state, is_saved=True)
        return True

    def take_back(self, allocation: Allocation, reason: str, *, at_own_limit: bool = False) -> None:
        """Nothing came of the submission. The allocation keeps its turn."""
        self._leave(allocation, used=0.0)
        self._move(allocation, State.WAITING)
        self._queue(allocation).appendleft(allocation)
        self.waits(allocation, reason, at_own_limit=at_own_limit)

    def queued(self, allocation: Allocation, handle: Handle) -> None:
        allocation.handle = Handle(handle.id, handle.cluster or allocation.resources.cluster)
        self.poller(allocation).clusters.add(allocation.handle.cluster)
        make_known(allocation, self._run, self.poller(allocation).scheduler)
        self._move(allocation, State.QUEUED)

    def waits(
        self, allocation: Allocation, reason: str, *, at_own_limit: bool = False, for_nodes: bool = False
    ) -> None:
        """Note why it is not running."""
        allocation.at_own_limit, allocation.for_nodes = at_own_limit, for_nodes
        if reason != allocation.reason:
            allocation.reason = reason
            self._on_change(allocation)

    def listed(self, allocation: Allocation, nodes: tuple[str, ...], *, paused: bool) -> None:
        """A query has shown it, so it is not lost."""
        allocation.nodes, allocation.paused = allocation.nodes or nodes, paused
        allocation.id_in_doubt = False
        if allocation.ending is Ending.LOST:
            allocation.ending = None

    def missing(self, allocation: Allocation) -> None:
        """A query did not show it."""
        allocation.id_in_doubt = allocation.handle is not None

    def running(self, allocation: Allocation, nodes: tuple[str, ...] = ()) -> None:
        now, job = self._clock(), allocation.job
        job.progress = job.progress or Progress(self._run, job.prepared, allocation.id, now)
        job.progress.advanced = now
        self.is_at_work(allocation)
        allocation.nodes = nodes or allocation.nodes
        if allocation.started is None and not allocation.inside and not allocation.id_in_doubt:
            allocation.waited = now - allocation.submitted
        allocation.started = now if allocation.started is None else allocation.started
        allocation.ending, allocation.last_word = None, ""
        self._move(allocation, State.RUNNING)

    def script_began(self, allocation: Allocation) -> None:
        allocation.began = self._clock() if allocation.began is None else allocation.began

    def is_at_work(self, allocation: Allocation) -> None:
        self.ran_at[allocation.queue] = self.poller(allocation).active = self._clock()

    def job_exited(self, allocation: Allocation, status: int | None, seconds: float, nodes: tuple[str, ...]) -> None:
        allocation.job.status, allocation.job.seconds = status, seconds
        self.is_at_work(allocation)
        self.ending(allocation, nodes)

    def ending(self, allocation: Allocation, nodes: tuple[str, ...] = ()) -> None:
        allocation.nodes = nodes or allocation.nodes
        self._move(allocation, State.ENDING)

    def ended_as(self, allocation: Allocation, ending: Ending, word: str, detail: str, failed_node: str = "") -> None:
        """Note what the scheduler says of its end."""
        allocation.ending, allocation.last_word = ending, word
        allocation.detail, allocation.failed_node = detail, failed_node
        self.ending(allocation)

    def finish(self, allocation: Allocation, finding: Finding | None = None) -> None:
        """Close the allocation. With a finding it is we who end it, so it is cancelled."""
        self._conclude(allocation, finding)
        self._move(allocation, State.DONE)

    def can_never_start(self, allocation: Allocation, obstacle: str) -> None:
        allocation.hopeless = True
        self.finish(allocation, Finding(Cause.NEVER_STARTED, f"the job could never start: {obstacle}"))

    def give_up_on_scheduler(self, allocation: Allocation) -> None:
        words = self.poller(allocation).trouble.splitlines() or [""]
        self.finish(allocation, Finding(Cause.SCHEDULER_UNAVAILABLE, f"no answer from the scheduler: {words[-1]}"))

    def retry(self, allocation: Allocation, what: str, cause: Cause = Cause.PREEMPTED, advice: str = "") -> None:
        """The cluster took the nodes away: give the job a new allocation, a bounded number of times."""
        tries = len(allocation.attempts)
        if tries > self._limits.retries or allocation.is_shared:
            summary = f"{what}, in each of {tries} attempts" if tries > 1 else what
            self.finish(allocation, Finding(cause, summary, (), advice))
            return
        self.again(allocation, what)

    def again(self, allocation: Allocation, what: str, *, alone: bool = False) -> None:
        """Give the job a new allocation, because this one was taken from it."""
        self._conclude(allocation, Finding(Cause.PREEMPTED, what))
        prepared = allocation.job.prepared
        packing = None if alone or prepared.packing is None else replace(prepared.packing, first=True)
        job = TrackedJob(replace(prepared, packing=packing), allocation.attempts)
        self._follow(allocation, job, f"job {allocation.id} was {what}")

    def submit_again(self, allocation: Allocation) -> None:
        """The scheduler dropped it before it began. That is no attempt at its job."""
        self._conclude(allocation, None)
        job = TrackedJob(allocation.job.prepared, allocation.job.earlier)
        self._follow(allocation, job, f"job {allocation.id} met its deadline behind the run's other jobs")

    def _follow(self, allocation: Allocation, job: TrackedJob, reason: str) -> None:
        fresh = Allocation(job, self._clock(), number=allocation.number + 1)
        self._enqueue(fresh)
        self._save(fresh)
        self._move(allocation, State.DONE)
        self.waits(fresh, reason)

    def _conclude(self, allocation: Allocation, finding: Finding | None) -> None:
        job = allocation.job
        job.finding = finding
        if job.status is None and allocation.started is not None:
            job.seconds = self._clock() - allocation.started
        if allocation.inside:
            if finding:
                self.to_stop.append(allocation)
        elif allocation.handle:
            self.ended += 1
            if finding and not allocation.id_in_doubt:
                self.poller(allocation).to_cancel.add(allocation.handle)
        self._leave(allocation, used=min(1.0, job.seconds / 60 / allocation.resources.minutes))

    def _leave(self, allocation: Allocation, used: float) -> None:
        """Take it off the live ones, and give back the share of its GPU-hours that it did not use."""
        if self.live.pop(allocation.name, None) and not allocation.inside:
            self._gpu_hours -= allocation.resources.gpu_hours * (1 - used)

    def _enqueue(self, allocation: Allocation) -> None:
        self.by_job[allocation.key] = allocation
        (self.to_pack if allocation.job.prepared.packing else self._queue(allocation)).append(allocation)

    def _queue(self, allocation: Allocation) -> deque[Allocation]:
        return self.waiting.setdefault(allocation.queue, deque())

    def _move(self, allocation: Allocation, state: State, *, is_saved: bool = False) -> None:
        """The one place where a state changes."""
        if state is allocation.state:
            return
        assert (allocation.state, state) in TRANSITIONS, (
            f"{allocation.key} cannot go from {allocation.state} to {state}"
        )
        allocation.state = state
        # Tries against a submit limit are no news, and do not restart the wait for a turn.
        if state not in (State.WAITING, State.SUBMITTING):
            allocation.since, allocation.reason, allocation.at_own_limit = self._clock(), "", False
        if self.by_job[allocation.key] is not allocation:
            return
        # A start or an exit is on disk already, in the job's own record.
        if state in (State.WAITING, State.QUEUED, State.DONE) and not is_saved:
            self._save(allocation)
        if state not in (State.WAITING, State.SUBMITTING):
            self._on_change(allocation)

    def _save(self, allocation: Allocation) -> None:
        """Save it if possible. What is on its way is seen through, even if the disk has filled up since."""
        with suppress(OSError):
            save(allocation, self._run)
