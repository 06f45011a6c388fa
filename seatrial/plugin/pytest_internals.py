"""All that the plugin takes from pytest's private modules, for which pytest has no public way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO, cast

import pytest
from _pytest.runner import runtestprotocol
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks


def run_without_logging(item: pytest.Item, next_item: pytest.Item | None) -> list[pytest.TestReport]:
    """Set a test up, call it and tear it down. It can be run so again."""
    return runtestprotocol(item, log=False, nextitem=next_item)


def tear_down_everything(item: pytest.Item) -> pytest.TestReport:
    """End the fixtures that were kept for a next test, which -x has called off."""
    call = pytest.CallInfo.from_call(lambda: item.session._setupstate.teardown_exact(None), "teardown")
    return pytest.TestReport.from_item_and_call(item, call)


def fixture_functions(metafunc: pytest.Metafunc) -> Iterator[Callable[..., Any]]:
    """The functions of the fixtures that a test uses, however indirectly."""
    for name in metafunc.fixturenames:
        for definition in reversed(metafunc._arg2fixturedefs.get(name, ())):
            yield definition.func
            # A fixture that overrides another uses it only by taking its name as an argument.
            if name not in definition.argnames:
                break


def marks_leave_out(item: pytest.Item) -> bool:
    """Whether skip, skipif or xfail(run=False) keeps the test from running. A faulty mark is reported at its setup."""
    with suppress(Exception, pytest.fail.Exception):
        expected = evaluate_xfail_marks(item)
        never_run = expected is not None and not expected.run and not item.config.option.runxfail
        return never_run or evaluate_skip_marks(item) is not None
    return False


def undo_deselection(config: pytest.Config, items: set[pytest.Item]) -> None:
    """Take tests out of the terminal's count of deselected ones."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None and "deselected" in reporter.stats:
        reporter.stats["deselected"] = [item for item in reporter.stats["deselected"] if item not in items]


@contextmanager
def only_whole_lines(config: pytest.Config) -> Iterator[None]:
    """Hold back each line of pytest's progress until it is complete, so that other lines cannot break into it."""
    writer = config.get_terminal_writer()
    stream = writer._file
    lines = _WholeLines(stream)
    writer._file = cast(TextIO, lines)
    try:
        yield
    finally:
        writer._file = stream
        # The writer has counted these characters already.
        stream.write(lines.rest)


class _WholeLines:
    def __init__(self, stream: TextIO) -> None:
        self._stream, self.rest = stream, ""

    def write(self, text: str) -> None:
        whole, newline, rest = (self.rest + text).rpartition("\n")
        self._stream.write(whole + newline)
        self.rest = rest

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
