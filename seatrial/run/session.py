"""The process that owns a run: it takes the folder, drives the dispatcher, and closes with the reports."""

from __future__ import annotations

import hashlib
import pickle
import shutil
import tempfile
import time
from collections.abc import Generator
from datetime import datetime, timezone
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pytest

from seatrial.causes import Cause, Finding
from seatrial.dispatch.allocations import unusable_workdir
from seatrial.dispatch.cleanup import leftover_warnings
from seatrial.dispatch.runner import Service
from seatrial.files import state_home
from seatrial.jobs.run_folder import FolderInUse, new_claim
from seatrial.plugin.last_failed import LastFailed
from seatrial.plugin.progress import Display
from seatrial.plugin.requesting import Selection
from seatrial.plugin.tally import Tally
from seatrial.record import JobRecord, RunRecord
from seatrial.reports.terminal import summary
from seatrial.run import finish as closing
from seatrial.run.budget import over_budget
from seatrial.run.settings import Context
from seatrial.run.signals import handle_signals

_INSIST_SECONDS = 10.0
"""A signal this long after the first also breaks out of a test's own code."""
_LOCAL = 'Run by the local scheduler: its "nodes" were processes on one machine.'


class Controller:
    def __init__(self, config: pytest.Config, context: Context, last_failed: LastFailed, junit: Path | None) -> None:
        self._config, self._context, self._last_failed, self._junit = config, context, last_failed, junit
        site, run = context.site, context.run
        settings = hashlib.sha256(repr((site.scheduler, site.targets)).encode(errors="replace")).hexdigest()
        self._resumed: bool = config.option.site_resume
        if self._resumed:
            self._claim = run.resume(settings)
        else:
            run.refuse_if_used()
            self._claim = new_claim(context.run_id, site.name, settings, site.scheduler)
        self._notes = leftover_warnings(run)
        self._reports = run.path
        self._owns_folder = self._resumed
        self._selection: Selection | None = None
        self._signal: tuple[str, float] | None = None
        self._closing = False
        self._record: RunRecord | None = None
        self._tally = Tally()
        self._counter = Path(tempfile.mkdtemp(prefix="seatrial-")) if config.getoption("tx", None) else None
        display = Display(config)
        self.service = Service(
            site, run, self._claim, counter=self._counter, on_change=display.changed, on_step=display.stepped
        )
        config.pluginmanager.register(display, "seatrial-display")
        config.pluginmanager.register(self._tally, "seatrial-tally")
        handle_signals(config, self._signalled)

    def begin(self, selection: Selection) -> None:
        """Take the run folder and submit everything."""
        if refusal := selection.refusal or over_budget(selection.tickets, self._context.site.limits):
            raise pytest.UsageError(refusal)
        self._selection = selection
        self._take_folder()
        if obstacle := closing.refusal(self._context):
            # `latest` stays with the run that is in the way, so that --site-resume and `seatrial cancel` find it.
            self.service.stop(obstacle)
        else:
            self._point_latest()
        closing.begin(self._context, self._make_record("the run was killed, or is still going"), self._junit)
        self.service.request(selection.tickets)
        self.service.start(resume=self._resumed)
        selection.tickets.clear()

    def pytest_report_header(self) -> str:
        return f"site: {self._context.site.name}, run folder: {self._context.run.path}"

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self) -> None:
        if self._config.pluginmanager.has_plugin("terminalreporter"):
            for note in self._notes:
                self._config.get_terminal_writer().line(f"warning: {note}", yellow=True)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["seatrial"] = pickle.dumps((self._context, self._counter))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        if self._selection is None and self._counter is not None:
            selection = Selection.receive(self._counter)
            if selection is None:
                raise pytest.Session.Interrupted("errors during collection")
            self.begin(selection)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # xdist's other workers would go on waiting for their jobs.
        if report.failed and self._tally.note_maxfail(self._config.option.maxfail):
            self.service.stop(Finding(Cause.INTERRUPTED, "the run was stopped at an earlier failure (-x, --maxfail)"))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        self._closing = True
        self.service.close()
        if session.exitstatus != pytest.ExitCode.USAGE_ERROR or self._selection is not None:
            session.exitstatus = self._close(int(session.exitstatus))
        elif self._resumed:
            self._context.run.release(self._claim, finished=False, jobs_left=True)
        yield

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
        yield
        if self._record is not None:
            terminalreporter.section("seatrial")
            record = self._record
            verdict = ["No check gave a verdict, so this run is not green."] if record.status == 5 else summary(record)
            for line in [*verdict, *record.notes, f"Reports: {record.folder}"]:
                terminalreporter.line(line)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.service.close()
        if self._counter is not None:
            shutil.rmtree(self._counter, ignore_errors=True)

    def _signalled(self, name: str) -> None:
        self._signal = self._signal or (name, time.monotonic())
        self.service.stop(Finding(Cause.INTERRUPTED, f"the run was stopped by {self._signal[0]}"))
        if time.monotonic() - self._signal[1] > _INSIST_SECONDS and not self._closing:
            raise KeyboardInterrupt

    def _take_folder(self) -> None:
        run = self._context.run
        if self._resumed:
            return
        try:
            run.create(self._claim)
        except FolderInUse as error:
            self._selection = None
            raise pytest.UsageError(str(error)) from None
        except OSError as error:
            self.service.stop(unusable_workdir(run, error))
            self._reports = state_home() / ".reports" / self._claim.id
            return
        self._owns_folder = True

    def _point_latest(self) -> None:
        if self._owns_folder and not self._resumed and self._config.option.site_dir is None:
            self._context.run.point_latest()

    def _close(self, status: int) -> int:
        if self._selection is None:
            self._take_folder()
            self._point_latest()
        if self.service.trouble:
            advice = f"run `seatrial cancel {self._context.run.path}`"
            self._notes.append(f"Jobs may be left ({self.service.trouble}): {advice}.")
        record = self._make_record("the run ended before this check was judged")
        status = self._tally.status(record.cases, status, signalled=self._signal is not None)
        status = status or int(bool(self.service.trouble))
        record = record.model_copy(update={"status": status, "ended": datetime.now(timezone.utc)})
        record, troubles = closing.close(self._context, record, self._tally.fingerprints, self._junit)
        self._record = record.model_copy(
            update={"notes": (*record.notes, *troubles), "status": record.status or int(bool(troubles))}
        )
        self._last_failed.remember(record.cases)
        if self._owns_folder:
            # A resumed run that could not be collected has not touched the jobs that it came for.
            left = bool(self.service.trouble) or (self._resumed and self._selection is None)
            self._context.run.release(
                self._claim, finished=status != pytest.ExitCode.INTERRUPTED and not left, jobs_left=left
            )
        return int(self._record.status)

    def _make_record(self, why_unjudged: str) -> RunRecord:
        site, option = self._context.site, self._config.option
        selection = self._selection or Selection()
        finding = self.service.stopped_by if self._closing and self._signal else None
        cases = self._tally.cases(
            selection.cases,
            finding or Finding(Cause.INTERRUPTED, why_unjudged),
            lambda name: self._jobs(selection, name),
        )
        chosen = self._config.args_source is pytest.Config.ArgsSource.ARGS
        return RunRecord(
            id=self._claim.id,
            site=site.name,
            description=site.description,
            scheduler=site.scheduler,
            seatrial=version("pytest-seatrial"),
            folder=str(self._reports),
            started=datetime.fromisoformat(self._claim.started),
            overrides=self._context.overrides,
            partial=bool(selection.deselected or option.site_stack or chosen),
            notes=(*self._notes, *([_LOCAL] if site.scheduler == "local" else [])),
            cases=cases,
        )

    def _jobs(self, selection: Selection, test: str) -> tuple[JobRecord, ...]:
        key = selection.keys.get(test, "")
        last = (self.service.outcome(key) or [None])[-1]
        if last is None or last.job_id is None:
            return ()
        script = self._context.run.job(key) / "job.sh"
        return (JobRecord(id=last.job_id, nodes=last.nodes, seconds=last.seconds, script=str(script)),)
