"""Showing jobs while the tests wait, between pytest's own output: a table on a terminal, plain lines elsewhere."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Generator
from contextlib import nullcontext, suppress

import pytest

from seatrial.dispatch.dispatcher import Dispatcher
from seatrial.dispatch.runner import Observer
from seatrial.dispatch.state import Allocation
from seatrial.plugin.progress_text import change_line, table_lines
from seatrial.plugin.pytest_internals import only_whole_lines

_REDRAW_SECONDS = 0.5


class ProgressDisplay(Observer):
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._quiet = config.getoption("verbose", 0) < -1 or config.pluginmanager.is_blocked("terminal")
        # While a test runs, descriptor 1 is pytest's capture file.
        self._out = os.dup(1)
        self._terminal = os.isatty(self._out) and os.environ.get("TERM") != "dumb" and not os.environ.get("CI")
        self._lock = threading.RLock()
        self._column = 0
        """Where pytest has left the cursor, on a terminal."""
        self._rows = 0
        """Of the table below it."""
        self._drawn = 0.0
        self._running = False
        self._held: list[str] = []

    def on_change(self, allocation: Allocation) -> None:
        if not self._terminal and not self._quiet:
            with self._lock:
                self._held.append(change_line(allocation))

    def on_step(self, dispatcher: Dispatcher) -> None:
        with self._lock:
            if not self._running or self._quiet:
                return
            self._flush()
            if self._terminal and time.monotonic() - self._drawn > _REDRAW_SECONDS:
                self._drawn = time.monotonic()
                self._erase()
                with suppress(OSError):
                    size = os.get_terminal_size(self._out)
                    lines = table_lines(dispatcher.live, len(dispatcher.by_job), self._drawn, size)
                    self._write("".join(f"\n{line}" for line in lines))
                    self._rows = len(lines)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logstart(self) -> Generator[None, None, None]:
        self._running = True
        yield from self._make_way()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self) -> Generator[None, None, None]:
        yield from self._make_way()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logfinish(self) -> Generator[None, None, None]:
        yield from self._make_way()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        whole_lines = nullcontext() if self._terminal or self._quiet else only_whole_lines(self._config)
        with whole_lines:
            try:
                return (yield)
            finally:
                with self._lock:
                    self._erase()
                    self._flush()
                    self._running = False

    def _make_way(self) -> Generator[None, None, None]:
        with self._lock:
            self._erase()
            self._flush()
            yield
            if not self._quiet:
                writer = self._config.get_terminal_writer()
                with suppress(OSError):
                    writer.flush()
                self._column = writer.width_of_current_line

    def _flush(self) -> None:
        self._write("".join(f"{line}\n" for line in self._held))
        self._held = []

    def _erase(self) -> None:
        if self._rows:
            self._write(f"\x1b[{self._rows}A\x1b[{self._column + 1}G\x1b[J")
            self._rows = 0

    def _write(self, text: str) -> None:
        data = text.encode(errors="replace")
        with suppress(OSError):
            while data:
                data = data[os.write(self._out, data) :]

    def close(self) -> None:
        os.close(self._out)
