"""The caller's environment, other runs, and the file system."""

import shlex
import stat
import subprocess

from tests.faults.staging import Gate, scripts, verdicts
from tests.support.outcome import read_junit

STEERING = {
    "SBATCH_PARTITION": "nowhere",
    "SBATCH_WAIT": "1",
    "SBATCH_OUTPUT": "/dev/null",
    "SBATCH_ARRAY_INX": "0-3",
    "SBATCH_EXPORT": "NONE",
    "SBATCH_TIMELIMIT": "999",
    "SQUEUE_PARTITION": "nowhere",
    "SQUEUE_STATES": "SUSPENDED",
    "SCANCEL_PARTITION": "nowhere",
    "SLURM_TIME_FORMAT": "relative",
    "SLURM_NTASKS": "7",
}


def test_slurms_variables_have_no_effect_but_for_the_account(lab_admin, lab):
    lab.sacctmgr(f"add user {lab.user} account=root")
    lab.wait_until_accepted(lab.user, "--account=root")
    runs = {
        "default": 'test "$SLURM_JOB_ACCOUNT $SEATRIAL_WORLD" = "proj 1"',
        "own": {"run": "test $SLURM_JOB_ACCOUNT = root", "sbatch": {"account": "root"}},
        "long": {"run": "true", "sbatch": {"time": 90}},
    }
    run = lab_admin.pytest(scripts(lab_admin, runs), env=STEERING | {"SBATCH_ACCOUNT": "proj"}).expect(1)
    assert verdicts(run) == {"default": "passed", "own": "passed", "long": "never-started"}
    assert (len(lab_admin.lab.history()), lab_admin.lab.queue()) == (3, [])


def test_the_reservation_variable_is_a_default(lab_admin):
    run = lab_admin.pytest(scripts(lab_admin, {"a": "true"}), env={"SBATCH_RESERVATION": "gone"}).expect(1)
    assert "reservation is invalid" in run.cases[0].message


def test_a_run_from_inside_a_job_is_like_any_other(lab_admin):
    site = scripts(lab_admin, {"a": {"run": 'test "$SLURM_NTASKS-$SLURM_MEM_PER_CPU" = 2-', "nodes": 2}})
    command = f"{lab_admin.bin}/pytest --site={site} --site-dir={lab_admin.folder}/run"
    lab_admin.start("srun", "--ntasks=1", "--cpus-per-task=3", "--mem-per-cpu=100", *command.split()).wait().expect(0)
    assert [case.outcome for case in read_junit(lab_admin.folder / "run/junit.xml")] == ["passed"]


def test_the_admins_own_modules_and_venv_rescue_nothing(lab_admin):
    lab_admin.write("own/tool/1", "#%Module\nsetenv TOOL yes\n")
    site = lab_admin.site(
        {
            "stacks": {"module": {"modules": ["tool/1"]}, "package": {"packages": {"junitparser": "any"}}, "bare": {}},
            "scripts": {"clean": {"run": 'test -z "$TOOL$VIRTUAL_ENV$PYTHONPATH$LOADEDMODULES"', "stacks": ["bare"]}},
        }
    )
    folder = lab_admin.folder / "run"
    line = (
        f"module use {lab_admin.folder}/own && module load tool/1 && source {lab_admin.bin}/activate"
        f" && export PYTHONPATH=$(echo $VIRTUAL_ENV/lib/*/site-packages) && pytest --site={site} --site-dir={folder}"
    )
    lab_admin.start("bash", "-lc", line).wait().expect(1)
    causes = {case.name.partition("[")[2].partition("@")[0]: case.cause for case in read_junit(folder / "junit.xml")}
    assert causes == {"module": "module-missing", "package": "python-package-missing", "bare": None}


