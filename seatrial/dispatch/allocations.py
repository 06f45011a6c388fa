"""A run's jobs, and every change of stage that one can make. Each change is written to the job's folder."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from seatrial.causes import Cause, Finding
from seatrial.dispatch.polling import Line
from seatrial.dispatch.state import Entry, Saved, Stage
from seatrial.jobs.evidence import Progress
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import Attempt
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Handle, Request
from seatrial.site.model import Limits


def unusable_workdir(run: RunFolder, error: OSError) -> Finding:
    return Finding(Cause.WORKDIR_UNUSABLE, f"cannot write to {run.path}: {error.strerror or error}")


class Ledger:
    def __init__(
        self,
        run: RunFolder,
        prefix: str,
        limits: Limits,
        lines: Mapping[bool, Line],
        on_change: Callable[[Entry], None],
        clock: Callable[[], float],
    ) -> None:
        self._run, self._prefix, self._limits, self._lines = run, prefix, limits, lines
        self._on_change, self._clock = on_change, clock
        self.entries: dict[str, Entry] = {}
        self.live: dict[str, Entry] = {}
        """Those that are, or may be, with a scheduler."""
        self.waiting: dict[tuple[bool, Request], deque[Entry]] = {}
        """For each queue, since each has its own submit limit."""
        self.ended = 0
        self._numbers: dict[str, int] = {}
        self._gpu_hours = 0.0

    def line(self, entry: Entry) -> Line:
        return self._lines[entry.ticket.shape.local]

    def add(self, ticket: PreparedJob) -> None:
        known = self.entries.get(ticket.key)
        if known is not None:
            return
        entry = self.entries[ticket.key] = Entry(Saved(ticket, number=self._numbers.get(ticket.key, 1)), self._clock())
        self._enqueue(entry)

    def restore(self, saved: Saved) -> None:
        key, now = saved.ticket.key, self._clock()
        finding = saved.attempt.finding
        if finding and finding.cause in (Cause.INTERRUPTED, Cause.SCHEDULER_UNAVAILABLE, Cause.WORKDIR_UNUSABLE):
            self._numbers[key] = saved.number + 1
            return
        entry = self.entries[key] = Entry(saved, now, submitted=now, advanced=now)
        line = self.line(entry)
        line.clusters.add(saved.cluster or saved.ticket.request.cluster)
        if saved.stage is Stage.WAITING:
            self._enqueue(entry)
            return
        self._gpu_hours += saved.ticket.gpu_hours
        if saved.stage is not Stage.DONE:
            self.live[key] = entry
            line.expect_news(now)
            line.ask_by(now)
            if saved.stage is Stage.RUNNING:
                self.running(entry)
        self._on_change(entry)

    def open_attempt(self, entry: Entry) -> bool:
        """Write down the job's name before it is submitted, so that it can be found whenever we are killed."""
        ticket = entry.ticket
        budget = self._limits.gpu_hours
        if budget is not None and self._gpu_hours + ticket.gpu_hours > budget + 1e-9:
            self.finish(
                entry, Finding(Cause.SUBMIT_REJECTED, f"it could take the run past limits.gpu_hours ({budget:g})")
            )
            return False
        entry.saved.attempt = Attempt(f"{self._prefix}{entry.saved.number}-{ticket.key}")
        entry.saved.stage = Stage.UNSURE
        try:
            self._run.write_job(ticket.key, ticket.files)
            entry.save(self._run.job(ticket.key))
        except OSError as error:
            self.finish(entry, unusable_workdir(self._run, error))
            return False
        self._gpu_hours += ticket.gpu_hours
        self.live[ticket.key] = entry
        self.line(entry).clusters.add(ticket.request.cluster)
        entry.missing_since, entry.submitted = None, self._clock()
        return True

    def take_back(self, entry: Entry, reason: str) -> None:
        """No job came of the submission. It keeps its turn."""
        self._leave(entry, used=0.0)
        entry.saved.stage = Stage.WAITING
        self._save(entry)
        self._queue(entry).appendleft(entry)
        self.tell(entry, reason)

    def queued(self, entry: Entry, handle: Handle) -> None:
        entry.saved.cluster = handle.cluster or entry.ticket.request.cluster
        self.line(entry).clusters.add(entry.saved.cluster)
        entry.missing_since = None
        self._move(entry, Stage.QUEUED, job_id=handle.id)

    def running(self, entry: Entry, **news: Any) -> None:
        now = self._clock()
        entry.progress = entry.progress or Progress(self._run, entry.ticket, entry.attempt.job_id)
        entry.started = now if entry.started is None else entry.started
        entry.advanced = self.line(entry).active = now
        self._move(entry, Stage.RUNNING, **news)

    def settling(self, entry: Entry, **news: Any) -> None:
        if entry.started is not None or "status" in news:
            self.line(entry).active = self._clock()
        self._move(entry, Stage.SETTLING, **news)

    def tell(self, entry: Entry, reason: str) -> None:
        if reason != entry.reason:
            entry.reason = reason
            self._on_change(entry)

    def finish(self, entry: Entry, finding: Finding | None = None) -> None:
        """With a finding it is we who end the job, so it is cancelled."""
        self._conclude(entry, finding)
        self._move(entry, Stage.DONE)

    def give_up_on_scheduler(self, entry: Entry) -> None:
        words = self.line(entry).trouble.splitlines() or [""]
        self.finish(entry, Finding(Cause.SCHEDULER_UNAVAILABLE, f"no answer from the scheduler: {words[-1]}"))

    def retry(self, entry: Entry, what: str) -> None:
        """The cluster took the job's nodes away: try again as a new job, a bounded number of times."""
        tries = len(entry.attempts)
        if tries > self._limits.retries:
            self.finish(entry, Finding(Cause.PREEMPTED, f"{what}, in each of {tries} attempts" if tries > 1 else what))
            return
        self._conclude(entry, Finding(Cause.PREEMPTED, what))
        fresh = Entry(Saved(entry.ticket, earlier=entry.attempts, number=entry.saved.number + 1), self._clock())
        self.entries[entry.ticket.key] = fresh
        self._save(fresh)
        self._enqueue(fresh)
        self.tell(fresh, f"job {entry.attempt.job_id} was {what}")

    def _conclude(self, entry: Entry, finding: Finding | None) -> None:
        seconds = entry.attempt.seconds
        if entry.attempt.status is None and entry.started is not None:
            seconds = self._clock() - entry.started
        entry.saved.attempt = replace(entry.attempt, finding=finding, seconds=seconds)
        if finding and entry.handle:
            self.line(entry).doomed.add(entry.handle)
        self.ended += entry.handle is not None
        self._leave(entry, used=min(1.0, seconds / 60 / entry.ticket.shape.minutes))

    def _leave(self, entry: Entry, used: float) -> None:
        if self.live.pop(entry.ticket.key, None):
            self._gpu_hours -= entry.ticket.gpu_hours * (1 - used)

    def _enqueue(self, entry: Entry) -> None:
        self._queue(entry).append(entry)

    def _queue(self, entry: Entry) -> deque[Entry]:
        queue = replace(entry.ticket.request, nodes=0, minutes=0)
        return self.waiting.setdefault((entry.ticket.shape.local, queue), deque())

    def _move(self, entry: Entry, stage: Stage, **news: Any) -> None:
        changed = stage is not entry.stage
        if news:
            entry.saved.attempt = replace(entry.attempt, **news)
        if changed:
            entry.saved.stage, entry.since, entry.reason = stage, self._clock(), ""
        # A start or an exit is on disk already, in the job's own record.
        if stage in (Stage.QUEUED, Stage.DONE):
            self._save(entry)
        if changed:
            self._on_change(entry)

    def _save(self, entry: Entry) -> None:
        """A job that is on its way is seen through, even if the disk has filled up since."""
        with suppress(OSError):
            entry.save(self._run.job(entry.ticket.key))
