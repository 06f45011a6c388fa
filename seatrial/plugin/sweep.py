"""A sweep as pytest sees it: a test for each node and one for each node type, which wait for their verdicts."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from seatrial.bundled import bundled
from seatrial.plugin.collection import BLANK, OWN_VERDICT
from seatrial.plugin.pytest_internals import undo_deselection
from seatrial.record import SWEEP_TESTS, CaseRecord
from seatrial.sweep.result import SweepResult

if TYPE_CHECKING:
    from seatrial.sweep.session import Sweep

_PATH = bundled("tests_site") / Path(SWEEP_TESTS).name
_CASE = "_seatrial_swept"


def named_tests(config: pytest.Config) -> list[str] | None:
    """The sweep's tests that the command line names. Empty for the whole file; None if it is not named."""
    names = [argument.partition("::")[2] for argument in config.args if _is_ours(argument)]
    return None if not names else names if all(names) else []


class NoSweep:
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return collection_path == _PATH or None


class SweepTests:
    def __init__(self, config: pytest.Config, sweep: Sweep) -> None:
        self._sweep = sweep
        # The whole file is always collected, so that a node's test can bring its node type's along.
        others = [argument for argument in config.args if not _is_ours(argument)]
        covered = any(Path(argument).resolve() == _PATH.parent for argument in others)
        self._named = set() if covered else set(named_tests(config) or ())
        config.args = others if covered else [*others, str(_PATH)]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if metafunc.definition.path == _PATH:
            cases = [case for case in self._sweep.blank_cases() if case.name.startswith(f"{metafunc.definition.name}[")]
            metafunc.parametrize(_CASE, cases, ids=[case.name.partition("[")[2][:-1] for case in cases])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """A node's test brings its node type's, which holds the coverage. That one alone brings all its nodes."""
        ours = {item: case for item in items if (case := _case_of(item))}
        items[:] = [item for item in items if item.path != _PATH or (item in ours and self._is_named(item))]
        yield
        kept = {(ours[item].target, ours[item].node) for item in items if item in ours}
        with_nodes = {target for target, node in kept if node}

        def stays(case: CaseRecord) -> bool:
            if case.target in with_nodes:
                return not case.node or (case.target, case.node) in kept
            return (case.target, "") in kept

        chosen = [item for item, case in ours.items() if stays(case)]
        for item in chosen:
            item.stash[BLANK] = ours[item]
        undo_deselection(config, set(chosen))
        # Last, so that no ordinary check waits for the sweep.
        items[:] = [item for item in items if item.path != _PATH] + chosen

    @pytest.fixture
    def swept(self, request: pytest.FixtureRequest, _seatrial_swept: CaseRecord) -> SweepResult:
        """The verdict on this test's node or node type."""
        verdict = self._sweep.verdict(_seatrial_swept)
        if verdict.case.red:
            verdict = replace(verdict, case=verdict.case.model_copy(update={"description": request.function.__doc__}))
        request.node.stash[OWN_VERDICT] = verdict
        return SweepResult(verdict.case)

    def _is_named(self, item: pytest.Item) -> bool:
        return not self._named or not self._named.isdisjoint((item.name, item.name.partition("[")[0]))


def _is_ours(argument: str) -> bool:
    return Path(argument.partition("::")[0]).resolve() == _PATH


def _case_of(item: pytest.Item) -> CaseRecord | None:
    """None for another test, and for the skipped one that pytest makes when there is no node."""
    found = item.callspec.params.get(_CASE) if hasattr(item, "callspec") else None
    return found if isinstance(found, CaseRecord) else None
