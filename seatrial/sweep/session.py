"""--site-sweep in the process that owns the run: the nodes are listed once, and swept on the dispatcher's thread."""

from __future__ import annotations

import pickle
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from seatrial.causes import Finding
from seatrial.dispatch.allocations import Ledger
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.run_folder import FolderInUse
from seatrial.plugin.dry_run import Previewing
from seatrial.plugin.last_failed import LastFailed
from seatrial.plugin.requesting import Selection
from seatrial.plugin.sweep import Sweep, named_tests, wants_sweep
from seatrial.record import CaseRecord
from seatrial.run.budget import over_budget
from seatrial.run.session import Controller
from seatrial.run.settings import Context
from seatrial.schedulers.slurm.inventory import SlurmNodes
from seatrial.site.model import SiteError
from seatrial.sweep.driver import Driver
from seatrial.sweep.jobs import SweepJobs
from seatrial.sweep.names import FILE, fleet_id, node_id
from seatrial.sweep.rounds import GroupSweep
from seatrial.sweep.selection import NodeGroup, parse_hostlist, select_nodes, sweeping_targets, within_budget
from seatrial.sweep.state import read_saved_sweep, read_tested_nodes, save_sweep, update_tested_nodes
from seatrial.sweep.submission import Feeder
from seatrial.sweep.verdicts import judge

_HANDED = "seatrial-sweep"


def plan_sweep(config: pytest.Config, context: Context) -> Sweep | None:
    """None if none was asked for. Raises SiteError or FolderInUse."""
    option, site, named = config.option, context.site, named_tests(config)
    roll = read_saved_sweep(context.run) if option.site_resume else None
    if not wants_sweep(config):
        if named is not None:
            raise SiteError(f"{FILE} needs --site-sweep or --site-nodes")
        if roll is not None:
            raise FolderInUse(f"the run in {context.run.path} was a sweep: resume it with the same options")
        return None
    if site.scheduler != "slurm":
        raise SiteError(f"a sweep needs Slurm's nodes, and site {site.name} has `scheduler: {site.scheduler}`")
    wanted = None if option.site_nodes is None else parse_hostlist(option.site_nodes)
    if roll is not None:
        targets = {target.id: target for target in sweeping_targets(site)}
        if roll.wanted != wanted or not roll.members.keys() <= targets.keys():
            raise FolderInUse(f"the run in {context.run.path} swept other nodes: resume it with the same options")
        fleets = [NodeGroup(targets[name], members) for name, members in roll.members.items()]
    else:
        fleets = select_nodes(site, wanted, lambda cluster: SlurmNodes(cluster).inventory())
        if site.sweep.budget and wanted is None and not any(name.startswith("test_node[") for name in named or ()):
            rota = read_tested_nodes(site.history)
            again = rota.red if config.getoption("lf", False) else ()
            fleets = [within_budget(fleet, site.sweep.budget, rota.tested, again) for fleet in fleets]
    _refuse_unknown(named or (), fleets)
    post = Path(tempfile.mkdtemp(prefix="seatrial-"))
    config.add_cleanup(lambda: shutil.rmtree(post, ignore_errors=True))
    return Sweep(tuple(fleets), wanted, post)


def handed_sweep(config: pytest.Config) -> Sweep | None:
    """In an xdist worker."""
    handed = getattr(config, "workerinput", {}).get(_HANDED)
    sweep: Sweep | None = handed and pickle.loads(handed)
    return sweep


def _refuse_unknown(named: Sequence[str], fleets: Sequence[NodeGroup]) -> None:
    if named and not any(fleet.trouble for fleet in fleets):
        ids = {fleet_id(fleet.target) for fleet in fleets} | {f"{FILE}::test_sweep", f"{FILE}::test_node"}
        ids |= {node_id(fleet.target, member.name) for fleet in fleets for member in fleet.members}
        for name in named:
            if f"{FILE}::{name}" not in ids:
                raise SiteError(f"this sweep has no {name}; --collect-only lists what it has")


def _surveys(config: pytest.Config, context: Context, sweep: Sweep, selection: Selection) -> Iterator[GroupSweep]:
    ids = {case.id for case in selection.cases}
    for fleet in sweep.fleets:
        if fleet_id(fleet.target) in ids:
            selected = {member.name for member in fleet.members if node_id(fleet.target, member.name) in ids}
            probes = SweepJobs(context.site, context.run, fleet.target)
            yield GroupSweep(context.site, fleet, probes, selected, last_failed=config.getoption("lf", False))


