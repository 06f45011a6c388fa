"""--site-plan, and pytest's own ways of looking without running, such as --collect-only."""

from __future__ import annotations

from collections.abc import Sequence

import pytest

from seatrial.causes import Cause, Finding
from seatrial.dispatch.runner import Outcome
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import Attempt
from seatrial.plugin.requesting import Selection
from seatrial.run.budget import over_budget, plan_lines
from seatrial.run.settings import Context
from seatrial.schedulers.protocol import NotInstalled, Unreachable
from seatrial.schedulers.slurm.scheduler import Slurm


class Previewing:
    """Also a Desk that runs nothing."""

    def __init__(self, config: pytest.Config, context: Context) -> None:
        self._config, self._context = config, context
        self._tickets: list[PreparedJob] | None = None
        self._status = pytest.ExitCode.OK
        self.unlisted: list[PreparedJob] = []
        """Jobs that count towards the cost, but are like one that is listed."""
        if config.option.site_plan:
            context.run.refuse_if_used()

    def request(self, tickets: Sequence[PreparedJob]) -> None:
        """Nothing is submitted."""

    def wait(self, key: str) -> Outcome:
        return (Attempt("", finding=Finding(Cause.NEVER_STARTED, "this pytest was told not to run tests")),)

    def receive(self, selection: Selection) -> None:
        if selection.refusal:
            raise pytest.UsageError(selection.refusal)
        self._tickets = selection.tickets

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool | None:
        if not self._config.option.site_plan or self._tickets is None:
            return None
        run, tickets = self._context.run, self._tickets
        try:
            for ticket in tickets:
                run.write_job(ticket.key, ticket.files)
            run.prepare()
        except OSError as error:
            raise pytest.UsageError(f"cannot write the scripts to {run.path}: {error.strerror}") from None
        objections, remark = self._validate(tickets)
        writer = self._config.get_terminal_writer()
        for line in [*plan_lines(tickets, run, objections, self.unlisted), remark]:
            writer.line(line)
        if refusal := over_budget([*tickets, *self.unlisted], self._context.site.limits):
            raise pytest.UsageError(refusal)
        return True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        session.exitstatus = session.exitstatus or self._status

    def _validate(self, tickets: Sequence[PreparedJob]) -> tuple[dict[str, str], str]:
        slurm, objections = Slurm(self._context.site.pass_env), {}
        queued = [ticket for ticket in tickets if not ticket.shape.local]
        try:
            for ticket in queued:
                if objection := slurm.validate(self._context.run.job(ticket.key) / "job.sh", ticket.request):
                    objections[ticket.key] = objection
        except NotInstalled:
            return {}, "There is no Slurm on this machine, so the scripts were not validated."
        except Unreachable as error:
            self._status = pytest.ExitCode.TESTS_FAILED
            return objections, f"Slurm does not answer, so the scripts were not validated: {error}"
        if objections:
            self._status = pytest.ExitCode.TESTS_FAILED
            return objections, f"Slurm would not run {len(objections)} of {len(queued)} jobs. Nothing was submitted."
        listed = " listed" if self.unlisted else ""
        return (
            {},
            f"Slurm accepts all {len(queued)}{listed} jobs. Nothing was submitted." if queued else "Nothing was run.",
        )
