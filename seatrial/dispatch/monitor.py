"""Following allocations to their end: by their jobs' files where possible, and by asking the scheduler where not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import Allocations
from seatrial.dispatch.last_words import LastWords, no_log
from seatrial.dispatch.polling import Poller
from seatrial.dispatch.state import Allocation, State
from seatrial.hosts import expand_hosts, fold_hosts
from seatrial.jobs.events import Event, Events
from seatrial.jobs.job_logs import Progress, logs_complete
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.slow_starts import given_up
from seatrial.schedulers.log_lines import ending_in_log
from seatrial.schedulers.protocol import Ending, Handle, Phase, QueueEntry
from seatrial.site.model import Limits

_CONFIRM = 5.0
"""Seconds between the two queries that it takes to believe that an allocation is missing or can never start."""
_LOOK = 2.0
"""Seconds between looks at a running job's logs, at the least."""
_UNANSWERED_SUBMISSIONS = 3


class Monitor:
    """Turns what files and queries show into changes of state. Its own notes are by allocation name."""

    def __init__(self, run: RunFolder, allocations: Allocations, limits: Limits, clock: Callable[[], float]) -> None:
        self._run, self._allocations, self._limits, self._clock = run, allocations, limits, clock
        self._last_words = LastWords(run, allocations, clock)
        self._events = Events(run.events)
        self._missing_since: dict[str, float] = {}
        self._obstacles: dict[str, str | None] = {}
        self._unanswered: Counter[str] = Counter()

    def read_events(self) -> None:
        """Apply the start and exit records that have appeared."""
        for event in self._events.new():
            if allocation := self._allocations.live.get(event.name):
                self._apply(allocation, event)
        self._events.put_away(self._allocations.live, self._allocations.folder_of)

    def follow(self, poller: Poller) -> None:
        """Ask one scheduler if that is due, and end those of its allocations that are over or overdue."""
        if not self._live_on(poller) and not poller.silent:
            return
        now = self._clock()
        if poller.is_due(now):
            self._poll(poller, now)
        for allocation in self._live_on(poller):
            if allocation.state is State.ENDING:
                self.settle(allocation)
            elif allocation.state is State.RUNNING:
                self._watch_running(allocation, poller)
            elif not allocation.inside:
                self._watch_queued(allocation, poller)

    def settle(self, allocation: Allocation) -> None:
        """Finish an allocation that is ending, once its files and the scheduler's word are in or overdue."""
        job, poller = allocation.job, self._allocations.poller(allocation)
        waited, grace = self._clock() - allocation.since, self._limits.results_grace
        if allocation.inside and allocation.ending is None:
            # The shared allocation's script gives the last word, or else the packer does.
            return
        if job.status == 0:
            if waited > grace or logs_complete(self._run, job.prepared, allocation.id, job.status):
                self._allocations.finish(allocation)
            return
        if allocation.ending is None and waited < max(grace, 40):
            # A scheduler shows no ending until what it has signalled is dead, which usually takes up to 30 s.
            poller.ask_by(max(allocation.since + 0.3, poller.asked + waited / 3))
            return
        if job.status is None:
            # A job that was killed is not expected to post its exit.
            killed = allocation.ending is not None and allocation.ending.was_killed
            wait = 1.0 if killed or poller.scheduler.on_this_machine else grace
        else:
            wait = 0.0 if logs_complete(self._run, job.prepared, allocation.id, job.status) else min(grace, 3.0)
        if waited >= wait:
            self._last_words.conclude(allocation)

    def _live_on(self, poller: Poller) -> list[Allocation]:
        return [each for each in self._allocations.live.values() if self._allocations.poller(each) is poller]

    def _apply(self, allocation: Allocation, event: Event) -> None:
        if allocation.state is State.SUBMITTING:
            self._allocations.queued(allocation, Handle(event.job_id))
        if event.job_id != allocation.id:
            return
        if event.kind in ("start", "exit"):
            self._allocations.script_began(allocation)
        if event.kind == "exit":
            self._allocations.job_exited(allocation, event.status, event.seconds, event.nodes)
        elif event.ending is not None:
            self._allocations.ended_as(allocation, event.ending, "", "")
        elif event.kind == "requeued":
            self._requeued(allocation)
        elif allocation.state is State.ENDING:
            self._allocations.ending(allocation, event.nodes)
        else:
            self._allocations.running(allocation, event.nodes)

    def _poll(self, poller: Poller, now: float) -> None:
        entries = poller.poll(now)
        if entries is None:
            return
        # The answer may be newer than our last look at the files.
        self.read_events()
        live = {allocation.name: allocation for allocation in self._live_on(poller) if not allocation.inside}
        unseen = dict(live)
        for entry in entries:
            allocation = live.get(entry.name)
            if allocation and allocation.state is State.SUBMITTING:
                self._allocations.queued(allocation, entry.handle)
            if allocation and allocation.id == entry.handle.id:
                if unseen.pop(entry.name, None):
                    self._listed(allocation, entry, poller)
            elif entry.phase is Phase.PENDING or (entry.phase.holds_nodes and not self._has_exited(entry)):
                # A twin from a submission that got no answer, or one that we have ended.
                poller.to_cancel.add(entry.handle)
        for allocation in unseen.values():
            self._missing(allocation, poller, now)

    def _has_exited(self, entry: QueueEntry) -> bool:
        latest = self._allocations.by_job.get(self._allocations.folder_of(entry.name).name)
        attempts = latest.attempts if latest else ()
        return any(attempt.job_id == entry.handle.id and attempt.status is not None for attempt in attempts)

    def _listed(self, allocation: Allocation, entry: QueueEntry, poller: Poller) -> None:
        self._missing_since.pop(allocation.name, None)
        if entry.in_prolog and allocation.began is None:
            # limits.start bounds this, as it does a prolog that the scheduler does not show.
            entry = replace(entry, phase=Phase.RUNNING)
        nodes: tuple[str, ...] = ()
        if entry.nodes and not allocation.nodes and entry.phase is not Phase.PENDING:
            with suppress(ValueError):
                nodes = expand_hosts(entry.nodes)
        self._allocations.listed(allocation, nodes, paused=entry.phase is Phase.PAUSED)
        if entry.phase is Phase.ENDED:
            detail = f"reason {entry.reason}" if entry.reason else allocation.reason
            self._allocations.ended_as(allocation, poller.scheduler.ending_of(entry.state), entry.state, detail)
        elif entry.phase is Phase.ENDING:
            self._allocations.ending(allocation)
        elif entry.phase is Phase.PENDING:
            self._pending(allocation, entry, poller)
        elif allocation.job.status is None:
            if entry.phase is Phase.RUNNING and allocation.state is not State.RUNNING:
                self._allocations.running(allocation)
            self._allocations.waits(allocation, entry.state if allocation.paused else "")

    def _pending(self, allocation: Allocation, entry: QueueEntry, poller: Poller) -> None:
        if allocation.started is not None or allocation.job.status is not None:
            # One that started while the query was under way is rightly shown as pending.
            if allocation.since < poller.asked:
                self._requeued(allocation)
            return
        self._allocations.queued(allocation, entry.handle)
        self._allocations.waits(allocation, entry.reason, at_own_limit=entry.at_own_limit, for_nodes=entry.for_nodes)
        obstacle = poller.scheduler.obstacle(entry, allocation.resources)
        if obstacle and obstacle == self._obstacles.get(allocation.name):
            self._allocations.can_never_start(allocation, obstacle)
        elif obstacle:
            poller.ask_by(self._clock() + _CONFIRM)
        self._obstacles[allocation.name] = obstacle

    def _missing(self, allocation: Allocation, poller: Poller, now: float) -> None:
        self._allocations.missing(allocation)
        since = self._missing_since.setdefault(allocation.name, now)
        if now - since < _CONFIRM:
            poller.ask_by(since + _CONFIRM)
        elif allocation.state is not State.SUBMITTING:
            if allocation.ending is None:
                self._allocations.ended_as(allocation, Ending.LOST, "", allocation.detail)
        elif self._unanswered[allocation.name] < _UNANSWERED_SUBMISSIONS:
            self._unanswered[allocation.name] += 1
            del self._missing_since[allocation.name]
            self._allocations.take_back(allocation, "the submission got no answer")
        else:
            self._allocations.give_up_on_scheduler(allocation)

    def _requeued(self, allocation: Allocation) -> None:
        if allocation.job.status == 0:
            return
        if ending_in_log(self._run.log(allocation.key, allocation.id)) is Ending.NODE_FAILURE:
            # Another try on other nodes would hide the failure.
            if allocation.handle and not allocation.id_in_doubt:
                self._allocations.poller(allocation).to_cancel.add(allocation.handle)
            self._allocations.ended_as(allocation, Ending.NODE_FAILURE, "", allocation.detail)
        else:
            self._allocations.retry(allocation, "requeued")

    def _watch_queued(self, allocation: Allocation, poller: Poller) -> None:
        now, queue_wait = self._clock(), allocation.job.prepared.queue_wait
        if allocation.at_own_limit or allocation.for_nodes:
            ours = poller.active if allocation.at_own_limit else self._allocations.ran_at.get(allocation.queue, 0.0)
            allocation.behind_own = max(allocation.behind_own, ours)
        overdue = max(allocation.submitted, allocation.behind_own) + queue_wait
        if poller.is_lost(now, self._limits.scheduler_outage):
            self._allocations.give_up_on_scheduler(allocation)
        elif now > overdue and poller.asked < overdue:
            poller.ask_by(now)
        elif now > overdue and poller.silent:
            self._allocations.give_up_on_scheduler(allocation)
        elif now > overdue:
            summary = (
                f"still waiting after limits.queue_wait ({queue_wait:g} s): {allocation.reason or 'no reason given'}"
            )
            self._allocations.finish(allocation, Finding(Cause.NEVER_STARTED, summary))

    def _watch_running(self, allocation: Allocation, poller: Poller) -> None:
        now, job, progress = self._clock(), allocation.job.prepared, allocation.job.progress
        assert progress is not None and allocation.started is not None and allocation.handle is not None
        self._allocations.is_at_work(allocation)
        pause = min(job.stall / 4, max(_LOOK, len(self._allocations.live) / 5))
        is_overdue = now - progress.advanced > self._patience(allocation, progress)
        if now - progress.looked >= pause or is_overdue:
            progress.look(now, paused=allocation.paused, past_caches=is_overdue and not allocation.is_shared)
        if progress.stage:
            # Its start record may not have been written.
            self._allocations.script_began(allocation)
        stalled_at = progress.advanced + self._patience(allocation, progress)
        longest = allocation.resources.minutes * 60 + job.queue_wait + self._limits.scheduler_outage
        if now - allocation.started > longest:
            cause = Cause.PREEMPTED if allocation.paused else Cause.TIME_LIMIT
            finding = Finding(cause, f"still {allocation.reason or 'running'} long after its time limit")
        elif now <= stalled_at or (allocation.is_shared and allocation.began is not None):
            return
        elif poller.asked < stalled_at:
            poller.ask_by(now)
            return
        elif dead := poller.scheduler.dead_nodes(allocation.nodes, allocation.handle.cluster):
            finding = Finding(Cause.NODE_FAILURE, f"{fold_hosts(dead)} stopped responding")
        elif allocation.began is None:
            finding = given_up(self._run.log(allocation.key, allocation.id), self._limits.start)
        elif not progress.has_log:
            finding = no_log(self._run, allocation)
        elif progress.is_importing:
            seconds = self._patience(allocation, progress)
            finding = Finding(Cause.STALLED, f"no rank got into its image in {seconds:g} s (limits.start)")
        else:
            finding = Finding(Cause.STALLED, f"no progress for {job.stall:g} s (limits.stall)")
        self._allocations.finish(allocation, finding)

    def _patience(self, allocation: Allocation, progress: Progress) -> float:
        """For how many seconds a running job may show no progress."""
        job, limits = allocation.job.prepared, self._limits
        if allocation.began is None or allocation.started is None:
            return limits.start
        if progress.is_importing:
            return max(job.stall, limits.start)
        # The prolog of a job's other nodes may run only when its ranks get there, and takes as long as the first's.
        prolog = allocation.began - allocation.started if job.shape.nodes > 1 and progress.lacks_ranks else 0.0
        return job.stall + max(0.0, prolog) + (0 if progress.has_log else limits.results_grace)
