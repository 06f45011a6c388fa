"""Signals stop a run in good order. Left to pytest, SIGTERM leaves every job and no report."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from functools import partial

import pytest


def handle_signals(config: pytest.Config, stop: Callable[[str], None]) -> None:
    """Until pytest ends, call `stop` with the signal's name in place of dying."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        before = signal.getsignal(number)
        if number is signal.SIGHUP and before is signal.SIG_IGN:
            continue  # under nohup
        signal.signal(number, lambda number, frame: stop(signal.Signals(number).name))
        config.add_cleanup(partial(_restore, number, before))


def _restore(number: signal.Signals, handler: signal._HANDLER) -> None:
    signal.signal(number, handler)
