"""A run that is cut short, or that checks nothing, leaves nothing green behind it and no job."""

import os
import signal
from pathlib import Path

import pytest

from tests.faults.staging import Gate, scripts, verdicts
from tests.support.own_checks import OwnChecks, by_function, give_home

WORKERS = ("-n", "1")


@pytest.fixture
def admin(admin):
    return give_home(admin)


@pytest.fixture
def gate(admin):
    gate = Gate(admin, "held")
    yield gate
    gate.open()


def is_running(local_job):
    try:
        return Path(f"/proc/{local_job}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("name", ["SIGQUIT", "SIGXCPU", "SIGUSR1", "SIGRTMIN"])
def test_any_signal_that_would_end_pytest_stops_the_run(admin, gate, name):
    going = admin.start_pytest(scripts(admin, {"a": gate.line}, scheduler="local"))
    (job,) = going.until(gate.arrived)
    going.signal(getattr(signal, name))
    assert verdicts(going.wait().expect(2)) == {"a": "interrupted"}
    assert not is_running(job)


def test_a_signal_that_another_thread_receives_stops_the_run(admin, gate):
    going = admin.start_pytest(scripts(admin, {"a": gate.line}, scheduler="local"))
    going.until(gate.arrived)
    # Linux hands a signal that names a thread to that thread.
    os.kill(next(int(task) for task in os.listdir(f"/proc/{going.pid}/task") if int(task) != going.pid), signal.SIGTERM)
    assert verdicts(going.wait(90).expect(2)) == {"a": "interrupted"}


def test_a_signal_that_is_ignored_or_harmless_stops_nothing(admin, gate):
    site = scripts(admin, {"a": gate.line}, scheduler="local")
    going = admin.start("env", "--ignore-signal=QUIT,HUP", admin.bin / "pytest", f"--site={site}")
    going.until(gate.arrived)
    going.signal(signal.SIGQUIT, signal.SIGHUP, signal.SIGWINCH)
    gate.open()
    going.wait().expect(0)


@pytest.mark.parametrize(("method", "workers"), [("signal", ()), ("thread", ()), ("thread", WORKERS)])
def test_a_timeout_while_a_job_runs_is_an_interruption(admin, gate, method, workers):
    site = scripts(admin, {"a": gate.line}, scheduler="local")
    run = admin.pytest(site, "--timeout=2", f"--timeout-method={method}", *workers).expect(1)
    assert verdicts(run) == {"a": "interrupted"}
    assert "pytest-timeout's 2 s" in run.case("/a]").message
    assert not any(map(is_running, gate.arrived() or ()))


def test_a_timeout_in_a_tests_own_code_ends_that_test_alone(admin):
    own = OwnChecks(admin)
    own.write("""
        import time

        @pytest.mark.timeout(1, method="thread", func_only=True)
        def test_hangs():
            time.sleep(600)

        @job
        def quick(target):
            return Job(run="true")

        @pytest.mark.forked
        def test_quick(quick):
            assert quick.ranks[0].status == 0
    """)
    assert by_function(own.run("--timeout=500").expect(1)) == {"test_hangs": "interrupted", "test_quick": "passed"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--forked"], "--forked cannot be used"),
        (["-o", "faulthandler_timeout=500", "-o", "faulthandler_exit_on_timeout=true"], "would leave the run's jobs"),
        (["--site=local"], "--site was given twice"),
        (["--site-nodes=n1", "--site-nodes=n2"], "--site-nodes was given twice"),
    ],
    ids=["forked", "faulthandler", "two sites", "two node lists"],
)
def test_what_is_refused_at_the_start_leaves_no_run_and_no_old_report(admin, arguments, words):
    page = admin.write("page.html", "green")
    run = admin.pytest(scripts(admin, {"a": "true"}, scheduler="local"), f"--site-html={page}", *arguments, timeout=90)
    assert words in run.expect(4).stderr
    assert not run.folder.exists()
    assert not page.exists()


@pytest.mark.parametrize("workers", [(), WORKERS], ids=["alone", "xdist"])
def test_a_test_that_exits_pytest_after_a_subtest_is_interrupted(admin, workers):
    own = OwnChecks(admin)
    own.write("""
        @job
        def quick(target):
            return Job(run="true")

        def test_whole(quick, subtests):
            with subtests.test():
                assert quick.ranks

        def test_unfinished(quick, subtests):
            with subtests.test():
                assert quick.ranks
            pytest.exit("enough", returncode=0)
    """)
    run = own.run(*workers)
    assert by_function(run) == {"test_whole": "passed", "test_unfinished": "interrupted"}
    assert run.status != 0


def test_a_killed_run_replaces_the_green_page(admin, gate):
    page = admin.folder / "page.html"
    admin.pytest(scripts(admin, {"a": "true"}, scheduler="local"), f"--site-html={page}").expect(0)
    assert "was killed" not in page.read_text()
    going = admin.start_pytest(scripts(admin, {"a": gate.line}, scheduler="local"), f"--site-html={page}")
    going.until(gate.arrived)
    going.signal(signal.SIGKILL)
    going.wait()
    assert "was killed" in page.read_text()


def test_only_a_run_that_checks_something_becomes_the_latest(admin):
    site = scripts(admin, {"a": "true"}, scheduler="local")
    real = admin.pytest(site, f"--site={site}", site_dir=False).expect(0).folder
    admin.pytest(site, "--cache-show", site_dir=False).expect(0)
    assert {path.resolve() for path in real.parent.iterdir()} == {real}
    admin.pytest(site, "-k", "mistyped", site_dir=False).expect(5)
    assert admin.latest_run() == real


JOBS = """
    @job
    def same(target):
        return Job(run="true")

    @job
    def line(target):
        return Job(run={line!r})

    @job
    def workload(target):
        return Job("work.py")

    @job
    def setting(target):
        return Job(run="true", stall={stall})

    @job
    def waiting(target):
        return Job(run={waiting!r})
"""


def test_a_resumed_run_runs_the_jobs_again_that_were_edited_and_no_others(lab_admin, gate):
    own, lab = OwnChecks(lab_admin), lab_admin.lab
    names = ("same", "line", "workload", "setting", "waiting")
    tests = [f"def test_{name}({name}):\n    assert {name}.ranks\n" for name in names]
    own.write(JOBS.format(line="true", stall=500, waiting=gate.line), *tests)
    lab_admin.write("checks/work.py", "import trial\ntrial.run(trial.start)")
    going = own.start()
    going.until(lambda: gate.arrived() and len(lab.ended()) == 4)
    going.signal(signal.SIGKILL)
    going.wait()
    before = {job.id for job in lab.history()}
    assert "was not resumed" in own.run("--site-resume", "-k", "mistyped").expect(4).stderr

    own.write(JOBS.format(line="exit 3", stall=400, waiting="true"), *tests)
    lab_admin.write("checks/work.py", "raise SystemExit(3)")
    run = own.run("--site-resume").expect(1)
    assert [name for name in names if run.case(f"test_{name}[").outcome != "passed"] == ["line", "workload"]
    assert [name for name in names if run.case(f"test_{name}[").properties["job_id"] in before] == ["same"]
    assert [job for job in lab.queue() if job.state != "COMPLETING"] == []
