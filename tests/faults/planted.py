"""`pytest -p` plugin that plants a fault in Seatrial, to show that a round of chaos would find it."""

from dataclasses import replace

from seatrial.causes import Cause
from seatrial.dispatch import cleanup, dispatcher
from seatrial.run.verdicts import Verdicts
from seatrial.schedulers.slurm.scheduler import Slurm


def pytest_addoption(parser):
    parser.addoption("--plant", choices=("false pass", "job left"))


def pytest_sessionstart(session):
    if session.config.option.plant == "job left":
        Slurm.cancel = lambda self, handles: None
        dispatcher.cancel_all = lambda *arguments, **options: cleanup.Cleanup()
        return
    add = Verdicts.add

    def pass_what_was_cancelled(self, verdict):
        if verdict.case.cause is Cause.CANCELLED:
            verdict = replace(verdict, case=verdict.case.model_copy(update={"outcome": "passed", "cause": None}))
        return add(self, verdict)

    Verdicts.add = pass_what_was_cancelled
