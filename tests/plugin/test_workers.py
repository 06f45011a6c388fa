"""Users' tests under xdist."""

import signal
from pathlib import Path

import pytest

from tests.support.machine import wait_for
from tests.support.own_checks import DISK, TEST_SPEED, OwnChecks, by_function

pytestmark = pytest.mark.slow

NOTE_WORKERS = """
    import os


    def pytest_configure(config):
        if hasattr(config, "workerinput"):
            with open("workers", "a") as file:
                print(os.getpid(), file=file)
"""


@pytest.fixture
def own(admin):
    own = OwnChecks(admin)
    admin.write("checks/conftest.py", NOTE_WORKERS)
    admin.write("workers", "")
    own.will_measure(disk=100)
    yield own
    own.gate.open()


def workers(own):
    return (own.admin.folder / "workers").read_text().split()


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_body_runs_once_and_in_a_worker(own):
    body = """
        def test_where(disk):
            with open("bodies", "a") as file:
                print(os.getpid(), file=file)
            assert all(disk.facts("intact"))
    """
    own.write(DISK, body)
    assert by_function(own.run("-n", "2").expect(0)) == {"test_where": "passed"}
    (pid,) = (own.admin.folder / "bodies").read_text().split()
    assert pid in workers(own)


def test_workers_that_wait_for_a_job_end_when_pytest_is_killed(own):
    own.write(DISK, TEST_SPEED, TEST_SPEED.replace("test_speed", "test_speed_too"))
    own.will_measure(disk="100 held")
    going = own.start("-n", "2")
    going.until(lambda: own.gate.arrived() and len(workers(own)) == 2, "the job to start")
    assert all(map(is_alive, workers(own)))
    going.signal(signal.SIGKILL)
    going.wait()
    wait_for(lambda: not any(map(is_alive, workers(own))), "the workers to end")
    assert "cancelled job" in own.admin.seatrial("cancel").expect(0).stdout


def test_a_test_that_crashes_its_worker_is_red(own):
    own.write(DISK, "def test_crash(disk):\n    os._exit(1)\n", TEST_SPEED)
    run = own.run("-n", "2").expect(1)
    assert run.case("test_crash").outcome in ("failure", "error")
    assert run.case("test_speed").outcome == "passed"
    assert own.jobs_run("disk") == 1
