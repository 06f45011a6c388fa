"""Signals stop a run in good order. Left to Python, SIGTERM leaves every job and no report."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_ALSO_FATAL = ("HUP", "QUIT", "XCPU", "USR1", "USR2", "ALRM", "VTALRM", "PROF", "IO", "PWR", "STKFLT")
"""With the real-time signals, all others that end Python and are not a fault of the process itself."""


@contextmanager
def handling_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Call `stop` with the signal's name in place of dying."""
    others = {getattr(signal, f"SIG{name}"): f"SIG{name}" for name in _ALSO_FATAL if hasattr(signal, f"SIG{name}")}
    others |= {number: f"signal {number}" for number in range(signal.SIGRTMIN, signal.SIGRTMAX + 1)}
    names: dict[int, str] = {signal.SIGINT: "SIGINT", signal.SIGTERM: "SIGTERM"}
    # One that is ignored, as under nohup, or that has a handler, as under a profiler, ends nothing.
    names |= {number: name for number, name in others.items() if signal.getsignal(number) is signal.SIG_DFL}
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in names:
                before = signal.signal(number, lambda number, frame: stop(names[number]))
                handlers.callback(signal.signal, number, before)
            handlers.enter_context(_waking_main_thread())
        yield


@contextmanager
def _waking_main_thread() -> Iterator[None]:
    """Python runs handlers on the main thread, which sleeps on if another thread got the signal.

    That happens when two signals come at once. SIGURG, which means nothing else here, then wakes it.
    """
    main, (reading, writing) = threading.get_ident(), os.pipe()

    def wake() -> None:
        while numbers := os.read(reading, 64):
            if set(numbers) != {signal.SIGURG}:
                signal.pthread_kill(main, signal.SIGURG)
        os.close(reading)

    os.set_blocking(writing, False)
    threading.Thread(target=wake, name="seatrial-signals", daemon=True).start()
    with ExitStack() as undo:
        undo.callback(os.close, writing)
        undo.callback(signal.signal, signal.SIGURG, signal.signal(signal.SIGURG, lambda number, frame: None))
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writing, warn_on_full_buffer=False))
        yield
