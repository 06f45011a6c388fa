"""Signals stop a run in good order. Left to Python, SIGTERM leaves every job and no report."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def handling_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Call `stop` with the signal's name in place of dying."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                before = signal.signal(number, lambda number, frame: stop(signal.Signals(number).name))
                handlers.callback(signal.signal, number, before)
        yield
