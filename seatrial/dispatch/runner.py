"""Where checks hand in tickets and collect the outcome: in the dispatcher's process, or in an xdist worker's."""

from __future__ import annotations

import os
import pickle
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import Ledger
from seatrial.dispatch.cleanup import scheduler_named
from seatrial.dispatch.dispatcher import Dispatcher
from seatrial.dispatch.state import Entry, Stage
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import Attempt
from seatrial.jobs.run_folder import HEARTBEAT, Claim, RunFolder
from seatrial.site.model import Site

Outcome = tuple[Attempt, ...]
"""Every attempt at a job. The last one counts."""

_BRISK, _CALM = 0.05, 0.25
"""Seconds between looks at the run folder: just after a change, and otherwise."""


class Desk(Protocol):
    def request(self, tickets: Sequence[PreparedJob]) -> None:
        """Have these run, unless they were asked for before."""

    def wait(self, key: str) -> Outcome:
        """Always returns: when the run is stopped, unfinished jobs end as interrupted."""


class Rider(Protocol):
    """Asks for jobs as earlier ones end. It is called from the dispatcher's thread."""

    def ride(self, ledger: Ledger) -> None:
        """Before each step of the dispatcher."""

    def alight(self, ledger: Ledger, finding: Finding) -> None:
        """Once, when the run has been stopped with this finding and its jobs have ended."""


class Service:
    """Drives the dispatcher in a thread, and is the Desk of its own process."""

    def __init__(
        self,
        site: Site,
        run: RunFolder,
        claim: Claim,
        *,
        counter: Path | None = None,
        on_change: Callable[[Entry], None] = lambda entry: None,
        on_step: Callable[[Collection[Entry], int], None] = lambda live, done: None,
    ) -> None:
        """`counter` is a private folder on this machine, through which other processes are served."""
        self._run, self._counter, self._on_change, self._on_step = run, counter, on_change, on_step
        self._schedulers = {True: scheduler_named("local", site.pass_env)}
        self._schedulers[False] = scheduler_named(site.scheduler, site.pass_env)
        self._dispatcher = Dispatcher(run, claim.prefix, self._schedulers, site.limits, self._changed)
        self._inbox: deque[PreparedJob] = deque()
        self._outcomes: dict[str, Outcome] = {}
        self._news = threading.Condition()
        self._stop: Finding | None = None
        self._closed = False
        self._changed_at = 0.0
        self._thread = threading.Thread(target=self._drive, name="seatrial-dispatcher", daemon=True)
        self.rider: Rider | None = None
        self.trouble = ""
        """After `close`: why jobs may be left behind."""

    def start(self, *, resume: bool = False) -> None:
        if resume:
            self._dispatcher.reattach()
        self._thread.start()

    def request(self, tickets: Sequence[PreparedJob]) -> None:
        self._inbox.extend(tickets)

    def wait(self, key: str) -> Outcome:
        with self._news:
            self._news.wait_for(lambda: key in self._outcomes or self._closed)
        return self.outcome(key) or (Attempt("", finding=self._stop),)

    @property
    def stopped_by(self) -> Finding | None:
        return self._stop

    def outcome(self, key: str) -> Outcome | None:
        return self._outcomes.get(key)

    def stop(self, finding: Finding) -> None:
        """End all unfinished jobs with this finding. Takes no lock, so a signal handler may call it."""
        if self._stop is None:
            self._stop = finding
            for scheduler in self._schedulers.values():
                scheduler.hurry()

    def close(self) -> None:
        """Returns when no job is left, or when the scheduler cannot be made to say so."""
        self._stop = self._stop or Finding(Cause.INTERRUPTED, "the run ended before this job did")
        if self._thread.ident is not None:
            self._thread.join()

    def _drive(self) -> None:
        try:
            self._loop()
        except Exception:  # noqa: BLE001 - whatever went wrong, the jobs must be cancelled and the checks must end
            lines = traceback.format_exc().splitlines()
            self._stop = Finding(Cause.INTERRUPTED, f"Seatrial's dispatcher failed: {lines[-1]}", tuple(lines))
        assert self._stop is not None
        self.trouble = "the dispatcher failed while it was cancelling jobs"
        try:
            self.trouble = self._dispatcher.close(self._stop)
        finally:
            with self._news:
                self._closed = True
                self._news.notify_all()
            if self._counter:
                _put(self._counter / "closed", (Attempt("", finding=self._stop),))
            if self.rider:
                self.rider.alight(self._dispatcher.ledger, self._stop)

    def _loop(self) -> None:
        beat = time.monotonic()
        ledger = self._dispatcher.ledger
        while self._stop is None:
            for ticket in self._new_tickets():
                self._dispatcher.request(ticket)
            if self.rider:
                self.rider.ride(ledger)
            more = self._dispatcher.step(lambda: self._stop is not None)
            self._on_step(ledger.live.values(), len(ledger.entries))
            now = time.monotonic()
            if now - beat > HEARTBEAT:
                beat = now
                self._run.beat()
            if not more:
                time.sleep(_BRISK if now - self._changed_at < 3 or not ledger.live else _CALM)

    def _new_tickets(self) -> Iterable[PreparedJob]:
        while self._inbox:
            yield self._inbox.popleft()
        for path in sorted((self._counter / "in").glob("[0-9]*")) if self._counter else ():
            yield from pickle.loads(path.read_bytes())
            path.unlink()

    def _changed(self, entry: Entry) -> None:
        self._changed_at = time.monotonic()
        self._on_change(entry)
        if entry.stage is Stage.DONE:
            with self._news:
                self._outcomes[entry.ticket.key] = entry.attempts
                self._news.notify_all()
            if self._counter:
                _put(self._counter / "out" / entry.ticket.key, entry.attempts)


class Counter:
    """The Desk of an xdist worker."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._parent = os.getppid()

    def request(self, tickets: Sequence[PreparedJob]) -> None:
        _put(self._folder / "in" / f"{time.time_ns()}-{os.getpid()}", list(tickets))

    def wait(self, key: str) -> Outcome:
        while os.getppid() == self._parent:
            closed = (self._folder / "closed").exists()
            path = self._folder / "out" / key
            if path.exists() or closed:
                outcome: Outcome = pickle.loads((path if path.exists() else self._folder / "closed").read_bytes())
                return outcome
            time.sleep(_BRISK)
        # The controller was killed, so no answer will come and nobody would read the verdict.
        os._exit(1)


def _put(path: Path, value: object) -> None:
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}")
    draft.write_bytes(pickle.dumps(value))
    draft.replace(path)