def test_passed_variables_arrive_and_secrets_stay_out_of_the_folder(lab_admin):
    lab_admin.lab.add_profile("overwrites", "export PLACE=profile")
    line = 'test "$PLACE" = "my place" -a ${#API_TOKEN} = 12 -a -z "$OTHER"'
    site = scripts(lab_admin, {"a": line}, pass_env=["PLACE", "API_TOKEN"])
    run = lab_admin.pytest(site, env={"PLACE": "my place", "API_TOKEN": "hunter2hunte", "OTHER": "1"}).expect(0)
    files = [path for top in (run.folder, lab_admin.state) for path in top.rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []


def test_nothing_is_writable_by_others_whatever_the_umask(lab_admin):
    site = scripts(lab_admin, {"a": "touch mine"})
    lab_admin.start("bash", "-c", f"umask 0; {lab_admin.bin}/pytest --site={site}").wait().expect(0)
    paths = [path for path in (lab_admin.folder / "work").rglob("*") if not path.is_symlink()]
    assert len(paths) > 10
    assert [path for path in paths if path.stat().st_mode & (stat.S_IWGRP | stat.S_IWOTH)] == []


def test_two_runs_at_once_do_not_mix(lab_admin):
    gate = Gate(lab_admin)
    site = scripts(lab_admin, {"a": f"{gate.line}; exit $CODE"}, pass_env=["CODE"])
    runs = [lab_admin.start_pytest(site, site_dir=False, env={"CODE": code}) for code in (0, 3)]
    runs[0].until(lambda: gate.arrived(2))
    gate.open()
    assert [going.wait().status for going in runs] == [0, 1]
    reports = sorted(read_junit(path)[0].outcome for path in lab_admin.folder.glob("work/mine/2*/junit.xml"))
    assert reports == ["failure", "passed"]


def test_a_full_or_read_only_workdir_is_a_clear_error(admin, new_lab):
    lab = admin.lab = new_lab(nodes=1)
    for name, options, words in (("full", "size=64k", "No space left"), ("sealed", "ro", "Read-only")):
        (admin.folder / name).mkdir()
        lab.run("mount", "-t", "tmpfs", "-o", options, "tmpfs", admin.folder / name)
        site = scripts(admin, {"a": "true"}, workdir=str(admin.folder / name))
        admin.pytest(site, "--junitxml=out.xml", site_dir=False).expect(1)
        (case,) = read_junit(admin.folder / "out.xml")
        assert (case.outcome, case.cause) == ("error", "workdir-unusable")
        assert words in case.message
    assert lab.history() == []


def test_a_workdir_that_a_node_cannot_see_is_a_clear_error(admin, new_lab):
    lab = admin.lab = new_lab()
    (admin.folder / "runs").mkdir()
    lab.on("n2", "mount", "-t", "tmpfs", "tmpfs", admin.folder / "runs")
    runs = {"alone": {"run": "true", "sbatch": {"nodelist": "n2"}}, "second": {"run": "true", "nodes": 2}}
    run = admin.pytest(scripts(admin, runs, limits={"results_grace": "2s"})).expect(1)
    assert verdicts(run) == {"alone": "workdir-unusable", "second": "workdir-unusable"}


def test_results_that_appear_late_are_waited_for(admin, new_lab):
    """The node writes to an overlay, which is copied down in stages after the job has ended."""
    lab = admin.lab = new_lab(nodes=1)
    lab.run("scontrol", "update", "partition=cpu", "state=down")
    site = scripts(admin, {"a": {"run": "echo speed 5", "metrics": {"speed": {"pattern": r"speed (\d)", "min": 1}}}})
    going = admin.start_pytest(site)
    going.until(lab.queue)
    upper, work = admin.folder / "upper", admin.folder / "overlay"
    upper.mkdir(), work.mkdir()
    layers = f"lowerdir={going.folder},upperdir={upper},workdir={work}"
    lab.on("n1", "mount", "-t", "overlay", "-o", layers, "overlay", going.folder)
    lab.run("scontrol", "update", "partition=cpu", "state=up")
    going.until(lambda: lab.ended() and " ending" in going.output)
    subprocess.run(f"cp -r {shlex.quote(str(upper))}/events {going.folder}", shell=True, check=True)
    subprocess.run(f"sleep 1; cp -r {shlex.quote(str(upper))}/jobs {going.folder}", shell=True, check=True)
    assert going.wait().expect(0).cases[0].properties["speed"] == "5.0"


def test_a_job_script_can_be_submitted_again_as_it_is(lab_admin):
    folder = lab_admin.folder / """a b'c"d $(x) 5%j #é"""
    run = lab_admin.pytest(scripts(lab_admin, {"a": 'echo "ran$LEAK"'}), site_dir=folder).expect(0)
    (script,) = folder.glob("jobs/*/job.sh")
    again = lab_admin.lab.run("env", "LEAK=1", "sbatch", "--parsable", script).stdout.strip()
    lab_admin.lab.wait_until_empty()
    for job in (run.cases[0].properties["job_id"], again):
        assert "\nran\n" in script.with_name(f"job-{job}.rank-0.log").read_text()
