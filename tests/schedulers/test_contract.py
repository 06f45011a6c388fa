"""What every scheduler must do: the real Slurm, the local scheduler, and a stand-in for a third."""

import inspect
import os
import secrets
import shlex
from dataclasses import replace

import pytest

from seatrial.dispatch.cleanup import cancel_all
from seatrial.jobs.events import Events
from seatrial.jobs.job import Job
from seatrial.jobs.job_logs import read_result
from seatrial.jobs.result import Attempt
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.script import JobRenderer
from seatrial.schedulers.protocol import Ending, Needs, Phase, Postmortem, Scheduler
from seatrial.schedulers.registry import SCHEDULERS
from seatrial.site.loader import load_site
from tests.faults.staging import scripts, verdicts
from tests.jobs.cluster import Cluster
from tests.schedulers.stand_in import StandIn
from tests.support.machine import ROOT, wait_for
from tests.sweep.simulation import SimulatedSlurm

NAMES = ["local", "toy", pytest.param("slurm", marks=pytest.mark.lab)]


class Queue:
    """One scheduler, and the jobs that a test gives it."""

    def __init__(self, admin, name, monkeypatch):
        self.site = replace(load_site(scripts(admin, {"a": "true"}, pass_env=["PASSED"])), scheduler=name)
        monkeypatch.setitem(SCHEDULERS, "toy", StandIn)
        self.run = RunFolder(admin.folder / "a run")
        self.run.events.mkdir(parents=True)
        self.renderer = JobRenderer(self.site, self.run)
        self.scheduler = self.renderer.schedulers[name]
        self.prefix = f"contract-{secrets.token_hex(4)}-"
        self._events, self._seen = Events(self.run.events), []

    def prepare(self, key, line):
        job = self.renderer.render(Job(run=line), self.site.targets[0], key, key)
        self.run.write_job(key, job.files)
        return job

    def submit(self, key, line):
        resources = self.prepare(key, line).resources
        return self.scheduler.submit(self.prefix + key, self.run.job(key) / "job.sh", resources)

    def entries(self, prefix=None):
        return {entry.handle: entry for entry in self.scheduler.poll(prefix or self.prefix, [None])}

    def ending(self, handle):
        entry = wait_for(
            lambda: (found := self.entries()[handle]).phase is Phase.ENDED and found, "its end", interval=0.3
        )
        return self.scheduler.ending_of(entry.state)

    def event(self, handle, kind):
        def posted():
            self._seen += self._events.new()
            return next((event for event in self._seen if (event.job_id, event.kind) == (handle.id, kind)), None)

        return wait_for(posted, f"its {kind} record")


@pytest.fixture(params=NAMES)
def queue(request, admin, monkeypatch):
    if request.param == "slurm":
        lab = request.getfixturevalue("lab")
        for program in ("sbatch", "squeue", "scancel", "scontrol", "sinfo", "sacct"):
            inside = shlex.join(lab.command(f"/usr/bin/{program}"))
            admin.write(f"bin/{program}", f'#!/bin/sh\nexec {inside} "$@"\n').chmod(0o755)
        monkeypatch.setenv("PATH", f"{admin.folder}/bin:{os.environ['PATH']}")
    for name, value in {"HOME": str(admin.folder), "PASSED": "yes", "NOT_PASSED": "yes"}.items():
        monkeypatch.setenv(name, value)
    queue = Queue(admin, request.param, monkeypatch)
    yield queue
    left = cancel_all(queue.scheduler, queue.prefix, [None]).trouble
    # The cluster's own clean-up must not meet the wrappers.
    monkeypatch.undo()
    assert left == ""


@pytest.mark.parametrize("kind", [*SCHEDULERS.values(), StandIn, Cluster, SimulatedSlurm], ids=lambda k: k.__name__)
def test_it_has_every_method_of_the_protocol(kind):
    def arguments(owner):
        public = (name for name, _ in inspect.getmembers(Scheduler, inspect.isfunction) if not name.startswith("_"))
        return {name: len(inspect.signature(getattr(owner, name)).parameters) for name in public}

    assert arguments(kind) == arguments(Scheduler)
    assert len(arguments(kind)) > 10


