"""Collecting checks: a test for each target, under an id that is the same wherever pytest was started."""

from __future__ import annotations

import importlib
import os
from collections.abc import Generator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from seatrial.bundled import bundled
from seatrial.fixtures import DEFINITIONS, RESULTS
from seatrial.jobs.result import JobResult
from seatrial.run.plan import Plan, Planner
from seatrial.site.model import Target

_BUNDLED = "tests_site"
_PLAN = "_seatrial_plan"


def plan_of(item: pytest.Item) -> Plan | None:
    """None for a test that takes neither a job nor the target."""
    plan: Plan | None = item.callspec.params.get(_PLAN) if hasattr(item, "callspec") else None
    return plan


def rerun_argument(item: pytest.Item) -> str:
    """What selects this test alone, from any folder."""
    if item.path.parent == bundled("tests_site"):
        return item.nodeid
    return f"{item.path}::{item.nodeid.partition('::')[2]}"


def choose_paths(config: pytest.Config) -> None:
    """With no paths, the bundled checks. Their ids work as paths, although no such folder need be here."""
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = [str(bundled("tests_site"))]
        return
    for position, argument in enumerate(config.args):
        path = argument.partition("::")[0]
        if Path(path).parts[:1] == (_BUNDLED,) and not os.path.exists(path):
            config.args[position] = f"{bundled('tests_site').parent}/{argument}"


def bundled_jobs() -> ModuleType:
    """tests_site/jobs.py, under the name by which users import it."""
    return importlib.import_module("seatrial.checks")


class Collection:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner

    @pytest.fixture
    def target(self, _seatrial_plan: Plan) -> Target:
        """The stack and node type under test, with their merged settings."""
        return _seatrial_plan.target

    @pytest.fixture
    def reference(self, request: pytest.FixtureRequest, _seatrial_plan: Plan) -> JobResult:
        """The result of this test's job on the fewest nodes."""
        result: JobResult = request.node.stash[RESULTS]["reference"]
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> pytest.Module | None:
        if module_path.parent != bundled("tests_site"):
            return None
        return pytest.Module.from_parent(parent, path=module_path, nodeid=f"{_BUNDLED}/{module_path.name}")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        names = metafunc.fixturenames
        definitions = [DEFINITIONS[name] for name in names if name in DEFINITIONS]
        if not definitions and _PLAN not in names:
            return
        if _PLAN not in names:
            names.append(_PLAN)
        plans = list(self._planner.plans(definitions, scaling="reference" in names))
        hidden = [definition.argument for definition in definitions]
        # pytest would make a skipped test of an empty list. This one is dropped below.
        rows = [(plan, *hidden) for plan in plans] or [(None, *hidden)]
        metafunc.parametrize([_PLAN, *hidden], rows, ids=[plan.id for plan in plans] or ["nowhere"])

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, Any, Any]:
        made = yield
        if not isinstance(made, list):
            return made
        return [item for item in made if not hasattr(item, "callspec") or item.callspec.params.get(_PLAN, True)]
