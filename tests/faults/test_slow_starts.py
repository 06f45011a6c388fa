"""What lies between a job's nodes and its work: a prolog, a node that must boot, a login, and a cached folder."""

import pytest

from tests.faults.staging import program_for_slurm, scripts, sweepable, verdicts
from tests.support.lab import SCRATCH
from tests.support.machine import wait_for
from tests.support.own_checks import give_home

IMPATIENT = {"stall": "3s", "results_grace": "3s"}


@pytest.fixture
def slow_prolog(admin, new_lab):
    """`slow_prolog(line)` starts a cluster whose prolog runs that line."""

    def start(line, conf=""):
        prolog = program_for_slurm(give_home(admin).folder, "prolog", line)
        admin.lab = new_lab(conf=f"Prolog={prolog}\nBatchStartTimeout=600\n{conf}")
        return admin.lab

    return start


@pytest.mark.parametrize(
    ("nodes", "pack", "conf"),
    [
        (2, False, ""),
        pytest.param(1, True, "", marks=pytest.mark.long),
        pytest.param(2, False, "PrologFlags=Alloc", marks=pytest.mark.long),
    ],
)
def test_a_prolog_that_takes_longer_than_a_stall_is_waited_for(admin, slow_prolog, nodes, pack, conf):
    slow_prolog("sleep 20", conf)
    site = scripts(admin, {"a": {"run": "true", "nodes": nodes}}, pack=pack, limits=IMPATIENT | {"stall": "12s"})
    assert verdicts(admin.pytest(site).expect(0)) == {"a": "passed"}


@pytest.mark.parametrize("conf", ["", pytest.param("PrologFlags=Alloc", marks=pytest.mark.long)])
def test_a_prolog_that_hangs_is_an_error_that_names_it(admin, slow_prolog, conf):
    lab = slow_prolog('[ "$SLURMD_NODENAME" = n1 ] || sleep 600', conf)
    runs = {node: {"run": "true", "sbatch": {"nodelist": node}} for node in ("n1", "n2")}
    run = admin.pytest(scripts(admin, runs, limits={"start": "10s"})).expect(1)
    assert verdicts(run) == {"n1": "passed", "n2": "never-started"}
    assert all(words in run.case("n2]").message for words in ("prolog", "10 s (limits.start)", "on n2"))
    assert {job.state for job in lab.queue()} <= {"COMPLETING"}


@pytest.mark.long
def test_a_packed_run_goes_on_without_a_node_whose_prolog_hangs(admin, slow_prolog):
    slow_prolog('[ "$SLURMD_NODENAME" = n2 ] || sleep 600')
    run = admin.pytest(scripts(admin, {"a": "true"}, pack=True, limits={"start": "10s"})).expect(0)
    assert run.case().properties["nodes"] == "n2"
    assert "n1 failed under job 1" in run.stdout and "while a prolog runs" in run.stdout


def test_an_empty_log_in_a_full_folder_is_not_blamed_on_the_profile(admin, new_lab):
    lab, small = new_lab(nodes=1), give_home(admin).folder / "small"
    small.mkdir()
    lab.run("mount", "-t", "tmpfs", "-o", "size=4m", "small", small)
    log = small / "job-1.log"
    lab.run(f"touch {log}; cat /dev/zero >{small}/ballast", check=False)
    ask = f"from pathlib import Path; from seatrial.jobs.slow_starts import given_up; print(given_up(Path('{log}'), 1))"
    assert "WORKDIR_UNUSABLE" in (said := lab.run(admin.bin / "python", "-c", ask).stdout) and "No space left" in said


@pytest.mark.long
def test_a_job_that_lingers_without_having_begun_is_an_error(admin, slow_prolog):
    lab = slow_prolog("trap '' TERM; sleep 600")
    going = admin.start_pytest(scripts(admin, {"a": "true"}, limits=IMPATIENT))
    going.until(lambda: " running" in going.output, "the job to get its node")
    lab.signal("n1", "STOP")
    lab.run("scancel", lab.queue()[0].id)
    case = going.wait().expect(1).case()
    assert (case.outcome, case.cause) == ("error", "never-started")
    assert "n1 is completing*" in case.message or "Slurm is still ending it (job 1 on n1)" in case.message


@pytest.mark.long
def test_a_sweep_counts_a_hung_prolog_against_its_node(admin, slow_prolog, stack):
    slow_prolog('[ "$SLURMD_NODENAME" = n1 ] || sleep 600')
    run = admin.pytest(sweepable(admin, stack, limits={"start": "15s"}), "--site-sweep", "-k", "n1 or n2").expect(1)
    assert (run.case("n1]").outcome, run.case("n2]").outcome) == ("passed", "error")
    assert "prolog" in run.case("n2]").message


@pytest.mark.parametrize("pack", [False, True])
@pytest.mark.parametrize(("profile", "verdict"), [("user", "never-started"), ("system", "passed")])
def test_a_profile_that_starts_another_shell_is_named(lab_admin, profile, verdict, pack):
    give_home(lab_admin).write("home/.bash_profile", "export TOKEN=hush # no exit here\nexec /bin/dash\n")
    run = lab_admin.pytest(scripts(lab_admin, {"a": "true"}, profile=profile, pack=pack, limits=IMPATIENT))
    assert verdicts(run) == {"a": verdict}
    if profile == "user":
        assert run.case().outcome == "error" and "~/.bash_profile" in run.case().message
        assert "line 2 of ~/.bash_profile has `exec`" in run.case().text
        assert "line 1" not in run.case().text and "hush" not in run.case().text


