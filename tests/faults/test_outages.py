"""Slurm's daemons go away, and the verdicts stay the same."""

import time

import pytest

from tests.faults.staging import Gate, scripts, verdicts
from tests.support.own_checks import give_home

EXPECTED = {"good": "passed", "bad": "unknown", "late": "passed"}


def start(admin, **limits):
    gate = Gate(admin)
    runs = {"good": gate.line, "bad": f"{gate.line}; exit 3", "late": "true"}
    going = admin.start_pytest(scripts(admin, runs, limits={"jobs": 2, **limits}))
    going.until(lambda: gate.arrived(2))
    return gate, going


@pytest.mark.parametrize("how", [pytest.param("stopped", marks=pytest.mark.long), "frozen"])
def test_the_controller_is_away_for_twenty_seconds(admin, new_lab, how):
    lab = admin.lab = new_lab()
    gate, going = start(admin)
    lab.stop("slurmctld") if how == "stopped" else lab.signal("slurmctld", "STOP")
    gate.open()
    time.sleep(20)
    lab.start("slurmctld") if how == "stopped" else lab.signal("slurmctld", "CONT")
    assert verdicts(going.wait().expect(1)) == EXPECTED
    assert len(lab.history()) == 3


@pytest.mark.parametrize("accounting", [True, False], ids=["stopped", "never there"])
def test_accounting_is_not_needed(admin, new_lab, accounting):
    lab = admin.lab = new_lab(accounting=accounting)
    gate, going = start(admin)
    if accounting:
        lab.stop("slurmdbd")
    gate.open()
    assert verdicts(going.wait().expect(1)) == EXPECTED
    assert lab.queue() == []


def test_a_controller_that_stays_away_ends_the_run_with_errors(admin, new_lab):
    lab = admin.lab = new_lab(nodes=1, conf="MessageTimeout=2")
    lab.stop("slurmctld")
    run = admin.pytest(scripts(admin, {"a": "true", "b": "true"}, limits={"scheduler_outage": "3s"})).expect(1)
    assert verdicts(run) == {"a": "scheduler-unavailable", "b": "scheduler-unavailable"}
    assert "Unable to contact slurm controller" in run.case("/a]").message


@pytest.mark.parametrize(
    ("retries", "pack", "verdict"),
    [
        (1, False, "passed"),
        pytest.param(0, False, "never-started", marks=pytest.mark.long),
        pytest.param(1, True, "passed", marks=pytest.mark.long),
    ],
)
def test_a_job_whose_srun_finds_the_controller_away_is_tried_again(admin, new_lab, retries, pack, verdict):
    lab, gate = new_lab(nodes=1, conf="MessageTimeout=2"), Gate(give_home(admin))
    admin.lab, stacks = lab, {"waiting": {"setup": gate.line}}
    settings = {"stacks": stacks, "checks": {"imports": False}, "limits": {"retries": retries}, "pack": pack}
    going = admin.start_pytest(scripts(admin, {"a": "true"}, **settings))
    going.until(gate.arrived)
    lab.stop("slurmctld")
    gate.open()
    going.until(lambda: "/a]: job 1 ending" in going.output, "srun to give up")
    lab.start("slurmctld")
    run = going.wait()
    assert verdicts(run) == {"a": verdict}
    assert "Unable to confirm allocation for job 1" in run.stdout
