"""Jobs that Slurm refuses, or accepts and never starts."""

import signal

import pytest

from tests.faults.staging import Gate, cause_of_too_many_nodes, scripts, verdicts, wrap


def test_a_refused_job_is_an_error_in_sbatchs_own_words(lab_admin):
    wrong = {
        "account": ("nobody", "Invalid account"),
        "partition": ("nowhere", "nvalid partition"),
        "qos": ("gold", "Invalid qos"),
        "gres": ("fpga:1", "Invalid generic resource"),
        "constraint": ("a100", "Invalid feature"),
        "no-such-option": ("1", "unrecognized option"),
    }
    runs = {name: {"run": "true", "sbatch": {name: value}} for name, (value, _) in wrong.items()}
    run = lab_admin.pytest(scripts(lab_admin, runs)).expect(1)
    for name, (_, words) in wrong.items():
        case = run.case(f"/{name}]")
        assert (case.outcome, case.cause) == ("error", "submit-rejected")
        assert words in case.message
    assert lab_admin.lab.history() == []


def test_a_job_that_can_never_start_is_cancelled_with_the_reason(lab_admin):
    runs = {"wide": {"run": "true", "nodes": 5}, "long": {"run": "true", "sbatch": {"time": "2:00:00"}}}
    run = lab_admin.pytest(scripts(lab_admin, runs)).expect(1)
    assert verdicts(run) == {"wide": cause_of_too_many_nodes(lab_admin.lab), "long": "never-started"}
    reason = "gives at most 4" if run.case("wide").cause == "never-started" else "configuration is not available"
    assert reason in run.case("wide").message
    assert "PartitionTimeLimit" in run.case("long").message
    assert lab_admin.lab.queue() == []


def test_a_job_waits_for_drained_nodes_to_come_back(admin, new_lab):
    lab = admin.lab = new_lab()
    lab.run("scontrol", "update", "nodename=n2", "state=drain", "reason=repair")
    wrap(admin, "squeue", f'echo >>{admin.folder}/asked; exec $real "$@"')
    going = admin.start_pytest(scripts(admin, {"both": {"run": "true", "nodes": 2}}))
    going.until(lambda: (admin.folder / "asked").exists() and len((admin.folder / "asked").read_text()) >= 2)
    lab.run("scontrol", "update", "nodename=n2", "state=resume")
    going.wait().expect(0)
    assert len(lab.history()) == 1


def test_the_wait_in_the_queue_is_limited_and_slurm_knows_the_deadline(admin, new_lab):
    lab = admin.lab = new_lab(nodes=1)
    lab.run("scontrol", "update", "partition=cpu", "state=down")
    run = admin.pytest(scripts(admin, {"a": "true", "b": "true"}, limits={"queue_wait": "6s", "jobs": 1})).expect(1)
    assert verdicts(run) == {"a": "never-started", "b": "never-started"}
    assert "PartitionDown" in run.case("/a]").message
    assert lab.queue() == []

    going = admin.start_pytest(scripts(admin, {"a": "true"}, limits={"queue_wait": "1h"}, sbatch={"time": "5"}))
    (job,) = going.until(lab.queue)
    going.signal(signal.SIGKILL)
    fields = lab.run("env", "SLURM_TIME_FORMAT=%s", "scontrol", "show", "job", job.id).stdout.split()
    times = dict(field.split("=") for field in fields if field.startswith(("Deadline=", "SubmitTime=")))
    assert int(times["Deadline"]) - int(times["SubmitTime"]) == pytest.approx((60 + 5 + 1) * 60, abs=60)


def test_jobs_wait_for_room_under_a_submit_limit(admin, new_lab):
    lab = admin.lab = new_lab(accounting=True)
    lab.sacctmgr(f"modify user {lab.user} set MaxSubmitJobs=2")
    gate = Gate(admin)
    going = admin.start_pytest(scripts(admin, {f"s{n}": gate.line for n in range(6)}))
    going.until(lambda: "MaxSubmitJob" in going.output)
    gate.open()
    assert set(verdicts(going.wait().expect(0)).values()) == {"passed"}
    assert [job.state for job in lab.history()] == ["COMPLETED"] * 6


def test_no_more_jobs_are_out_than_the_site_allows(lab_admin):
    log = lab_admin.folder / "log"
    runs = {f"s{n}": f"echo 1 >>{log}; sleep 0.5; echo -1 >>{log}" for n in range(6)}
    lab_admin.pytest(scripts(lab_admin, runs, limits={"jobs": 2})).expect(0)
    steps = [int(line) for line in log.read_text().split()]
    assert len(steps) == 12
    assert max(sum(steps[:n]) for n in range(13)) <= 2


@pytest.mark.parametrize("created", [True, False])
def test_a_submission_that_times_out_makes_exactly_one_job(lab_admin, created):
    once = lab_admin.folder / "once"
    wrap(
        lab_admin,
        "sbatch",
        f"""mkdir {once} 2>/dev/null || exec $real "$@"
        {'$real "$@" >/dev/null' if created else ""}
        echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2; exit 1""",
    )
    run = lab_admin.pytest(scripts(lab_admin, {"a": "true", "b": "true"})).expect(0)
    assert sorted(job.id for job in lab_admin.lab.history()) == sorted(c.properties["job_id"] for c in run.cases)


def test_a_banner_before_the_job_id_is_passed_over(lab_admin):
    wrap(lab_admin, "sbatch", 'echo "Welcome to Stampede3"; echo "--> quota 80 of 100"; exec $real "$@"')
    run = lab_admin.pytest(scripts(lab_admin, {"a": "true"})).expect(0)
    assert [job.id for job in lab_admin.lab.history()] == [run.cases[0].properties["job_id"]]


def test_without_slurm_the_scheduler_is_unavailable(admin):
    run = admin.pytest(scripts(admin, {"a": "true"}), env={"PATH": _only_env(admin)}).expect(1)
    assert verdicts(run) == {"a": "scheduler-unavailable"}
    assert "sbatch is not on PATH" in run.cases[0].message


def _only_env(admin):
    (admin.folder / "bare").mkdir()
    (admin.folder / "bare" / "env").symlink_to("/usr/bin/env")
    return admin.folder / "bare"