def test_the_same_needs_give_the_same_request(queue):
    needs = Needs(minutes=7)
    resources = queue.scheduler.resources(needs)
    assert (resources.nodes, resources.minutes) == (1, 7)
    assert {resources, queue.scheduler.resources(needs)} == {resources}
    assert queue.prepare("a", "true").files == queue.prepare("a", "true").files


def test_the_cluster_has_one_name_for_all_who_ask(queue):
    expected = {"local": "", "toy": "toybox", "slurm": "lab (controller login)"}[queue.site.scheduler]
    assert queue.scheduler.cluster_name() == type(queue.scheduler)(()).cluster_name() == expected


def test_validating_submits_nothing(queue):
    key = queue.prefix + "a"
    resources = queue.prepare(key, "true").resources
    assert queue.scheduler.validate(queue.run.job(key) / "job.sh", resources) is None
    assert queue.entries(f"seatrial-{key}") == {}


@pytest.mark.parametrize(("status", "ending"), [(0, Ending.COMPLETED), (3, Ending.FAILED)])
def test_a_job_posts_its_start_and_exit_under_its_id_and_name(queue, status, ending):
    handle = queue.submit("a", f'echo "[$PASSED|$NOT_PASSED]"; exit {status}')
    start, exit = queue.event(handle, "start"), queue.event(handle, "exit")
    assert (start.name, exit.name, exit.status, len(exit.nodes)) == (queue.prefix + "a", queue.prefix + "a", status, 1)
    assert queue.ending(handle) is ending
    shape = queue.prepare("a", "true").shape
    result = read_result(queue.run, "a", shape, queue.site.targets[0], [Attempt("a", handle.id)])
    assert (result.stage, [rank.status for rank in result.ranks]) == ("launch", [status])
    assert "[yes|]" in result.ranks[0].log.read_text()
    assert isinstance(queue.scheduler.postmortem(handle), Postmortem)
    assert queue.scheduler.dead_nodes(exit.nodes, handle.cluster) == []


def test_a_query_shows_only_names_with_the_prefix(queue):
    one, other = queue.submit("one", "sleep 600"), queue.submit("other", "sleep 600")
    queue.event(one, "start")
    assert one != other
    assert set(queue.entries()) == {one, other}
    (entry,) = queue.entries(queue.prefix + "one").values()
    assert (entry.handle, entry.name, entry.phase) == (one, queue.prefix + "one", Phase.RUNNING)


def test_cancelling_ends_that_job_alone_and_can_be_repeated(queue):
    handle, other = queue.submit("a", "sleep 600"), queue.submit("b", "sleep 600")
    queue.event(handle, "start"), queue.event(other, "start")
    queue.scheduler.cancel([handle])
    assert queue.ending(handle) is not Ending.COMPLETED
    queue.scheduler.cancel([handle])
    assert queue.entries()[other].phase is Phase.RUNNING


def test_calls_after_a_hurry_are_answered(queue):
    queue.scheduler.hurry()
    assert queue.ending(queue.submit("a", "true")) is Ending.COMPLETED


def test_an_unknown_word_is_no_clean_end(queue):
    assert queue.scheduler.ending_of("A_STATE_OF_2030") is Ending.LOST


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_a_stand_in_scheduler_runs_checks_through_the_front_door(admin, workers):
    runs = {"good": "true", "bad": "echo 'OSError: [Errno 122] Disk quota exceeded'; exit 1"}
    site = scripts(admin, runs, scheduler="toy", stacks={"plain": {"packages": ["json"]}})
    environment = {"PYTHONPATH": ROOT, "HOME": admin.folder}
    run = admin.pytest(site, "-p", "tests.schedulers.stand_in", *workers, env=environment).expect(1)
    assert verdicts(run) == {"test_imports[plain@default": "passed", "good": "passed", "bad": "filesystem"}
    job = run.case("/bad").properties["job_id"]
    assert (job[:2], len(job)) == ("f2", 7)
    assert run.case("/bad").message.endswith(f"(job {job} on toy1)")
    assert run.record["fingerprints"]["plain@default"]["system Toy"] == "0.7"
    assert "scheduler" in admin.pytest(site).expect(4).stderr