@pytest.mark.parametrize("pack", [False, True])
def test_a_profile_that_hangs_is_named(lab_admin, pack):
    give_home(lab_admin).write("home/.profile", "echo waiting for a lock; sleep 600")
    case = lab_admin.pytest(scripts(lab_admin, {"a": "true"}, pack=pack, limits={"start": "6s"})).expect(1).case()
    assert (case.outcome, case.cause) == ("error", "never-started")
    assert "~/.profile" in case.message and "waiting for a lock" in case.text


@pytest.mark.parametrize(
    ("line", "slow"),
    [
        ("", False),
        pytest.param("SECONDS=60", True, id="clock set"),
        pytest.param("sleep 31", True, marks=pytest.mark.long),
    ],
)
def test_a_slow_login_is_reported(admin, line, slow):
    give_home(admin).write("home/.bash_profile", line)
    run = admin.pytest(scripts(admin, {"a": "true"}, scheduler="local", limits=IMPATIENT)).expect(0)
    assert ("the job's login took" in run.stdout and "~/.bash_profile" in run.stdout) == slow


def test_a_cached_folder_hides_no_progress_and_no_stall(admin, new_lab):
    lab = admin.lab = new_lab(nodes=1, cached_seconds=20)
    talks = "for i in {1..24}; do echo $i; sleep 0.5; done"
    site = scripts(give_home(admin), {"talks": talks, "silent": "sleep 600"}, limits={"stall": "4s"})
    going = admin.start_pytest(site, site_dir=SCRATCH / "run")
    going.find_folder = lambda: lab.folder / "export/run"
    assert verdicts(going.wait().expect(1)) == {"talks": "passed", "silent": "stalled"}


@pytest.mark.parametrize(
    ("image", "run", "verdict"),
    [
        ("docker://large", "true", "passed"),
        ("docker://large", "sleep 600", "stalled"),
        ("at-hand.sif", "true", "stalled"),
    ],
)
def test_an_image_from_a_registry_gets_time_to_arrive(admin, image, run, verdict):
    """A stand-in for Apptainer takes its time, since no registry is at hand."""
    runtime = program_for_slurm(give_home(admin).folder, "apptainer", 'sleep 5; shift 3; exec "$@"')
    admin.write("at-hand.sif", "")
    stacks = {"image": {"container": {"image": image, "runtime": str(runtime)}}}
    site = scripts(admin, {"a": run}, scheduler="local", stacks=stacks, checks={"imports": False}, limits=IMPATIENT)
    case = admin.pytest(site).case()
    assert (case.cause or case.outcome) == verdict
    assert verdict == "passed" or "(limits.stall)" in case.message


def test_a_hang_before_the_import_is_an_ordinary_stall(admin):
    stacks = {"image": {"container": {"image": "docker://large", "runtime": "true"}, "setup": "sleep 600"}}
    settings = {"scheduler": "local", "stacks": stacks, "checks": {"imports": False}, "limits": IMPATIENT}
    assert "(limits.stall)" in admin.pytest(scripts(give_home(admin), {"a": "true"}, **settings)).case().message


@pytest.fixture
def cloud(admin, new_lab):
    """n1 and n2 are powered down. n1, which Slurm prefers, gets no capacity."""
    start = 'for node in $(scontrol show hostnames "$1"); do [ $node = n1 ] || touch {}/$node.wanted; done'
    resume = program_for_slurm(give_home(admin).folder, "resume", start.format(admin.folder))
    settings = f"ResumeProgram={resume} SuspendProgram=/bin/true SuspendTime=600 SuspendTimeout=1 ResumeTimeout=10"
    lab = admin.lab = new_lab(conf="\n".join([*settings.split(), "SlurmctldParameters=power_save_interval=1"]))
    for node in ("n1", "n2"):
        lab.stop(node)
    lab.run("scontrol", "update", "nodename=n[1-2]", "state=power_down")
    wait_for(lambda: lab.run("sinfo -h -o %T").stdout.split() == ["idle~"], "the nodes to power down", interval=0.5)
    return lab


@pytest.mark.long
@pytest.mark.parametrize("retries", [0, 1])
def test_a_node_that_does_not_boot_gets_the_job_another_try_and_then_an_error(admin, cloud, retries):
    going = admin.start_pytest(scripts(admin, {"a": "true"}, limits={"retries": retries}))
    if retries:
        going.until((admin.folder / "n2.wanted").exists, "Slurm to ask for n2")
        cloud.on("n2", "slurmd", "-b", "-N", "n2")
    case = going.wait().case()
    assert (case.outcome, case.cause) == (("passed", None) if retries else ("error", "never-started"))
    assert retries or "n1 is down~ (ResumeTimeout reached)" in case.message


@pytest.mark.long
def test_a_sweep_reports_a_node_that_does_not_boot(admin, cloud, stack):
    run = admin.pytest(sweepable(admin, stack), "--site-nodes=n1", "-k", "test_sweep or test_node").expect(1)
    assert any(case.outcome == "error" and "(ResumeTimeout reached)" in case.message for case in run.cases)
    assert [job.nodes for job in cloud.history()].count("n1") == 1


def test_a_sweeps_plan_counts_the_nodes_that_it_would_switch_on(admin, cloud, stack):
    plan = admin.pytest(sweepable(admin, stack), "--site-sweep", "--site-plan").expect(0)
    assert "would switch on 2 powered-down nodes: n[1-2]" in plan.stdout
    site = sweepable(admin, stack, sweep={"power_up": False})
    run = admin.pytest(site, "--site-sweep", "-k", "test_sweep or test_node").expect(1)
    assert "sweep.power_up is false" in run.case("n2]").message
    assert cloud.history() == []
