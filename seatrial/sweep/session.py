"""A whole sweep. It lists the nodes once, adds its jobs to a run as an observer, and gives a verdict on each node."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from seatrial.causes import Cause, Finding
from seatrial.dispatch.dispatcher import Dispatcher
from seatrial.dispatch.runner import Observer
from seatrial.hosts import fold_hosts, parse_hostlist
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.run_folder import FolderInUse
from seatrial.jobs.script import JobRenderer
from seatrial.record import SWEEP_TESTS, CaseRecord
from seatrial.run.case_records import one_line, with_finding
from seatrial.run.selection import Selection, Verdict
from seatrial.run.settings import RunSettings
from seatrial.schedulers.registry import all_schedulers
from seatrial.site.model import SiteError, Target, id_part
from seatrial.sweep.driver import SweepDriver
from seatrial.sweep.jobs import SweepJobs
from seatrial.sweep.rounds import GroupSweep
from seatrial.sweep.selection import NodeGroup, framework_choices, select_nodes, sweeping_targets, within_budget
from seatrial.sweep.state import read_saved_sweep, read_tested_nodes, save_sweep, update_tested_nodes
from seatrial.sweep.submission import SweepSubmitter
from seatrial.sweep.verdicts import GroupVerdicts, NodeVerdict, judge
from seatrial.text import counted

_SAME_ROOTS = ("imports[", "gpus[", "mnist[", "allreduce[", "hardware[")
"""How the names start of the bundled jobs that a fault of all nodes would take down too."""


class Sweep(Observer):
    def __init__(self, settings: RunSettings, nodes: str | None, named: Sequence[str], *, last_failed: bool) -> None:
        """`nodes` is --site-nodes, and `named` the tests on the command line. Raises SiteError or FolderInUse."""
        site = settings.site
        self._settings, self._last_failed = settings, last_failed
        self._renderer = JobRenderer(site, settings.folder)
        self._scheduler = self._renderer.schedulers[site.scheduler]
        if self._scheduler.inventory is None:
            able = " or ".join(each.title for _, each in all_schedulers() if each.inventory)
            raise SiteError(f"a sweep needs {able}'s nodes, and site {site.name} has `scheduler: {site.scheduler}`")
        self._inventory = self._scheduler.inventory
        try:
            self._wanted = None if nodes is None else parse_hostlist(nodes, "--site-nodes")
        except ValueError as error:
            raise SiteError(str(error)) from None
        self._groups = self._saved_groups() or self._new_groups(named)
        self._refuse_unknown(named)
        self._selection = Selection()
        self._sweeps: list[GroupSweep] = []
        self._driver: SweepDriver | None = None
        self._verdicts: dict[str, GroupVerdicts] = {}
        self._stopped = False
        self._news = threading.Condition()

    def blank_cases(self) -> list[CaseRecord]:
        """What stands in the report until there are verdicts: a case for each node type, and for each node."""
        return [
            CaseRecord(id=_case_id(group.target, node), outcome="error", target=group.target.id, node=node)
            for group in self._groups
            for node in ("", *(node.name for node in group.nodes))
        ]

    def notes(self) -> list[str]:
        """A line for each node type that cannot be swept."""
        site = self._settings.site
        left_out = {each.node_type.name for each in site.targets} - {
            each.node_type.name for each in sweeping_targets(site)
        }
        return [
            f"Node type {name} is not swept: none of its stacks lists {framework_choices()}."
            for name in sorted(left_out)
        ]

    def select(self, selection: Selection) -> list[tuple[PreparedJob, int]]:
        """Sweep the nodes whose tests are selected. Returns a sample of each kind of job, and how many it will take."""
        self._selection, ids = selection, {test.case.id for test in selection.tests}
        for group in self._groups:
            if _case_id(group.target) in ids:
                selected = {node.name for node in group.nodes if _case_id(group.target, node.name) in ids}
                jobs = SweepJobs(self._settings.site, self._renderer, group.target)
                self._sweeps.append(
                    GroupSweep(self._settings.site, group, jobs, selected, last_failed=self._last_failed)
                )
        return [found for sweep in self._sweeps for found in sweep.forecast()]

    def obstacles(self) -> list[str]:
        """A line for each selected node type that has no node to run on."""
        unusable = f"{self._scheduler.title} shows no usable node of it"
        return [
            f"Node type {sweep.group.target.node_type.name} cannot be swept: {sweep.group.trouble or unusable}"
            for sweep in self._sweeps
            if all(node.obstacle for node in sweep.nodes)
        ]

    def power_notes(self) -> list[str]:
        """A line if the sweep would have nodes switched on, which in a cloud costs money."""
        off = [node.name for sweep in self._sweeps for node in sweep.nodes if node.powered_down and not node.obstacle]
        what = f"The sweep would switch on {counted(len(off), 'powered-down node')}: {fold_hosts(off)[:500]}."
        return [f"{what} `sweep: {{power_up: false}}` leaves them out."] if off else []

    def verdict(self, blank: CaseRecord) -> Verdict:
        """Wait for the verdict on one of the blank cases."""
        with self._news:
            self._news.wait_for(lambda: blank.target in self._verdicts or self._stopped)
        lost = GroupVerdicts(NodeVerdict(Finding(Cause.INTERRUPTED, "the sweep ended without a verdict")), {})
        verdicts = self._verdicts.get(blank.target, lost)
        target = next(group.target for group in self._groups if group.target.id == blank.target)
        verdict = Verdict(self._case(blank, target, verdicts.nodes.get(blank.node, verdicts.group)))
        if blank.node or verdicts.common is None:
            return verdict
        return replace(verdict, needs=tuple(self._same_roots(target)), words=verdicts.common.summary)

    def on_step(self, dispatcher: Dispatcher) -> None:
        if self._driver is None and self._sweeps and not any(group.trouble for group in self._groups):
            with suppress(OSError):
                save_sweep(self._settings.folder, self._wanted, self._groups)
        self._driver_for(dispatcher).step()

    def on_stop(self, dispatcher: Dispatcher, finding: Finding) -> None:
        try:
            self._driver_for(dispatcher).close(finding)
        finally:
            with self._news:
                self._stopped = True
                self._news.notify_all()

    def _saved_groups(self) -> list[NodeGroup]:
        """The nodes that a killed run had set out to test."""
        folder = self._settings.folder
        saved = read_saved_sweep(folder) if self._settings.resume else None
        if saved is None:
            return []
        targets = {target.id: target for target in sweeping_targets(self._settings.site)}
        if saved.wanted != self._wanted or not saved.members.keys() <= targets.keys():
            raise FolderInUse(f"the run in {folder.path} swept other nodes: resume it with the same options")
        return [NodeGroup(targets[name], nodes) for name, nodes in saved.members.items()]

    def _new_groups(self, named: Sequence[str]) -> list[NodeGroup]:
        site = self._settings.site
        groups = select_nodes(site, self._wanted, self._scheduler)
        if not site.sweep.budget or self._wanted is not None or any(name.startswith("test_node[") for name in named):
            return groups
        tested = read_tested_nodes(site.history)
        again = tested.red if self._last_failed else ()
        return [within_budget(group, site.sweep.budget, tested.tested, again) for group in groups]

    def _refuse_unknown(self, named: Sequence[str]) -> None:
        if named and not any(group.trouble for group in self._groups):
            known = {"test_sweep", "test_node", *(case.name for case in self.blank_cases())}
            for name in named:
                if name not in known:
                    raise SiteError(f"this sweep has no {name}; --collect-only lists what it has")

    def _driver_for(self, dispatcher: Dispatcher) -> SweepDriver:
        if self._driver is None:
            site, folder = self._settings.site, self._settings.folder
            submitter = SweepSubmitter(site, folder, dispatcher, self._inventory.states, time.monotonic)
            self._driver = SweepDriver(self._sweeps, submitter, self._judge)
        return self._driver

    def _judge(self, sweep: GroupSweep) -> None:
        verdicts, refused = judge(sweep), sweep.refused()
        sweep.measurements.clear()
        judged = {name: verdict.finding is not None for name, verdict in verdicts.nodes.items() if not verdict.skipped}
        # A history that cannot be written is reported at the finish.
        with suppress(OSError):
            update_tested_nodes(self._settings.site.history, judged, time.time(), refused)
        with self._news:
            self._verdicts[sweep.group.target.id] = verdicts
            self._news.notify_all()

    def _case(self, blank: CaseRecord, target: Target, verdict: NodeVerdict) -> CaseRecord:
        update = {"jobs": verdict.jobs, "metrics": verdict.metrics, "notes": verdict.notes, "suspect": verdict.suspect}
        proof = {"criteria": verdict.criteria, "warnings": verdict.warnings}
        case = blank.model_copy(update={**update, **proof, "outcome": "passed"})
        if verdict.skipped:
            cause, echo_of = verdict.finding and verdict.finding.cause, _case_id(target) if verdict.echo else None
            skip = {"outcome": "skipped", "summary": one_line(verdict.skipped), "cause": cause, "echo_of": echo_of}
            return case.model_copy(update=skip)
        if verdict.finding is None:
            return case
        scope = "--site-sweep" if self._wanted is None else f"--site-nodes={fold_hosts(self._wanted)}"
        ids = [case.id, _case_id(target, verdict.partner)] if verdict.partner else [case.id]
        rerun = self._settings.command(f"--site-stack={target.stack.name}", scope, *ids)
        return with_finding(case, verdict.finding).model_copy(update={"rerun": rerun})

    def _same_roots(self, target: Target) -> Iterator[str]:
        for start in _SAME_ROOTS:
            for job in self._selection.jobs:
                same_target = job.target.id == target.id and job.target.framework in (None, target.framework)
                if same_target and job.name.startswith(start):
                    yield job.key


def _case_id(target: Target, node: str = "") -> str:
    """The id of a node's test in tests_site/test_sweep.py, or without a node, of the node type's."""
    return (
        f"{SWEEP_TESTS}::test_node[{target.id}/{id_part(node)}]" if node else f"{SWEEP_TESTS}::test_sweep[{target.id}]"
    )
