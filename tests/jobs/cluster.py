"""A stand-in scheduler on a clock that the test moves: for hours of waiting, and orders of events that are rare."""

import itertools
from dataclasses import dataclass

from seatrial.causes import Cause, Finding
from seatrial.dispatch.dispatcher import Dispatcher
from seatrial.dispatch.state import State
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import Shape
from seatrial.jobs.run_folder import RunFolder
from seatrial.schedulers.protocol import Handle, LimitReached, Phase, Postmortem, QueueEntry, Resources, Unreachable
from seatrial.schedulers.slurm.scheduler import Slurm
from seatrial.site.model import Limits

PREFIX = "seatrial-test-"
STATES = {"good": "COMPLETED", "bad": "FAILED", "killed": "TIMEOUT", "preempted": "PREEMPTED", "lost": "COMPLETED"}


@dataclass
class Fate:
    """`end` is a key of STATES, or `hangs`. A lost job leaves no exit record, and the scheduler forgets it."""

    wait: float = 0
    run: float = 0
    end: str = "good"


@dataclass
class Job:
    id: str
    name: str
    folder: object
    fate: Fate
    submitted: float
    state: str = "PENDING"
    ended: float | None = None


class Cluster(Slurm):
    """It replaces all of Slurm that talks to the cluster, and keeps its words."""

    def __init__(self, folder, fate, mishap=lambda what: False, submit_limit=None):
        """`fate()` is asked for each job. `mishap(what)` says whether that goes wrong this time."""
        self.run = RunFolder(folder)
        self.run.events.mkdir(parents=True)
        self.now, self.jobs, self.queries = 0.0, [], []
        self._fate, self._mishap, self._submit_limit = fate, mishap, submit_limit
        self._ids = itertools.count(100)

    @property
    def live(self):
        return [job for job in self.jobs if job.ended is None]

    def dispatcher(self, keys, *, resume=False, on_change=lambda entry: None, stall=300, **limits):
        limits = Limits.model_construct(**limits)
        dispatcher = Dispatcher(self.run, PREFIX, {"slurm": self}, limits, on_change, lambda: self.now, self.sleep)
        if resume:
            dispatcher.reattach()
        for key in keys:
            shape = Shape(records=False, minutes=600)
            dispatcher.request(
                PreparedJob(key, key, "slurm", shape, Resources(minutes=600), stall, limits.queue_wait, {"job.sh": ""})
            )
        return dispatcher

    def drive(self, dispatcher, tick, until):
        """True if all jobs were done by then."""
        while self.now < until:
            dispatcher.step()
            if all(entry.state is State.DONE for entry in dispatcher.by_job.values()):
                return True
            self.sleep(tick)
        return False

    def close(self, dispatcher):
        return dispatcher.close(Finding(Cause.INTERRUPTED, "closed"))

    def sleep(self, seconds):
        self.now += seconds
        for job in self.live:
            if job.state == "PENDING" and self.now >= job.submitted + job.fate.wait:
                job.state = "RUNNING"
                self.run.log(job.folder.name, job.id).write_text("@seatrial-job stage start\n")
                self._post(job, "start", "")
            if job.fate.end != "hangs" and self.now >= job.submitted + job.fate.wait + job.fate.run:
                job.state, job.ended = STATES[job.fate.end], self.now
                if (status := {"good": 0, "bad": 1}.get(job.fate.end)) is not None:
                    self.run.log(job.folder.name, job.id).write_text(f"@seatrial-job end {status}\n")
                    self._post(job, "exit", status)

    def submit(self, name, script, request):
        if self._mishap("submission lost"):
            raise Unreachable("Socket timed out")
        if self._submit_limit and len(self.live) >= self._submit_limit:
            raise LimitReached("AssocMaxSubmitJobLimit")
        self.jobs.append(Job(str(next(self._ids)), name, script.parent, self._fate(), self.now))
        if self._mishap("answer lost"):
            raise Unreachable("Socket timed out")
        return Handle(self.jobs[-1].id)

    def poll(self, prefix, clusters):
        self.queries.append(self.now)
        if self._mishap("query"):
            raise Unreachable("Unable to contact slurm controller")
        shown = [job for job in self.jobs if job.ended is None or job.fate.end != "lost"]
        return [self._sighting(job) for job in shown if job.ended is None or self.now - job.ended < 300]

    def cancel(self, handles):
        if self._mishap("cancel"):
            raise Unreachable("Socket timed out")
        for job in self.live:
            if Handle(job.id) in handles:
                job.state, job.ended = "CANCELLED", self.now

    def obstacle(self, sighting, request):
        return "BadConstraints" if self._mishap("reason") else None

    def postmortem(self, handle):
        self.queries.append(self.now)
        return Postmortem()

    def recognise(self, name, script, handle):
        pass

    def closed_nodes(self, nodes, cluster):
        return {}

    def dead_nodes(self, nodes, cluster):
        self.queries.append(self.now)
        return []

    def _sighting(self, job):
        phase = {"PENDING": Phase.PENDING, "RUNNING": Phase.RUNNING}.get(job.state, Phase.ENDED)
        if phase is not Phase.PENDING and self._mishap("odd state"):
            phase = Phase.ENDING if phase is Phase.ENDED else Phase.PAUSED
        return QueueEntry(Handle(job.id), job.name, phase, job.state)

    def _post(self, job, kind, status):
        (self.run.events / f"{job.id}.{kind}").write_text(f"{job.name}\nn1\n0 {job.fate.run}\n{status}\n")
