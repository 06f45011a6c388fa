"""Learning which cluster a run's jobs go to."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from seatrial.dispatch.dispatcher import Dispatcher
from seatrial.dispatch.runner import Observer
from seatrial.dispatch.state import Allocation, State
from seatrial.schedulers.protocol import Scheduler, Unreachable


class ClusterFinder(Observer):
    """Asks for the cluster's name before the first job goes there. Without an answer, it asks when one has got in."""

    def __init__(self, name: str, scheduler: Scheduler, found: Callable[[str], None]) -> None:
        self._name, self._scheduler, self._found = name, scheduler, found
        self._asked, self._known = 0, False

    def on_step(self, dispatcher: Dispatcher) -> None:
        if not self._asked and any(each.scheduler == self._name for each in dispatcher.waiting()):
            self._ask()

    def on_change(self, allocation: Allocation) -> None:
        got_in = allocation.scheduler == self._name and allocation.state is State.QUEUED
        if got_in and not self._known and self._asked < 2:
            self._ask()

    def _ask(self) -> None:
        self._asked += 1
        with suppress(Unreachable):
            self._found(self._scheduler.cluster_name())
            self._known = True
