"""Talking to one scheduler: when to ask it, whether it answers, and what is still to be cancelled."""

from __future__ import annotations

import math
from contextlib import suppress

from seatrial.schedulers.protocol import Handle, QueueEntry, Scheduler, Unreachable

_FIRST_PAUSE = 4.0
_FIRST_CONTACT = 120.0
"""A scheduler that has never answered is given up sooner: most likely this is the wrong machine."""


class Poller:
    def __init__(self, scheduler: Scheduler, prefix: str, now: float) -> None:
        self.scheduler = scheduler
        self.clusters: set[str | None] = set()
        self.to_cancel: set[Handle] = set()
        self.trouble = ""
        """The words of the last failure."""
        self.asked = -math.inf
        """When the last query began."""
        self.active = now
        """When a job of ours last ran here."""
        self._prefix = prefix
        self._answered_once = False
        self._silent_since: float | None = None
        self._pause = _FIRST_PAUSE
        self._due = math.inf
        self._cancel_due = -math.inf

    def expect_news(self, now: float) -> None:
        """A job went in: look at it soon, and back off from there."""
        self._pause = min(_FIRST_PAUSE, self.scheduler.longest_pause)
        self._due = min(self._due, max(now + self._pause, self.asked + 2 * self._pause))

    def ask_by(self, when: float) -> None:
        self._due = min(self._due, max(when, self.asked + (1 if self._silent_since is None else 5)))

    def is_due(self, now: float) -> bool:
        return now >= self._due

    def poll(self, now: float) -> list[QueueEntry] | None:
        """Ask for the queue. None if there was no answer, which says nothing about any allocation."""
        self.asked = now
        self._pause = min(self._pause * 2, self.scheduler.longest_pause)
        self._due = now + self._pause
        try:
            entries = self.scheduler.poll(self._prefix, self.clusters or {None})
        except Unreachable as error:
            self.failed(now, error)
            return None
        self.answered()
        return entries

    def send_cancellations(self, now: float) -> None:
        if not self.to_cancel or now < self._cancel_due:
            return
        self._cancel_due = now + 5
        with suppress(Unreachable):
            self.scheduler.cancel(self.to_cancel)
            self.to_cancel = set()
            self._cancel_due = now

    def answered(self) -> None:
        self._answered_once, self._silent_since = True, None

    def failed(self, now: float, error: Unreachable) -> None:
        self.trouble = str(error)
        if self._silent_since is None:
            self._silent_since = now
        self._due = min(self._due, now + min(max(5.0, (now - self._silent_since) / 2), self.scheduler.longest_pause))

    @property
    def silent(self) -> bool:
        return self._silent_since is not None

    def is_lost(self, now: float, outage: float) -> bool:
        limit = outage if self._answered_once else min(outage, _FIRST_CONTACT)
        return self._silent_since is not None and now - self._silent_since > limit
