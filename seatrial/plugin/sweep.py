"""A sweep as pytest sees it: a test for each node and one for each node type, which wait for their verdicts."""

from __future__ import annotations

import os
import pickle
import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from seatrial.bundled import bundled
from seatrial.causes import Cause, CheckFailed, Finding
from seatrial.fixtures import Definition
from seatrial.hosts import fold_hosts
from seatrial.jobs.job import Job
from seatrial.plugin.collection import bundled_jobs
from seatrial.plugin.runtest import CASE
from seatrial.plugin.verdicts import Verdicts as JobVerdicts
from seatrial.record import CaseRecord
from seatrial.run.case_records import one_line, with_finding
from seatrial.run.plan import Planned
from seatrial.run.settings import Context
from seatrial.site.cases import Case
from seatrial.site.model import Target
from seatrial.sweep.names import FILE, fleet_id, node_id
from seatrial.sweep.selection import NodeGroup
from seatrial.sweep.verdicts import GroupVerdicts, NodeVerdict

_PATH = bundled("tests_site") / Path(FILE).name
_SAME_ROOTS = ("imports", "gpus", "mnist", "allreduce")
"""The bundled jobs that a fault of all nodes would take down too."""


@dataclass(frozen=True)
class Sweep:
    """What the controller has settled before anything is collected, and hands to xdist's workers."""

    fleets: tuple[NodeGroup, ...]
    wanted: tuple[str, ...] | None
    post: Path
    """A private folder on this machine, in which each node type's verdicts arrive."""

    def letter(self, target: Target) -> Path:
        return self.post / str([fleet.target.id for fleet in self.fleets].index(target.id))

    def blank(self, target: Target, node: str) -> CaseRecord:
        """What stands in the report until there is a verdict. Without a node, for the node type."""
        name = node_id(target, node) if node else fleet_id(target)
        return CaseRecord(id=name, outcome="error", target=target.id, node=node)


@dataclass(frozen=True)
class Swept:
    """The verdict on a node or on a node type."""

    case: CaseRecord

    def assert_sound(self) -> None:
        __tracebackhide__ = True
        if self.case.outcome == "skipped":
            pytest.skip(self.case.summary)
        if self.case.outcome != "passed":
            raise CheckFailed(Finding(self.case.cause or Cause.UNKNOWN, self.case.summary))


def wants_sweep(config: pytest.Config) -> bool:
    return bool(config.option.site_sweep or config.option.site_nodes is not None)


def named_tests(config: pytest.Config) -> list[str] | None:
    """The sweep's tests that the command line names. Empty for the whole file; None if it is not named."""
    names = [argument.partition("::")[2] for argument in config.args if _is_ours(argument)]
    return None if not names else names if all(names) else []


def _is_ours(argument: str) -> bool:
    return Path(argument.partition("::")[0]).resolve() == _PATH


class NoSweep:
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return collection_path == _PATH or None


