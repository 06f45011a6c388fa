"""A run is left alone by other clusters and users, and is seen as live or dead from any login node.

The login nodes here share one clock, so a changed time on a file stands in for a clock that differs.
"""

import json
import os
import signal
import threading
import time
from contextlib import contextmanager

from tests.faults.staging import Gate, scripts, verdicts
from tests.support.own_checks import give_home

NOBODY = 65534


class HeldRun:
    """A run whose one job waits at a gate."""

    def __init__(self, admin, **settings):
        self.admin, self.gate = give_home(admin), Gate(admin)
        self.site = scripts(admin, {"a": self.gate.line}, **settings)
        self.going = admin.start_pytest(self.site, site_dir=False)
        (self.job,) = self.going.until(self.gate.arrived)
        self.folder = self.going.folder
        self.claim = self.folder / "claim.json"

    def kill(self):
        self.going.signal(signal.SIGKILL)
        self.going.wait()
        return self

    def resume(self):
        return self.admin.pytest(self.site, "--site-resume", site_dir=self.folder)

    def edit_claim(self, **fields):
        self.claim.write_text(json.dumps(json.loads(self.claim.read_text()) | fields))


def running(lab):
    return [job.id for job in lab.queue() if job.state == "RUNNING"]


def test_another_cluster_with_the_same_home_leaves_a_killed_run_alone(lab_admin, new_lab):
    admin, home, held = lab_admin, lab_admin.lab, HeldRun(lab_admin).kill()
    admin.lab = new_lab(nodes=1, conf="ClusterName=other")
    for where in ((), (held.folder,)):
        assert "belongs to cluster lab" in admin.seatrial("cancel", *where).expect(1).stderr
    assert "belongs to cluster lab" in held.resume().expect(4).stderr
    other_site = admin.site({"workdir": "elsewhere", "scripts": {"b": {"run": "true"}}}, name="other")
    assert "belongs to cluster lab" in admin.pytest(other_site).expect(0).output

    admin.lab = home
    assert running(home) == [held.job]
    assert f"cancelled job {held.job}" in admin.seatrial("cancel").expect(0).stdout


def test_a_run_of_another_user_is_left_alone(lab_admin):
    """Every job on the practice cluster is root's, so an edited claim stands in for the other user's."""
    held = HeldRun(lab_admin).kill()
    own = held.claim.read_text()
    released = {name: value for name, value in json.loads(own).items() if name not in ("uid", "user", "cluster")}
    for claim, name in ((json.loads(own) | {"uid": NOBODY, "user": "colleague"}, "colleague"), (released, "nobody")):
        held.claim.write_text(json.dumps(claim))
        os.chown(held.claim, NOBODY, -1)
        assert f"belongs to user {name}" in lab_admin.seatrial("cancel", held.folder).expect(1).stderr
        assert f"belongs to user {name}" in held.resume().expect(4).stderr
    assert running(lab_admin.lab) == [held.job]

    held.claim.write_text(own)
    held.gate.open()
    assert held.resume().expect(0).case("/a]").properties["job_id"] == held.job


@contextmanager
def clock_behind(claim, seconds):
    """Set back each time that the run gives its claim."""
    done = threading.Event()

    def set_back():
        while not done.wait(0.005):
            if (written := claim.stat().st_mtime) > time.time() - seconds / 2:
                os.utime(claim, (written - seconds,) * 2)

    thread = threading.Thread(target=set_back)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_another_login_node_tells_a_live_run_from_one_just_killed_whatever_its_clock(lab_admin):
    lab, held = lab_admin.lab, HeldRun(lab_admin)

    def cancel_on_another_node():
        return lab.on("n4", *lab.becoming_the_user(), lab_admin.bin / "seatrial", "cancel", env=lab_admin.env).stdout

    with clock_behind(held.claim, 600):
        assert "No run has left jobs" in cancel_on_another_node()
    assert running(lab) == [held.job]
    held.kill()
    os.utime(held.claim, (time.time() + 600,) * 2)
    assert f"cancelled job {held.job}" in cancel_on_another_node()
    assert running(lab) == []


def test_a_job_on_another_login_node_itself_is_not_denied(admin):
    held = HeldRun(admin, scheduler="local").kill()
    try:
        own = held.claim.read_text()
        held.edit_claim(host="login2", pid=0)
        assert "only login2 can see" in held.resume().expect(4).stderr
        assert "only login2 can see" in admin.seatrial("cancel").expect(1).stderr
        held.claim.write_text(own)
        assert admin.seatrial("cancel").expect(0).stdout
    finally:
        held.gate.open()


def test_a_damaged_claim_is_named_and_its_copy_still_finds_the_jobs(admin):
    held = HeldRun(admin, scheduler="local").kill()
    try:
        own = held.claim.read_text()
        no_copy = {"XDG_STATE_HOME": admin.folder / "other-state"}
        for damage in ({"pid": [1]}, {"scheduler": 7}, {"token": None}, {"started": "yesterday"}):
            held.claim.write_text(own)
            held.edit_claim(**damage)
            where = held.site if "pid" in damage else held.folder
            assert "claim.json is damaged" in admin.seatrial("cancel", where, env=no_copy).expect(1).stderr
        assert "claim.json is damaged" in held.resume().expect(4).stderr
        assert f"cancelled job {held.job}" in admin.seatrial("cancel").expect(0).stdout
    finally:
        held.gate.open()


def restart_ids(lab):
    """Start the controller without its saved state."""
    lab.wait_until_empty()
    lab.stop("slurmctld")
    for path in (lab.folder / "state").glob("job_state*"):
        path.unlink()
    lab.start("slurmctld")
    # A node refuses a job whose id it has lately seen end.
    lab.stop("n1")
    for path in (lab.folder / "nodes/n1/spool").glob("cred_state*"):
        path.unlink()
    lab.start("n1")


def test_a_job_whose_id_is_given_out_again_gets_a_new_log(admin, new_lab):
    lab = admin.lab = new_lab(nodes=1)
    held = HeldRun(admin)
    held.going.signal(signal.SIGTERM)
    held.going.wait().expect(2)
    restart_ids(lab)
    held.gate.open()
    run = held.resume().expect(0)
    assert run.case("/a]").properties["job_id"] == held.job
    assert len(list(held.folder.glob(f"jobs/*/before-attempt-2/job-{held.job}.log"))) == 1


def test_a_resumed_run_does_not_cancel_the_job_that_now_has_its_id(admin, new_lab):
    lab = admin.lab = new_lab(nodes=1)
    held = HeldRun(admin).kill()
    lab.run("scancel", "--signal=KILL", "--full", held.job)
    restart_ids(lab)
    for record in held.folder.glob("events/*.exit"):
        record.unlink()
    assert lab.submit("true", "--begin=now+20minutes") == held.job
    admin.write("stop_at_once.py", "import os\ndef pytest_collection_modifyitems(): os.kill(os.getpid(), 15)")
    options = {"site_dir": held.folder, "env": {"PYTHONPATH": admin.folder}}
    run = admin.pytest(held.site, "--site-resume", "-p", "stop_at_once", **options).expect(2)
    assert verdicts(run) == {"a": "interrupted"}
    assert [job.id for job in lab.queue()] == [held.job]