def _forecast(surveys: Sequence[GroupSweep]) -> list[tuple[PreparedJob, int]]:
    try:
        return [found for survey in surveys for found in survey.forecast()]
    except SiteError as error:
        raise pytest.UsageError(str(error)) from None


class SweepPreviewing(Previewing):
    """One job of each kind is listed and validated, and all are counted."""

    def __init__(self, config: pytest.Config, context: Context, sweep: Sweep) -> None:
        super().__init__(config, context)
        self._sweep = sweep

    def receive(self, selection: Selection) -> None:
        surveys = list(_surveys(self._config, self._context, self._sweep, selection))
        samples = []
        for ticket, count in _forecast(surveys):
            samples.append(replace(ticket, label=ticket.label + f" and {count - 1:,} more like it" * (count > 1)))
            self.unlisted += [ticket] * (count - 1)
        for survey in surveys:
            if not any(not member.obstacle for member in survey.members) and self._config.option.site_plan:
                why = survey.fleet.trouble or "Slurm shows no usable node of it"
                line = f"Node type {survey.fleet.target.node_type.name} cannot be swept: {why}"
                self._config.get_terminal_writer().line(line, yellow=True)
                self._status = pytest.ExitCode.TESTS_FAILED
        super().receive(replace(selection, tickets=[*selection.tickets, *samples]))


class SweepController(Controller):
    """Also the dispatcher's Rider."""

    def __init__(
        self, config: pytest.Config, context: Context, last_failed: LastFailed, junit: Path | None, sweep: Sweep
    ) -> None:
        super().__init__(config, context, last_failed, junit)
        self._sweep = sweep
        self._surveys: list[GroupSweep] = []
        self._driver: Driver | None = None
        swept = {target.node_type.name for target in sweeping_targets(context.site)}
        for name in sorted({target.node_type.name for target in context.site.targets} - swept):
            self._notes.append(f"Node type {name} is not swept: none of its stacks lists tensorflow or torch.")

    def begin(self, selection: Selection) -> None:
        self._surveys = list(_surveys(self._config, self._context, self._sweep, selection))
        all_jobs = [*selection.tickets, *(ticket for ticket, count in _forecast(self._surveys) for _ in range(count))]
        refusal = selection.refusal or over_budget(all_jobs, self._context.site.limits)
        blanks = {case.id: case for survey in self._surveys for case in self._blanks(survey)}
        self.service.rider = self
        super().begin(replace(selection, refusal=refusal, cases=[blanks.get(c.id, c) for c in selection.cases]))

    @pytest.hookimpl(optionalhook=True, specname="pytest_configure_node")
    def pytest_configure_node_for_sweep(self, node: Any) -> None:
        node.workerinput[_HANDED] = pickle.dumps(self._sweep)

    def ride(self, ledger: Ledger) -> None:
        if self._driver is None:
            if self._surveys and not any(fleet.trouble for fleet in self._sweep.fleets):
                with suppress(OSError):
                    save_sweep(self._context.run, self._sweep.wanted, self._sweep.fleets)
            self._driver = self._new_driver(ledger)
        self._driver.step()

    def alight(self, ledger: Ledger, finding: Finding) -> None:
        try:
            (self._driver or self._new_driver(ledger)).close(finding)
        finally:
            (self._sweep.post / "closed").touch()

    def _new_driver(self, ledger: Ledger) -> Driver:
        site, run = self._context.site, self._context.run
        feeder = Feeder(site, run, ledger, lambda cluster: SlurmNodes(cluster).states(), time.monotonic)
        return Driver(self._surveys, feeder, self._post)

    def _post(self, survey: GroupSweep) -> None:
        verdicts, refused = judge(survey), survey.refused()
        survey.readings.clear()
        draft = self._sweep.post / "draft"
        draft.write_bytes(pickle.dumps(verdicts))
        draft.replace(self._sweep.letter(survey.fleet.target))
        judged = {name: v.finding is not None for name, v in verdicts.nodes.items() if not v.skipped}
        # A history that cannot be written is reported at the close.
        with suppress(OSError):
            update_tested_nodes(self._context.site.history, judged, time.time(), refused)

    def _blanks(self, survey: GroupSweep) -> Iterator[CaseRecord]:
        for name in ("", *(member.name for member in survey.members)):
            yield self._sweep.blank(survey.fleet.target, name)
