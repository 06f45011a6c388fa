"""Following submitted jobs to their end: by their files where possible, and by asking the scheduler where not."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import Ledger
from seatrial.dispatch.polling import Line
from seatrial.dispatch.state import Entry, Stage
from seatrial.hosts import expand_hosts, fold_hosts
from seatrial.jobs.evidence import Event, kill_notice, logs_complete, read_events
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Handle, JobStatus, Phase
from seatrial.site.model import Limits

_CONFIRM = 5.0
"""Seconds between the two sightings that it takes to believe that a job is missing or can never start."""
_LOOK = 2.0
"""Seconds between looks at a running job's logs, at the least."""
_KILLED = ("CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED")
_VANISHED = "VANISHED"


class Watch:
    def __init__(self, run: RunFolder, ledger: Ledger, limits: Limits, clock: Callable[[], float]) -> None:
        self._run, self._ledger, self._limits, self._clock = run, ledger, limits, clock
        self._seen: set[Path] = set()
        """Records stay in place until their job's end is saved: a resumed run reads them again."""
        self._posted: dict[str, list[Event]] = {}
        self._looked: dict[str, float] = {}

    def read_events(self) -> None:
        events = read_events(self._run, self._seen)
        by_name = {entry.attempt.name: entry for entry in self._ledger.live.values()} if events else {}
        for event in events:
            self._seen.add(event.path)
            self._posted.setdefault(event.name, []).append(event)
            if entry := by_name.get(event.name):
                self._apply(entry, event)
        live = {entry.attempt.name for entry in self._ledger.live.values()}
        for name in self._posted.keys() - live:
            for event in self._posted.pop(name):
                with suppress(OSError):
                    event.path.rename(self._run.job(name.split("-", 3)[-1]) / f"job-{event.path.name}")
                    self._seen.discard(event.path)

    def follow(self, line: Line) -> None:
        if not self._on(line) and not line.silent:
            return
        now = self._clock()
        if line.is_due(now):
            self._poll(line, now)
        for entry in self._on(line):
            if entry.stage is Stage.SETTLING:
                self.settle(entry)
            elif entry.stage is Stage.RUNNING:
                self._mind_running(entry, line)
            else:
                self._mind_queued(entry, line)

    def _on(self, line: Line) -> list[Entry]:
        return [entry for entry in self._ledger.live.values() if self._ledger.line(entry) is line]

    def _apply(self, entry: Entry, event: Event) -> None:
        if entry.stage is Stage.UNSURE:
            self._ledger.queued(entry, Handle(event.job_id))
        if event.job_id != entry.attempt.job_id or self._ledger.live.get(entry.ticket.key) is not entry:
            return
        if event.kind == "exit":
            self._ledger.settling(entry, status=event.status, seconds=event.seconds, nodes=event.nodes)
        elif event.kind == "requeued":
            self._requeued(entry)
        elif entry.stage is Stage.SETTLING:
            self._ledger.settling(entry, nodes=event.nodes)
        else:
            self._ledger.running(entry, nodes=event.nodes)

    def _poll(self, line: Line, now: float) -> None:
        sightings = line.poll(now)
        if sightings is None:
            return
        # The answer may be newer than our last look at the files.
        self.read_events()
        entries = {entry.attempt.name: entry for entry in self._on(line)}
        ours = {attempt.name: attempt for entry in self._ledger.entries.values() for attempt in entry.attempts}
        unseen = dict(entries)
        for sighting in sightings:
            entry = entries.get(sighting.name)
            if entry and entry.stage is Stage.UNSURE:
                self._ledger.queued(entry, sighting.handle)
            if entry and entry.attempt.job_id == sighting.handle.id:
                if unseen.pop(sighting.name, None):
                    self._sighted(entry, sighting, line)
            elif sighting.phase not in (Phase.ENDING, Phase.ENDED):
                attempt = ours.get(sighting.name)
                exited = attempt and attempt.job_id == sighting.handle.id and attempt.status is not None
                if not exited or sighting.phase is Phase.PENDING:
                    line.doomed.add(sighting.handle)
        for entry in unseen.values():
            self._missed(entry, line, now)

    def _sighted(self, entry: Entry, sighting: JobStatus, line: Line) -> None:
        entry.missing_since, entry.paused = None, sighting.phase is Phase.PAUSED
        if entry.attempt.state == _VANISHED:
            entry.saved.attempt = replace(entry.attempt, state="")
        nodes = entry.attempt.nodes
        if not nodes and sighting.nodes:
            with suppress(ValueError):
                nodes = expand_hosts(sighting.nodes)
        if sighting.phase is Phase.ENDED:
            detail = f"reason {sighting.reason}" if sighting.reason else ""
            self._ledger.settling(entry, state=sighting.state, detail=detail or entry.reason, nodes=nodes)
        elif sighting.phase is Phase.ENDING:
            self._ledger.settling(entry, nodes=nodes)
        elif sighting.phase is Phase.PENDING:
            self._pending(entry, sighting, line)
        elif entry.attempt.status is None:
            if sighting.phase is Phase.RUNNING and entry.stage is not Stage.RUNNING:
                self._ledger.running(entry, nodes=nodes, state="")
            self._ledger.tell(entry, sighting.state if entry.paused else "")

    def _pending(self, entry: Entry, sighting: JobStatus, line: Line) -> None:
        # A job that started while the query was under way is rightly shown as pending.
        if entry.started is not None or entry.attempt.status is not None:
            if entry.since < line.asked:
                self._requeued(entry)
            return
        if entry.stage is Stage.SETTLING:
            self._ledger.queued(entry, sighting.handle)
        self._ledger.tell(entry, sighting.reason)
        obstacle = line.scheduler.obstacle(sighting, entry.ticket.request)
        if obstacle and obstacle == entry.obstacle:
            self._ledger.finish(entry, Finding(Cause.NEVER_STARTED, f"the job could never start: {obstacle}"))
        elif obstacle:
            line.ask_by(self._clock() + _CONFIRM)
        entry.obstacle = obstacle

    def _missed(self, entry: Entry, line: Line, now: float) -> None:
        if entry.missing_since is None:
            entry.missing_since = now
        if now - entry.missing_since < _CONFIRM:
            line.ask_by(entry.missing_since + _CONFIRM)
        elif entry.stage is not Stage.UNSURE:
            self._ledger.settling(entry, state=entry.attempt.state or _VANISHED)
        elif entry.unanswered < 3:
            entry.unanswered += 1
            self._ledger.take_back(entry, "the submission got no answer")
        else:
            self._ledger.give_up_on_scheduler(entry)

    def _requeued(self, entry: Entry) -> None:
        if entry.attempt.status == 0:
            return
        if kill_notice(self._run.log(entry.ticket.key, entry.attempt.job_id)) == "NODE FAILURE":
            # Another try on other nodes would hide the failure.
            self._ledger.line(entry).doomed.update(filter(None, [entry.handle]))
            self._ledger.settling(entry, state="NODE_FAIL")
        else:
            self._ledger.retry(entry, "requeued")

    def _mind_queued(self, entry: Entry, line: Line) -> None:
        now = self._clock()
        overdue = entry.submitted + entry.ticket.queue_wait
        if line.is_lost(now, self._limits.scheduler_outage):
            self._ledger.give_up_on_scheduler(entry)
        elif now > overdue and line.asked < overdue:
            line.ask_by(now)
        elif now > overdue and line.silent:
            self._ledger.give_up_on_scheduler(entry)
        elif now > overdue:
            summary = f"still waiting after limits.queue_wait ({entry.ticket.queue_wait:g} s)"
            self._ledger.finish(entry, Finding(Cause.NEVER_STARTED, f"{summary}: {entry.reason or 'no reason given'}"))

    def _mind_running(self, entry: Entry, line: Line) -> None:
        now, ticket = self._clock(), entry.ticket
        assert entry.progress is not None and entry.started is not None
        line.active = now
        stall = ticket.stall
        pause = min(stall / 4, max(_LOOK, len(self._ledger.live) / 5))
        if now - self._looked.get(ticket.key, entry.started) >= pause or now - entry.advanced > stall:
            self._looked[ticket.key] = now
            if entry.progress.advanced() or entry.paused:
                entry.advanced = now
        if not entry.progress.begun:
            stall += self._limits.results_grace
        if now - entry.started > ticket.shape.minutes * 60 + ticket.queue_wait + self._limits.scheduler_outage:
            cause = Cause.PREEMPTED if entry.paused else Cause.TIME_LIMIT
            self._ledger.finish(entry, Finding(cause, f"still {entry.reason or 'running'} long after its time limit"))
        elif now - entry.advanced <= stall:
            return
        elif line.asked < entry.advanced + stall:
            line.ask_by(now)
        elif dead := line.scheduler.dead_nodes(entry.attempt.nodes):
            self._ledger.finish(entry, Finding(Cause.NODE_FAILURE, f"{fold_hosts(dead)} stopped responding"))
        elif not entry.progress.begun:
            self._ledger.finish(entry, self._no_log(entry))
        else:
            self._ledger.finish(entry, Finding(Cause.STALLED, f"no progress for {ticket.stall:g} s (limits.stall)"))

    def settle(self, entry: Entry) -> None:
        """Finish a job that is over, once its files and the scheduler's word are in, or the grace has run out."""
        if entry.stage is not Stage.SETTLING:
            return
        attempt, line, now = entry.attempt, self._ledger.line(entry), self._clock()
        waited, grace = now - entry.since, self._limits.results_grace
        if attempt.status == 0:
            if waited > grace or logs_complete(self._run, entry.ticket, attempt):
                self._ledger.finish(entry)
            return
        if not attempt.state and waited < max(grace, 40):
            # Slurm shows COMPLETING until what it has signalled is dead: up to KillWait, 30 s by default.
            line.ask_by(max(entry.since + 0.3, line.asked + waited / 3))
            return
        if attempt.status is None:
            # A job that was killed is not expected to post its exit.
            wait = 1.0 if attempt.state in _KILLED or entry.ticket.shape.local else grace
        else:
            wait = 0.0 if logs_complete(self._run, entry.ticket, attempt) else min(grace, 3.0)
        if waited >= wait:
            self._explain(entry, line)

    def _explain(self, entry: Entry, line: Line) -> None:
        attempt, handle = entry.attempt, entry.handle
        assert handle is not None
        state = "" if attempt.state == _VANISHED else attempt.state
        if attempt.status != 1 or state != "FAILED":
            after = line.scheduler.postmortems([handle]).get(handle)
            if after is not None:
                state = after.state if state in ("", "FAILED") and after.state else state
                attempt = replace(attempt, detail="; ".join(filter(None, (attempt.detail, after.detail))))
        log = self._run.log(entry.ticket.key, attempt.job_id)
        notice = kill_notice(log)
        lost_node = state in ("NODE_FAIL", "BOOT_FAIL") or notice == "NODE FAILURE"
        dead = line.scheduler.dead_nodes(attempt.nodes) if lost_node and attempt.nodes else []
        entry.saved.attempt = replace(attempt, state=state, failed_node=fold_hosts(dead))
        if not lost_node and (state == "PREEMPTED" or notice):
            self._ledger.retry(entry, "requeued" if notice == "JOB REQUEUE" and state != "PREEMPTED" else "preempted")
        elif state == "DEADLINE" and not log.exists():
            self._ledger.finish(
                entry, Finding(Cause.NEVER_STARTED, f"Slurm ended it at its deadline: {attempt.detail}")
            )
        elif state in ("FAILED", "COMPLETED") and not log.exists():
            self._ledger.finish(entry, self._no_log(entry))
        else:
            self._ledger.finish(entry)

    def _no_log(self, entry: Entry) -> Finding:
        summary = (
            f"the job started but left no log in {self._run.path}: is that folder full, or not shared with the node?"
        )
        return Finding(Cause.WORKDIR_UNUSABLE, summary, tuple(filter(None, [entry.attempt.detail])))
