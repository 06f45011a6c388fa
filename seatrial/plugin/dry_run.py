"""--site-plan, and pytest's own ways of looking without running, such as --collect-only."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import pytest

from seatrial.plugin.collection import plan_of
from seatrial.run import preview
from seatrial.run.budget import refuse_over_budget
from seatrial.run.forecast import forecast
from seatrial.run.module_trial import module_warnings
from seatrial.run.preparing import Preparer
from seatrial.run.selection import Selection
from seatrial.run.settings import RunSettings
from seatrial.site.model import SiteError

if TYPE_CHECKING:
    from seatrial.sweep.session import Sweep

_FIRST_ROUND = "This is the first round of the gate. A job that measures a speed gets more rounds."


class DryRun:
    def __init__(self, config: pytest.Config, settings: RunSettings, sweep: Sweep | None) -> None:
        self._config, self._settings, self._sweep = config, settings, sweep
        self._selection: Selection | None = None
        if config.option.site_plan:
            settings.folder.refuse_if_used()

    def submit(self, selection: Selection) -> None:
        """Keep the selection for the plan. Nothing is submitted."""
        if selection.refusal:
            raise pytest.UsageError(selection.refusal)
        self._selection = selection

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        plan = plan_of(item)
        if (plan and plan.jobs) or "swept" in getattr(item, "fixturenames", ()):
            pytest.skip("this pytest was told not to run tests, so no job was submitted")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._config.option.site_plan or self._config.option.collectonly or self._selection is None:
            return None
        try:
            session.testsfailed += not self._show_plan(self._selection)
        except SiteError as error:
            raise pytest.UsageError(str(error)) from None
        return True

    def _show_plan(self, selection: Selection) -> bool:
        """True if nothing stands in the plan's way. Of a sweep, one job of each kind is listed and all are counted."""
        site, folder = self._settings.site, self._settings.folder
        if self._settings.gate:
            from seatrial.gate.affected import replacement_lines
            from seatrial.gate.turns import first_round

            selection = first_round(selection, self._settings)
            for line in (*replacement_lines(site), *self._settings.notes, *self._settings.untried, _FIRST_ROUND):
                self._config.get_terminal_writer().line(line)
        preparer, writer = Preparer(self._settings), self._config.get_terminal_writer()
        scheduler, here = preparer.renderer.schedulers[site.scheduler], preparer.here
        jobs, unlisted = [preparer.prepare(request) for request in selection.jobs], []
        for job, count in self._sweep.select(selection) if self._sweep else []:
            jobs.append(replace(job, label=f"{job.label} and {count - 1:,} more like it") if count > 1 else job)
            unlisted += [job] * (count - 1)
        obstacles = self._sweep.obstacles() if self._sweep else []
        for line in [*obstacles, *(self._sweep.power_notes() if self._sweep else ())]:
            writer.line(line, yellow=True)
        submitted = [] if here else [*jobs, *unlisted]
        foreseen = forecast(submitted, scheduler, site.limits, preparer.past_jobs)
        preview.write_plan(jobs, foreseen, folder)
        validation = preview.validate(jobs, folder, scheduler, here, are_all=not unlisted)
        objections = validation.objections
        stacks = {request.key: request.target.stack.name for request in selection.jobs}
        lines = [*preview.summary([*jobs, *unlisted], foreseen, stacks, packs=preparer.packs), validation.remark]
        if validation.on_the_cluster:
            lines += module_warnings(site, (request.target for request in selection.jobs))
        if self._config.getoption("verbose", 0) > 0:
            lines += ["", *preview.shared_listing(foreseen), *preview.listing(jobs, folder, objections)]
        else:
            lines += preview.listing([job for job in jobs if job.key in objections], folder, objections)
            lines.append(f"With -v, each job is listed. Their scripts are in {folder.jobs}.")
        for line in lines:
            writer.line(line)
        refuse_over_budget(submitted, site.limits)
        return validation.can_go_ahead and not obstacles
