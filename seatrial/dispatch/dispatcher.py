"""The one place where a run's jobs are submitted, watched and cancelled.

It does nothing by itself: its owner calls `step` a few times a second, from one thread.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import Ledger
from seatrial.dispatch.cleanup import clear
from seatrial.dispatch.monitor import Watch
from seatrial.dispatch.polling import Line
from seatrial.dispatch.state import Entry, Stage, load_saved
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import LimitReached, NotInstalled, Rejected, Request, Scheduler, Unreachable
from seatrial.site.model import Limits

_SUBMITTING_SECONDS = 0.5
"""Of one step, so that ends and signals are noticed during a long burst."""


class Dispatcher:
    def __init__(
        self,
        run: RunFolder,
        prefix: str,
        schedulers: Mapping[bool, Scheduler],
        limits: Limits,
        on_change: Callable[[Entry], None],
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        """`schedulers` holds, under True, the one for jobs that run on this machine."""
        self._run, self._prefix, self._limits, self._clock, self._sleep = run, prefix, limits, clock, sleep
        self._lines = {local: Line(scheduler, prefix, clock()) for local, scheduler in schedulers.items()}
        self.ledger = Ledger(run, prefix, limits, self._lines, on_change, clock)
        self._watch = Watch(run, self.ledger, limits, clock)
        self._holds: dict[Request, tuple[float, float, int]] = {}
        """For each queue at its submit limit: when it last refused, the pause, and how many jobs had ended then."""

    def reattach(self) -> None:
        """Pick up the jobs of a run that was killed. Those that it had not submitted are asked for again."""
        for saved in filter(None, map(load_saved, sorted(self._run.jobs.glob("*")))):
            self.ledger.restore(saved)

    def request(self, ticket: PreparedJob) -> None:
        self.ledger.add(ticket)

    def step(self, stopping: Callable[[], bool] = lambda: False) -> bool:
        """True if there is more to do at once."""
        self._watch.read_events()
        more = False
        for local, line in self._lines.items():
            self._watch.follow(line)
            more |= self._submit_some(local, line, stopping)
            line.cancel_doomed(self._clock())
        return more

    def close(self, finding: Finding) -> str:
        """End every unfinished job with this finding. Returns why jobs may be left, or nothing."""
        self._watch.read_events()
        for entry in list(self.ledger.live.values()):
            self._watch.settle(entry)
        unsure = any(entry.stage is Stage.UNSURE for entry in self.ledger.live.values())
        for entry in [entry for entry in self.ledger.entries.values() if entry.stage is not Stage.DONE]:
            self.ledger.finish(entry, finding)
        finished = {entry.attempt.name for entry in self.ledger.entries.values() if entry.attempt.status is not None}
        troubles = []
        for line in self._lines.values():
            if not line.clusters:
                continue
            line.cancel_doomed(float("inf"))
            # A job whose submission got no answer can appear late. One that has just posted its exit needs a moment.
            self._sleep(2.0 if unsure else 0.1)
            seconds = 0 if line.is_lost(self._clock(), self._limits.scheduler_outage) else 45
            arguments = (line.scheduler, self._prefix, line.clusters)
            troubles.append(clear(*arguments, seconds=seconds, finished=finished, clock=self._clock, sleep=self._sleep))
        return "; ".join(cleared.trouble for cleared in troubles if cleared.trouble)

    def _submit_some(self, local: bool, line: Line, stopping: Callable[[], bool]) -> bool:
        began = self._clock()
        room = min(self._limits.jobs, line.scheduler.capacity or self._limits.jobs)
        room -= sum(entry.ticket.shape.local == local for entry in self.ledger.live.values())
        for (queue_is_local, queue), waiting in list(self.ledger.waiting.items()):
            if queue_is_local != local:
                continue
            self._expire(waiting, line)
            while waiting and room > 0 and not line.silent and not self._held(queue) and not stopping():
                if self._clock() - began > _SUBMITTING_SECONDS:
                    return True
                entry = waiting.popleft()
                if entry.stage is Stage.WAITING:
                    self._submit(entry, line, queue)
                    room -= entry.ticket.key in self.ledger.live
        return False

    def _expire(self, waiting: deque[Entry], line: Line) -> None:
        """Waiting for a turn behind our own running jobs is not waiting for the cluster."""
        now = self._clock()
        while waiting:
            entry = waiting[0]
            if line.is_lost(now, self._limits.scheduler_outage):
                self.ledger.give_up_on_scheduler(entry)
            elif now - max(entry.since, line.active) > entry.ticket.queue_wait and (entry.reason or self.ledger.live):
                reason = entry.reason or "the run's earlier jobs are still in the queue (limits.jobs)"
                summary = f"not submitted within limits.queue_wait ({entry.ticket.queue_wait:g} s): {_one_line(reason)}"
                self.ledger.finish(entry, Finding(Cause.NEVER_STARTED, summary))
                if len(waiting) > 1:
                    waiting[1].reason = waiting[1].reason or reason
            else:
                return
            waiting.popleft()

    def _held(self, queue: Request) -> bool:
        if queue not in self._holds:
            return False
        refused, pause, ended = self._holds[queue]
        if self.ledger.ended > ended:
            # Slurm still counts a job for a moment after it has posted its exit.
            self._holds[queue] = refused, pause, ended = self._clock(), 0.5, self.ledger.ended
        return self._clock() < refused + pause

    def _submit(self, entry: Entry, line: Line, queue: Request) -> None:
        ticket = entry.ticket
        if not self.ledger.open_attempt(entry):
            return
        try:
            handle = line.scheduler.submit(entry.attempt.name, self._run.job(ticket.key) / "job.sh", ticket.request)
        except NotInstalled as error:
            line.clusters.clear()
            self.ledger.finish(entry, Finding(Cause.SCHEDULER_UNAVAILABLE, str(error)))
        except Unreachable as error:
            entry.since = self._clock()
            line.failed(entry.since, error)
            line.ask_by(entry.since + 1)
        except Rejected as error:
            line.answered()
            words = tuple(str(error).splitlines()[-20:])
            self.ledger.finish(entry, Finding(Cause.SUBMIT_REJECTED, _one_line(str(error)), words))
        except LimitReached as error:
            line.answered()
            pause = self._holds[queue][1] if queue in self._holds else 1.0
            self._holds[queue] = (self._clock(), min(pause * 2, 60.0), self.ledger.ended)
            self.ledger.take_back(entry, _one_line(str(error)))
        else:
            line.answered()
            line.expect_news(self._clock())
            self._holds.pop(queue, None)
            entry.saved.ticket = replace(ticket, files={})
            self.ledger.queued(entry, handle)


def _one_line(words: str) -> str:
    """The scheduler's error lines, without a site's banner."""
    lines = [line.strip() for line in words.splitlines() if line.strip()]
    return "; ".join([line for line in lines if "error" in line.lower()][-4:] or lines[:4])[:600]
