"""Asking for all the selected tests' jobs at once, as soon as they are collected."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from seatrial.jobs.prepared import PreparedJob
from seatrial.plugin.collection import plan_of
from seatrial.plugin.verdicts import Verdicts
from seatrial.record import CaseRecord
from seatrial.run.case_records import unjudged
from seatrial.run.settings import Context
from seatrial.site.model import SiteError


@dataclass(frozen=True)
class Selection:
    """What the process that collected tells the one that dispatches."""

    cases: list[CaseRecord] = field(default_factory=list)
    tickets: list[PreparedJob] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    """For a test's id, its job."""
    deselected: bool = False
    refusal: str = ""

    def send(self, counter: Path) -> None:
        draft = counter / f".selection-{os.getpid()}"
        draft.write_bytes(pickle.dumps(self))
        draft.replace(counter / "selection")

    @staticmethod
    def receive(counter: Path) -> Selection | None:
        path = counter / "selection"
        selection: Selection | None = pickle.loads(path.read_bytes()) if path.exists() else None
        return selection


class Requesting:
    def __init__(self, context: Context, verdicts: Verdicts, deliver: Callable[[Selection], None]) -> None:
        self._context, self._verdicts, self._deliver = context, verdicts, deliver
        self._deselected = False

    def pytest_deselected(self) -> None:
        self._deselected = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        option = session.config.option
        if option.collectonly or (session.testsfailed and not option.continue_on_collection_errors):
            return
        try:
            tickets = self._verdicts.tickets_for(session.items)
        except SiteError as error:
            self._deliver(Selection(refusal=str(error)))
            return
        cases = [unjudged(item, self._context) for item in session.items]
        plans = {item.nodeid: plan_of(item) for item in session.items}
        keys = {name: plan.jobs[0].key for name, plan in plans.items() if plan and plan.jobs}
        self._deliver(Selection(cases, tickets, keys, self._deselected))
