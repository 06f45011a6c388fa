"""Slurm's commands are slow, block or fail for a while. Wrappers around the real commands stand in for the load."""

import json
import os
import re
import signal
import time

import pytest

from tests.faults.staging import Gate, scripts, verdicts, wrap
from tests.support.own_checks import give_home

AN_HOUR = 3600


@pytest.fixture
def lab_admin(lab_admin):
    return give_home(lab_admin)


def holding(lab):
    return [job.id for job in lab.queue() if job.state != "COMPLETING"]


@pytest.mark.parametrize("seconds", [0, 6], ids=["prompt", "slow"])
def test_a_signal_leaves_no_job_however_slowly_slurm_answers(lab_admin, seconds):
    gate, busy = Gate(lab_admin), lab_admin.folder / "busy"
    for program in ("squeue", "scancel"):
        wrap(lab_admin, program, f'[[ ! -e {busy} ]] || sleep {seconds}; exec $real "$@"')
    pending = {"run": "true", "sbatch": {"begin": "now+20minutes"}}
    going = lab_admin.start_pytest(scripts(lab_admin, {"pending": pending, "running": gate.line}))
    going.until(lambda: gate.arrived() and len(lab_admin.lab.queue()) == 2)
    busy.touch()
    going.signal(signal.SIGTERM)
    run = going.wait().expect(2)
    assert holding(lab_admin.lab) == []
    assert "Jobs may be left" not in run.output
    assert verdicts(run) == {"pending": "interrupted", "running": "interrupted"}


class BlockedRun:
    """A run with one job at a gate, and a second whose sbatch waits until `submitting` opens."""

    def __init__(self, admin):
        self.gate, self.submitting = Gate(admin), Gate(admin, "submitting")
        hold = f"echo $$ >>{admin.folder}/blocked; {{ {self.submitting.line}; }} >/dev/null"
        wrap(admin, "sbatch", f'mkdir {admin.folder}/once 2>/dev/null || {{ {hold}; }}\nexec $real "$@"')
        self.site = scripts(admin, {"a": self.gate.line, "b": self.gate.line})
        self.going = admin.start_pytest(self.site)
        self.going.until(lambda: self.gate.arrived() and any(self.submitting.path.iterdir()), "sbatch to block")
        self.sbatch = (admin.folder / "blocked").read_text().split()[0]
        self.claim = self.going.folder / "claim.json"

    def move_to_another_host(self):
        """Make the claim that of another login node, which last gave a sign of life an hour ago."""
        self.claim.write_text(json.dumps(json.loads(self.claim.read_text()) | {"host": "another-login-node"}))
        os.utime(self.claim, (time.time() - AN_HOUR,) * 2)

    def is_renewed(self):
        return self.claim.stat().st_mtime > time.time() - AN_HOUR / 2


def test_a_run_whose_sbatch_blocks_is_seen_as_live_from_another_host(lab_admin):
    blocked = BlockedRun(lab_admin)
    blocked.move_to_another_host()
    blocked.going.until(blocked.is_renewed, "a sign of life")
    still_blocked = lab_admin.lab.run("bash", "-c", f"kill -0 {blocked.sbatch}", check=False).returncode == 0
    assert still_blocked, "the sign of life came only after sbatch had timed out"

    assert "No run has left jobs" in lab_admin.seatrial("cancel").expect(0).stdout
    assert "still going" in lab_admin.pytest(blocked.site, "--site-resume", site_dir=blocked.going.folder).stderr
    blocked.submitting.open()
    blocked.gate.open()
    assert verdicts(blocked.going.wait().expect(0)) == {"a": "passed", "b": "passed"}
    assert len(lab_admin.lab.history()) == 2


def test_a_killed_run_is_seen_as_dead_from_another_host(lab_admin):
    blocked = BlockedRun(lab_admin)
    blocked.going.signal(signal.SIGKILL)
    blocked.going.wait()
    lab_admin.lab.run("bash", "-c", f"kill {blocked.sbatch}", check=False)
    blocked.move_to_another_host()
    (job,) = blocked.gate.arrived()
    assert f"cancelled job {job}" in lab_admin.seatrial("cancel").expect(0).stdout
    assert holding(lab_admin.lab) == []


@pytest.mark.parametrize("first_call", [":", "exit 1"], ids=["answered", "failed"])
def test_accounting_is_asked_about_a_failed_job_whatever_became_of_the_last_query(lab_admin, first_call):
    gate, calls = Gate(lab_admin), lab_admin.write("calls", "")
    once = lab_admin.folder / "once"
    wrap(
        lab_admin, "sacct", f'echo "$*" >>{calls}; if mkdir {once} 2>/dev/null; then {first_call}; fi; exec $real "$@"'
    )
    going = lab_admin.start_pytest(scripts(lab_admin, {"early": "exit 3", "late": f"{gate.line}; exit 3"}))
    going.until(lambda: gate.arrived() and once.exists(), "the first sacct")
    gate.open()
    run = going.wait().expect(1)
    assert verdicts(run) == {"early": "unknown", "late": "unknown"}
    later_calls = calls.read_text().partition("\n")[2]
    assert run.case("late").properties["job_id"] in re.split(r"[\s=,]", later_calls)
