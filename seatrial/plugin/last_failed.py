"""--lf and --ff. pytest's own would forget skipped echoes, mix up sites, and depend on the current folder."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from seatrial.files import make_folder, state_home, write_atomically
from seatrial.plugin.collection import stable_file
from seatrial.record import CaseRecord
from seatrial.run.settings import RunSettings


class LastFailed:
    """A trial has a list of its own, since what passes there may still fail on the site as it is."""

    def __init__(self, config: pytest.Config, settings: RunSettings) -> None:
        self._config, self._settings = config, settings
        site = str(settings.site.path)
        self._real, self._path = _file_for(site), _file_for(site, *settings.overrides)

    def pytest_sessionstart(self) -> None:
        for name in ("lfplugin", "lfplugin-collwrapper"):
            if self._config.pluginmanager.has_plugin(name):
                self._config.pluginmanager.unregister(name=name)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        yield
        only, first = self._config.getoption("lf", False), self._config.getoption("failedfirst", False)
        if not only and not first:
            return
        known = self._load()
        red = {item for item in items if known & {item.nodeid, _key(item.nodeid, stable_file(item, self._settings))}}
        failed, others = [item for item in items if item in red], [item for item in items if item not in red]
        if only and (failed or self._config.getoption("last_failed_no_failures") == "none"):
            self._config.hook.pytest_deselected(items=others)
            others = []
        items[:] = failed + others

    def remember(self, cases: Sequence[CaseRecord]) -> None:
        # A list from release 0.1.0 has pytest's ids.
        again = {case.id: False for case in cases} | {
            _key(case.id, case.file): case.cause is not None for case in cases
        }
        ids = {name for name in self._load() if name not in again} | {name for name in again if again[name]}
        with suppress(OSError):
            make_folder(self._path.parent)
            write_atomically(self._path, json.dumps(sorted(ids)))

    def _load(self) -> set[str]:
        if self._config.getoption("cacheclear", False):
            return set()
        try:
            newer = max(filter(Path.exists, (self._path, self._real)), key=lambda path: path.stat().st_mtime_ns)
            return set(json.loads(newer.read_text()))
        except (OSError, ValueError, TypeError):
            return set()


def _key(test_id: str, file: str) -> str:
    """A test's name, the same from any folder."""
    return f"{file}::{test_id.partition('::')[2]}" if file else test_id


def _file_for(*words: str) -> Path:
    return state_home() / ".last-failed" / hashlib.sha256(os.fsencode("\0".join(words))).hexdigest()[:16]
