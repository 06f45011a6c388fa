"""The gate: which ended jobs may pass, and which root is named for the others."""

import subprocess
import sys

import pytest

from seatrial.causes import Cause, Finding
from seatrial.diagnosis.diagnose import MAX_EVIDENCE, diagnose
from seatrial.site.model import SiteSignature
from tests.support.ended_job import ended_job, rank_log, record
from tests.support.machine import ROOT

GOOD = (rank_log(0), rank_log(1))
RESET = "RuntimeError: [gloo/pair.cc:534] Connection reset by peer"
KILL = "slurmstepd: error: *** {} ON n1 CANCELLED AT 2030-01-01T00:00:00{} ***"
STEP_KILLED = KILL.format("STEP 7.0", "")


@pytest.fixture
def verdict(tmp_path):
    """The finding as its first line, or None."""

    def judge(*ranks, signatures=(), **job):
        judge.finding = found = diagnose(ended_job(tmp_path, *ranks, **job), signatures)
        return found and f"[{found.cause}] {found.summary}"

    return judge


def test_a_whole_job_passes_whatever_it_printed(verdict):
    noisy = rank_log(1, says="OSError: [Errno 28] No space left on device (retried)")
    assert verdict(GOOD[0], noisy, signatures=[SiteSignature(cause="network", pattern="retried")]) is None


def test_a_healthy_job_is_judged_without_the_signatures(tmp_path):
    code = (
        "import sys, pathlib; from seatrial.diagnosis.diagnose import diagnose; from tests.support.ended_job import *\n"
        "assert diagnose(ended_job(pathlib.Path(sys.argv[1]), rank_log(0), rank_log(1))) is None\n"
        "assert 'seatrial.diagnosis.signatures' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (None, "[mpi-launch] 1 rank(s) ran, not 2; rank 1 left no log"),
        (rank_log(1, end=False), "[wrong-result] rank 1 on n2 exited with status 0, but never reported its end"),
        (rank_log(1, start=None), "[wrong-result] rank 1 on n2 exited with status 0, but never reported its start"),
        (rank_log(1, says='@seatrial {"kind": "met'), "[wrong-result] rank 1 on n2 wrote an unreadable record"),
        (rank_log(1, status=None, end=True), "[unknown] rank 1 on n2 was lost without an exit status"),
        (rank_log(1, status=139, end=True), "[unknown] rank 1 on n2 was killed by SIGSEGV (status 139)"),
        (rank_log(1, error="KeyError: 'x'"), "[unknown] rank 1 on n2 failed: KeyError: 'x'"),
        (rank_log(1, world=1), "[mpi-launch] 2 ranks were launched, but rank 1 on n2 is in a world of 1"),
        (rank_log(1, start={"rank": 0}), "[mpi-launch] the ranks did not number themselves 0 to 1"),
        (rank_log(1, host="n1"), "[mpi-launch] the ranks ran on 1 host(s), n1, not on 2"),
    ],
    ids=lambda value: value[:60] if str(value).startswith("[") else "",
)
def test_status_zero_is_not_enough(verdict, second, expected):
    assert verdict(GOOD[0], second) == expected


def test_local_ranks_may_share_a_host(verdict):
    assert verdict(GOOD[0], rank_log(1, host="n1"), shape={"local": True}) is None


def test_a_job_with_no_rank_log_or_no_exit_record_never_passes(verdict):
    assert verdict() == "[mpi-launch] 0 rank(s) ran, not 1; rank 0 left no log"
    assert verdict(*GOOD, status=None) == "[unknown] the job script ended without an exit record in its launch stage"


