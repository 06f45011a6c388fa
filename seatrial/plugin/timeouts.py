"""pytest-timeout's timers. Its own would call a long wait a wrong result, or end the process and leave the jobs."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import pytest

from seatrial.causes import Cause, Finding


class Timeouts:
    """A test whose own code is too slow fails alone. One that is waiting for a job stops the run."""

    def __init__(self, stop: Callable[[Finding], None], in_test_code: Callable[[], bool]) -> None:
        self._stop, self._in_test_code = stop, in_test_code
        self._timer = ExitStack()

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> bool:
        summary = f"{item.name} took longer than pytest-timeout's {settings.timeout:g} s"

        def expire(*_: object) -> None:
            __tracebackhide__ = True
            if self._in_test_code() and threading.current_thread() is threading.main_thread():
                pytest.fail(f"[{Cause.INTERRUPTED.value}] {summary}")
            finding = Finding(Cause.INTERRUPTED, f"the run was stopped, because {summary}")
            # In a worker this is a call to the main process, which a signal handler must not wait for.
            threading.Thread(target=self._stop, args=(finding,), daemon=True).start()

        if threading.current_thread() is threading.main_thread():
            self._timer.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, expire))
            self._timer.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, settings.timeout)
        else:
            timer = threading.Timer(settings.timeout, expire)
            self._timer.callback(timer.cancel)
            timer.start()
        return True

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_cancel_timer(self) -> bool:
        self._timer.close()
        return True
