"""Looking for one check in the runs before the recent ones. It is rare, so nothing is read until it is needed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from seatrial.history.case_ids import CurrentIds
from seatrial.history.store import History
from seatrial.record import CaseRecord, RunRecord

MAX_FOR_ONE_CHECK = 40
MAX_FOR_ALL_CHECKS = 200


class OlderRuns:
    """`files` is shared with the reader of the recent runs. The older runs are those that it leaves."""

    def __init__(self, history: History, files: Iterator[list[Path]], ids: CurrentIds) -> None:
        self._history, self._files, self._ids = history, files, ids
        self._read: dict[int, list[tuple[RunRecord, dict[str, CaseRecord]]]] = {}

    def has(self, run_id: str) -> bool:
        return run_id in self._places

    def get(self, run_id: str) -> RunRecord | None:
        found = self._at(self._places[run_id]) if self.has(run_id) else []
        return next((record for record, _ in found if record.id == run_id), None)

    def cases(self, name: str, start: str) -> Iterator[tuple[RunRecord, CaseRecord]]:
        """The check's cases from the run `start` backwards. Runs in which it did not pass are jumped over."""
        place = self._places.get(start, 0)
        for _ in range(MAX_FOR_ONE_CHECK):
            if place >= len(self._seconds):
                return
            found = [(record, cases[name]) for record, cases in self._at(place) if name in cases]
            yield from found
            place = max(place + 1, self._places.get(found[-1][1].last_passed, 0) if found else 0)

    @cached_property
    def _seconds(self) -> list[list[Path]]:
        return list(self._files)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {path.stem: place for place, paths in enumerate(self._seconds) for path in paths}

    def _at(self, place: int) -> list[tuple[RunRecord, dict[str, CaseRecord]]]:
        if place not in self._read and len(self._read) < MAX_FOR_ALL_CHECKS:
            records = map(self._ids.rename, self._history.read_runs(self._seconds[place]))
            self._read[place] = [(record, {case.id: case for case in record.cases}) for record in records]
        return self._read.get(place, [])