@pytest.mark.parametrize("status", [0, 143, None])
@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ({"says": KILL.format("JOB 7", " DUE TO TIME LIMIT")}, "[time-limit] the job reached its time limit of 10 min"),
        ({"state": "TIMEOUT"}, "[time-limit] the job reached its time limit of 10 min"),
        ({"says": KILL.format("JOB 7", "")}, "[cancelled] the job was cancelled"),
        ({"says": KILL.format("JOB 7", " DUE to SIGNAL Terminated")}, "[cancelled] the job was cancelled"),
        ({"says": STEP_KILLED}, "[cancelled] the job's step was cancelled"),
        ({"state": "CANCELLED", "detail": "CANCELLED by 1001"}, "[cancelled] the job was cancelled by uid 1001"),
        ({"says": KILL.format("JOB 7", " DUE TO PREEMPTION")}, "[preempted] the job was preempted or requeued"),
        ({"state": "NODE_FAIL", "failed_node": "n2"}, "[node-failure] node n2 failed under the job"),
        (
            {"says": "srun: error: Node failure on n2\n" + KILL.format("JOB 7", " DUE TO NODE FAILURE, SEE LOG")},
            "[node-failure] node n2 failed under the job",
        ),
        (
            {"says": KILL.format("JOB 7", " DUE TO NODE FAILURE, SEE LOG")},
            "[node-failure] one of the job's nodes failed; the scheduler does not say which",
        ),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_the_schedulers_word_settles_it_even_after_complete_results(verdict, job, expected, status):
    assert verdict(*GOOD, status=status, **job) == expected


def test_what_ranks_say_as_they_are_torn_down_is_not_the_cause(verdict):
    dying = rank_log(1, error="RuntimeError: NCCL WARN Connect to n1 failed", status=1)
    assert verdict(rank_log(0, status=143), dying, status=143, state="TIMEOUT").startswith("[time-limit]")


def test_an_oom_kill_explains_the_cancellation_and_the_peers_error(verdict):
    says = f"{STEP_KILLED}\nslurmstepd: error: Detected 1 oom_kill event in StepId=7.0."
    found = verdict(rank_log(0, error=RESET, status=1), rank_log(1, status=137), says=says, status=1)
    assert found == "[host-out-of-memory] rank 1 on n2 was killed for using more memory than the job had"


def test_the_first_rank_to_fail_is_blamed(verdict):
    late = rank_log(0, error="OSError: [Errno 28] No space left on device", status=1, at=105)
    early = rank_log(1, error="ModuleNotFoundError: No module named 'h5py'", status=1, at=101)
    found = verdict(late, early, status=1, says=STEP_KILLED)
    assert found == "[python-package-missing] Python cannot find h5py, for rank 1 on n2"


def test_a_rank_that_only_lost_its_peer_is_not_blamed_even_if_its_clock_is_ahead(verdict):
    found = verdict(rank_log(0, error=RESET, status=1, at=90), rank_log(1, error="KeyError: 3", status=1), status=1)
    assert found == "[unknown] rank 1 on n2 exited with status 1: KeyError: 3"


@pytest.mark.parametrize("complaint", [RESET, "RuntimeError: words that no signature knows"])
def test_a_killed_rank_is_named_with_its_node_and_signal(verdict, complaint):
    found = verdict(rank_log(0, error=complaint, status=1), rank_log(1, status=137, at=99), status=1)
    assert found == "[unknown] rank 1 on n2 was killed by SIGKILL (status 137) while at: training"


def test_srun_tells_which_of_the_silent_ranks_went_first(verdict):
    says = f"srun: error: n2: task 1: Killed\n{STEP_KILLED}\nsrun: error: n1: task 0: Killed"
    found = verdict(rank_log(0, status=None), rank_log(1, status=None), says=says, status=137)
    assert found == "[unknown] rank 1 on n2 was killed by SIGKILL while at: training"


def test_a_lost_connection_is_the_network_when_no_rank_went_before(verdict):
    says = "srun: error: n1: task 0: Exited with exit code 1\nsrun: error: n2: task 1: Exited with exit code 143"
    found = verdict(rank_log(0, error=RESET, status=1), rank_log(1, status=143, at=101), says=says, status=1)
    assert found.startswith("[network] a rank lost its connection")


def test_sigill_is_the_cpu(verdict):
    assert verdict(rank_log(0, 1, status=132), status=132) == "[cpu-instruction] rank 0 on n1 was killed by SIGILL"


def test_a_command_line_that_exits_3_is_unknown_with_its_last_lines(verdict):
    found = verdict(rank_log(0, start=None, says="step one\ngiving up", status=3), status=3, shape={"records": False})
    assert found == "[unknown] rank 0 on n1 exited with status 3: giving up"
    assert verdict.finding.evidence == ("step one", "giving up")


def test_a_command_line_does_not_survive_the_kill_of_its_own_step(verdict):
    own = rank_log(0, start=None, says=KILL.format("STEP 7.1", " DUE TO TIME LIMIT"))
    assert verdict(own, shape={"records": False}).startswith("[time-limit]")


