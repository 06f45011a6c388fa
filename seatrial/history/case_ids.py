"""Knowing a site's own test again in another run. Its id depends on the folder in which pytest was started."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable
from functools import lru_cache

from seatrial.record import BUNDLED_TESTS, CaseRecord, RunRecord


def stable_path(test_file: str, site_argument: str) -> str:
    """The path of a test file from the site file's folder, or its whole path for a bundled site."""
    path = os.path.realpath(test_file)
    return os.path.relpath(path, os.path.realpath(os.path.dirname(site_argument))) if os.sep in site_argument else path


class CurrentIds:
    """Gives the cases of earlier runs the ids that their tests have in these cases."""

    def __init__(self, cases: Iterable[CaseRecord]) -> None:
        self._by_file = {file: case.id.partition("::")[0] for case in cases if (file := file_of(case))}
        self._by_former: dict[str, str] = {}

    def rename(self, record: RunRecord) -> RunRecord:
        if not self._by_file:
            return record
        cases, still_red = (tuple(map(self._renamed, each)) for each in (record.cases, record.still_red))
        return record.model_copy(update={"cases": cases, "still_red": still_red})

    def current(self, case_id: str) -> str:
        """Today's id for one that a renamed record had."""
        former, colons, name = case_id.partition("::")
        return self._by_former.get(former, former) + colons + name

    def _renamed(self, case: CaseRecord) -> CaseRecord:
        former = case.id.partition("::")[0]
        current = self._by_file.get(file_of(case), former)
        if current == former:
            return case
        self._by_former[former] = current
        return case.model_copy(
            update={"id": self.current(case.id), "family": case.family and self.current(case.family)}
        )


def file_of(case: CaseRecord) -> str:
    """The case's stable path. Empty for a bundled test."""
    return case.file or ("" if case.id.startswith(f"{BUNDLED_TESTS}/") else _file_in(case.rerun))


@lru_cache(maxsize=4096)
def _file_in(rerun: str) -> str:
    """Records of release 0.1.0 have no `file`, but their command has the site's path and the test's."""
    try:
        _, site, *_, test = shlex.split(rerun)
    except ValueError:
        return ""
    return stable_path(test.partition("::")[0], site.removeprefix("--site="))