class SweepTests:
    def __init__(self, config: pytest.Config, context: Context, sweep: Sweep, jobs: JobVerdicts) -> None:
        self._context, self._sweep, self._jobs = context, sweep, jobs
        self._parent = os.getppid() if hasattr(config, "workerinput") else None
        self._verdicts: dict[str, tuple[GroupVerdicts, str | None]] = {}
        self._scope = "--site-sweep" if sweep.wanted is None else f"--site-nodes={fold_hosts(sweep.wanted)}"
        # The whole file is always collected, so that a node's test can bring its node type's along.
        self._named = set(named_tests(config) or ())
        others = [argument for argument in config.args if not _is_ours(argument)]
        covered = any(Path(argument).resolve() == _PATH.parent for argument in others)
        self._named = set() if covered else self._named
        config.args = others if covered else [*others, str(_PATH)]

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if metafunc.definition.path != _PATH:
            return
        fleets = self._sweep.fleets
        if metafunc.definition.name == "test_node":
            rows = [(fleet.target, member.name) for fleet in fleets for member in fleet.members]
        else:
            rows = [(fleet.target, "") for fleet in fleets]
        ids = [self._sweep.blank(*row).name.partition("[")[2][:-1] for row in rows]
        metafunc.parametrize("_seatrial_swept", rows, ids=ids)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        """A node's test brings its node type's, which holds the coverage. That one alone brings all its nodes."""
        ours = [item for item in items if _subject(item)]
        items[:] = [item for item in items if item.path != _PATH or (_subject(item) and self._is_named(item))]
        yield
        kept = {(target.id, node) for target, node in filter(None, map(_subject, items))}
        with_nodes = {target for target, node in kept if node}

        def stays(item: pytest.Item) -> bool:
            target, node = _subject(item) or (None, "")
            assert target is not None
            return not node or (target.id, node) in kept if target.id in with_nodes else (target.id, "") in kept

        chosen = list(filter(stays, ours))
        _reselect(config, chosen)
        # Last, so that no ordinary check waits for the sweep.
        items[:] = [item for item in items if item.path != _PATH] + chosen

    @pytest.fixture
    def swept(self, request: pytest.FixtureRequest, _seatrial_swept: tuple[Target, str]) -> Swept:
        """For the sweep's own tests."""
        case = self._case(*_seatrial_swept)
        if case.red:
            case = case.model_copy(update={"description": request.function.__doc__})
        request.node.stash[CASE] = case
        return Swept(case)

    def _is_named(self, item: pytest.Item) -> bool:
        return not self._named or not self._named.isdisjoint((item.name, item.name.partition("[")[0]))

    def _case(self, target: Target, node: str) -> CaseRecord:
        verdicts, root = self._wait(target)
        verdict = verdicts.nodes.get(node, verdicts.fleet)
        update = {"jobs": verdict.jobs, "metrics": verdict.metrics, "notes": verdict.notes, "suspect": verdict.suspect}
        case = self._sweep.blank(target, node).model_copy(update={**update, "outcome": "passed"})
        if verdict.skipped:
            cause = verdict.finding and verdict.finding.cause
            echo_of = (root or fleet_id(target)) if verdict.echo else None
            skip = {"summary": one_line(verdict.skipped), "echo_of": echo_of}
            return case.model_copy(update={**skip, "outcome": "skipped", "cause": cause})
        if verdict.finding is None:
            return case
        case = with_finding(case, verdict.finding)
        if root and not node:
            return case.model_copy(update={"outcome": "skipped", "echo_of": root})
        ids = [case.id, *([node_id(target, verdict.partner)] if verdict.partner else [])]
        rerun = self._context.command(f"--site-stack={target.stack.name}", self._scope, *ids)
        return case.model_copy(update={"rerun": rerun})

    def _wait(self, target: Target) -> tuple[GroupVerdicts, str | None]:
        """With the id of the ordinary check that already reports the fault of all these nodes, if there is one."""
        if target.id not in self._verdicts:
            letter, closed = self._sweep.letter(target), self._sweep.post / "closed"
            while not closed.exists() and not letter.exists():
                if self._parent not in (None, os.getppid()):
                    # The controller was killed, so no answer will come and nobody would read the verdict.
                    os._exit(1)
                time.sleep(0.1)
            lost = GroupVerdicts(NodeVerdict(Finding(Cause.INTERRUPTED, "the sweep ended without a verdict")), {})
            verdicts: GroupVerdicts = pickle.loads(letter.read_bytes()) if letter.exists() else lost
            root = self._reported_by(target, verdicts.common) if verdicts.common else None
            self._verdicts[target.id] = verdicts, root
        return self._verdicts[target.id]

    def _reported_by(self, target: Target, finding: Finding) -> str | None:
        needs = tuple(getattr(bundled_jobs(), name).definition for name in _SAME_ROOTS)
        base = next(each for each in self._context.site.targets if each.id == target.id)
        stand_in = Planned(Definition(lambda _: None, "sweep", needs, ""), base, Case(target, target.id), Job(run=":"))
        return self._jobs.echo_of(stand_in, finding)


def _subject(item: pytest.Item) -> tuple[Target, str] | None:
    """None for another test, and for the skipped one that pytest makes when there is no node."""
    found = item.callspec.params.get("_seatrial_swept") if hasattr(item, "callspec") else None
    return found if isinstance(found, tuple) else None


def _reselect(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    """Keep pytest's count of deselected tests true."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None and "deselected" in reporter.stats:
        back = set(items)
        reporter.stats["deselected"] = [item for item in reporter.stats["deselected"] if item not in back]