def test_errors_that_the_job_survived_are_not_blamed(verdict):
    profile = 'Lmod has detected the following error: The following module(s) are unknown: "old/1"'
    says = (
        "mkdir: cannot create directory '/.cache': Permission denied\nCould not load dynamic library 'libcublas.so.11'"
    )
    found = verdict(rank_log(0, 1, says=says, error="KeyError: 'x'", status=1), before=profile, status=1)
    assert found == "[unknown] rank 0 on n1 exited with status 1: KeyError: 'x'"
    assert verdict(rank_log(0, 1, status=2), before=profile, status=2).startswith("[unknown]")


def test_a_sites_signature_outranks_the_bundled_ones(verdict):
    own = SiteSignature(
        cause="filesystem", pattern=r"ost(?P<n>\d+) is gone", summary="OST {n} is down", advice="Ring 5."
    )
    failed = rank_log(0, 1, says="ost12 is gone", error="ModuleNotFoundError: No module named 'x'", status=1)
    assert verdict(failed, status=1, signatures=[own]) == "[filesystem] OST 12 is down"
    assert verdict.finding.advice == "Ring 5."


@pytest.mark.parametrize(
    ("note", "says", "expected"),
    [
        ("module tf/9", 'The following module(s) are unknown: "tf/9"', "[module-missing] tf/9 is not installed"),
        ("module tf/9", "", "[module-missing] tf/9 could not be loaded, or did not stay loaded"),
        (
            "module tf/9",
            "ERROR: Unable to locate a modulefile for 'cuda/5'",
            "[module-missing] tf/9 did not load: cuda/5 is not installed",
        ),
        (
            "module gcc/9",
            "The following have been reloaded with a version change:\n  1) gcc/9 => gcc/12",
            "[module-conflict] gcc/9 was replaced by a module loaded after it",
        ),
        ("venv /v", "", "[python-package-missing] the virtual environment /v could not be activated"),
        ("image /i.sif", "", "[container] the image /i.sif is missing or unreadable"),
        ("setup false", "", "[unknown] the setup line `false` failed"),
    ],
)
def test_what_the_script_gave_up_on(verdict, note, says, expected):
    assert verdict(says=says, stage="modules", notes={"failed": note}, status=1) == expected


STALL = Finding(Cause.STALLED, "no progress for 60 s")
DUMP = """Timeout (0:00:54)!
Thread 0x01 (most recent call first):
  File "threading.py", line 1 in wait

Thread 0x02 (most recent call first):
  File "ops.py", line 9 in allreduce
  File "work.py", line 3 in main"""


def test_a_stall_shows_each_ranks_step_and_stack(verdict):
    other = rank_log(1, says=record("progress", step="reading data"), status=None)
    assert verdict(rank_log(0, says=DUMP, status=None), other, status=None, finding=STALL).startswith("[stalled]")
    assert verdict.finding.evidence == (
        "rank 0 on n1: last step: training",
        '  File "ops.py", line 9 in allreduce',
        '  File "work.py", line 3 in main',
        "rank 1 on n2: last step: reading data",
    )


def test_a_stall_names_a_root_in_the_log_but_not_the_cancellation_that_ended_it(verdict):
    hung = rank_log(0, says="NCCL WARN Connect to 10.0.0.2<4000> failed : No route to host", status=None)
    job = {"says": KILL.format("JOB 7", ""), "status": 143, "finding": STALL}
    assert verdict(hung, rank_log(1, status=None), **job).startswith("[network] a rank could not connect to 10.0.0.2")
    assert verdict(rank_log(0, status=143), rank_log(1, error=RESET, status=1), **job).startswith("[stalled]")


def test_evidence_is_capped_and_printable(verdict):
    wild = rank_log(0, 1, says="\x1b[31m\x00" + "\n".join(["x" * 5000] * 300), status=3)
    verdict(wild, status=3, finding=Finding(Cause.SUBMIT_REJECTED, "a\nb" * 999, ("\x00" * 9999,) * 99))
    given = verdict.finding
    verdict(wild, status=3)
    for finding in (given, verdict.finding):
        assert 0 < len("".join(finding.evidence)) < MAX_EVIDENCE + 100
        assert len(finding.summary) <= 400
        assert "".join((finding.summary, *finding.evidence)).isprintable()
