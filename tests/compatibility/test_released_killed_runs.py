"""Today's code picks up, or clears up, a run of the released version that was killed."""

import re
import signal

import pytest

from tests.faults.staging import Gate
from tests.support.machine import wait_for
from tests.support.own_checks import DISK, TEST_SPEED, OwnChecks, give_home
from tests.support.released import released_version

SWEEP = "tests_site/test_sweep.py"
BROKEN_STACK = {"gone": {"modules": ["tensorflow/0.1"], "packages": ["tensorflow", "horovod"]}}


class KilledRun:
    """A run with a job in each state. `ids` has the jobs that it had submitted."""

    def __init__(self, admin, tmp_path_factory):
        gates = {name: Gate(admin, name) for name in ("cancelled", "running", "unseen")}
        runs = {
            "finished": {"run": "true"},
            "failed": {"run": "exit 3"},
            **{name: gate.script for name, gate in gates.items()},
            "pending": {"run": "true", "sbatch": {"begin": "now+20minutes"}},
            "waiting": {"run": "true"},
        }
        self.lab, self.own = admin.lab, OwnChecks(admin, scripts=runs, limits={"jobs": 4})
        self.own.write(DISK, TEST_SPEED)
        self.own.will_measure(disk="100 held")
        self.paths = [self.own.folder, "tests_site"]
        self.gates = gates | {"workload": self.own.gate}

        with released_version(admin, tmp_path_factory):
            going = self.own.start(paths=self.paths)
        self.ids = {name: going.until(gate.arrived, name)[0] for name, gate in self.gates.items()}
        self.lab.run("scancel", self.ids["cancelled"])
        (self.ids["pending"],) = going.until(lambda: [job.id for job in self.lab.queue() if job.reason == "BeginTime"])
        going.signal(signal.SIGKILL)
        going.wait()
        gates["unseen"].open()
        wait_for(lambda: len(self.lab.queue()) == 3, "a job to end after the kill", interval=0.3)
        assert len(self.lab.history()) == 7


def short_name(case):
    return "workload" if case.name.startswith("test_speed") else case.name.rstrip("]").rpartition("/")[2]


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_a_killed_run_is_resumed_with_no_job_doubled(lab_admin, tmp_path_factory, workers):
    lab, killed = lab_admin.lab, KilledRun(lab_admin, tmp_path_factory)
    going = killed.own.start("--site-resume", *workers, paths=killed.paths)
    going.until(lambda: len(lab.history()) > 7, "the last job to be submitted")
    lab.run("scontrol", "update", f"job={killed.ids['pending']}", "StartTime=now")
    for gate in killed.gates.values():
        gate.open()
    run = going.wait().expect(1)
    assert {short_name(case): run.verdicts[case.name] for case in run.cases} == {
        "failed": "unknown",
        "cancelled": "cancelled",
        **dict.fromkeys(("finished", "running", "workload", "unseen", "pending", "waiting"), "passed"),
    }
    ids = {short_name(case): case.properties["job_id"] for case in run.cases}
    assert killed.ids.items() <= ids.items()
    assert sorted(ids.values()) == sorted(job.id for job in lab.history())


def test_a_killed_run_is_warned_of_and_cancelled(lab_admin, tmp_path_factory):
    lab, killed = lab_admin.lab, KilledRun(lab_admin, tmp_path_factory)
    left = {killed.ids[name] for name in ("running", "workload", "pending")}
    other = lab.submit("true", "--begin=now+20minutes")
    next_run = killed.own.run("-k", "finished", paths=["tests_site"]).expect(0)
    assert set(re.search(r"left job ([\d, ]+)", next_run.output)[1].split(", ")) == left
    cancel = lab_admin.seatrial("cancel").expect(0)
    assert set(re.search(r"cancelled job ([\d, ]+)", cancel.stdout)[1].split(", ")) == left
    assert [job.id for job in lab.queue() if job.state != "COMPLETING"] == [other]
    assert "No run has left jobs" in lab_admin.seatrial("cancel").expect(0).stdout


def test_a_killed_sweep_is_resumed_with_one_job_a_node(lab_admin, tmp_path_factory):
    lab = give_home(lab_admin).lab
    neighbour = lab.submit("sleep 600", "--nodes=4", "--exclusive")
    wait_for(lambda: lab.queue()[0].state == "RUNNING", "the neighbour to take all nodes")
    settings = {"node_types": {"cpu": {"sbatch": {"partition": "cpu"}}}, "stacks": BROKEN_STACK, "limits": {"jobs": 4}}
    site = lab_admin.site(settings)
    with released_version(lab_admin, tmp_path_factory):
        going = lab_admin.start_pytest(site, "--site-sweep", SWEEP)
    going.until(lambda: going.output.count(" queued (") >= 2, "two jobs to wait")
    going.signal(signal.SIGKILL)
    going.wait()
    lab.run("scancel", neighbour)

    run = lab_admin.pytest(site, "--site-sweep", SWEEP, "--site-resume", site_dir=going.folder).expect(1)
    assert run.case("test_sweep").cause == "module-missing"
    assert sorted(job.nodes for job in lab.history() if job.id != neighbour) == ["n1", "n2", "n3", "n4"]
