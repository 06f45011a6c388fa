"""What real centres do differently from a plain Slurm: their profiles, prologs, wrappers and partitions."""

import stat

import pytest

from tests.faults.staging import program_for_slurm, scripts, sweepable, verdicts, wrap
from tests.packing.packed import packed
from tests.support.machine import wait_for
from tests.support.own_checks import give_home

OPENHPC = """[ -z "$SLURM_NODELIST" ] || return
export MODULEPATH={tree}
. /usr/share/lmod/lmod/init/bash
module load default
"""


def test_modules_load_where_the_profile_skips_them_inside_a_job(admin, new_lab):
    lab = admin.lab = new_lab(nodes=1)
    for name in ("default", "app"):
        lab.add_module(f"{name}/1", f"setenv {name.upper()} yes", tree="ohpc")
    for script in (lab.folder / "etc/profile.d").iterdir():
        script.unlink()
    (lab.folder / "etc/profile.d/lmod.sh").write_text(OPENHPC.format(tree=lab.folder / "ohpc"))
    stacks = {"listed": {"modules": ["app"]}, "by-hand": {"setup": "module load app"}, "gone": {"modules": ["gone"]}}
    line = '[ "$DEFAULT $APP $SLURM_NODELIST" = "yes yes n1" ]'
    runs = {name: {"run": line, "stacks": [name]} for name in stacks}
    run = admin.pytest(scripts(give_home(admin), runs, stacks=stacks, checks={"imports": False})).expect(1)
    assert verdicts(run) == {"listed": "passed", "by-hand": "passed", "gone": "module-missing"}


@pytest.mark.parametrize(("profile", "pack"), [("user", False), ("system", False), ("system", True)])
def test_the_system_profile_leaves_out_the_admins_dotfiles(lab_admin, lab, profile, pack):
    lab.add_profile("centre", "export CENTRE=${CENTRE}once SLURM_EXPORT_ENV=NONE")
    give_home(lab_admin).write("home/.bash_profile", "export OWN=yes")
    runs = {"centre": '[ "$CENTRE" = once ]', "own": '[ "$OWN" ]'}
    found = verdicts(lab_admin.pytest(scripts(lab_admin, runs, profile=profile, pack=pack)))
    assert (found["centre"], found["own"] == "passed") == ("passed", profile == "user")


@pytest.fixture(scope="module")
def sick_cluster(start_lab, tmp_path_factory):
    """The prolog fails on n2."""
    prolog = program_for_slurm(tmp_path_factory.mktemp("prolog"), "health", '[ "$SLURMD_NODENAME" != n2 ]')
    with start_lab(nodes=2, conf=f"Prolog={prolog}") as lab:
        yield lab


@pytest.fixture
def sick_admin(sick_cluster, admin):
    admin.lab = sick_cluster
    sick_cluster.wait_until_empty()
    sick_cluster.run("scontrol", "update", "nodename=n2", "state=resume", check=False)
    return give_home(admin)


@pytest.mark.parametrize("where", [{"sbatch": {"nodelist": "n2"}}, pytest.param({"nodes": 2}, marks=pytest.mark.long)])
def test_a_node_whose_prolog_fails_is_named_with_slurms_reason(sick_admin, where):
    runs = {"healthy": {"run": "true", "sbatch": {"nodelist": "n1"}}, "sick": {"run": "true"} | where}
    run = sick_admin.pytest(scripts(sick_admin, runs)).expect(1)
    assert verdicts(run) == {"healthy": "passed", "sick": "node-failure"}
    assert "n2 is drain" in run.case("sick").message and "(Prolog error)" in run.case("sick").message


@pytest.mark.long
def test_a_packed_run_goes_on_without_that_node_and_names_it(sick_admin):
    lab = sick_admin.lab
    other = lab.submit("sleep 600", "--nodelist=n1", "--exclusive")
    wait_for(lambda: [job.state for job in lab.queue()] == ["RUNNING"], "n1 to be taken")
    running = sick_admin.start_pytest(packed(sick_admin, {"a": "true", "b": "true"}))
    running.until(lambda: "shared allocation 2" in running.output, "a second allocation")
    lab.run("scancel", other)
    run = running.wait().expect(0)
    assert "n2 is drain" in run.stdout and "(Prolog error)" in run.stdout


@pytest.mark.long
def test_a_sweep_blames_that_node(sick_admin, stack):
    run = sick_admin.pytest(sweepable(sick_admin, stack), "--site-sweep", "-k", "n1 or n2").expect(1)
    assert (run.case("n1]").outcome, run.case("n2]").cause) == ("passed", "node-failure")
    assert "(Prolog error)" in run.case("n2]").message


def test_a_job_that_fits_one_of_its_partitions_waits_for_that_one(admin, new_lab):
    conf = "PartitionName=long Nodes=n1 MaxTime=60\nPartitionName=short Nodes=n2 MaxTime=5"
    lab = admin.lab = new_lab(nodes=2, conf=conf)
    lab.submit("sleep 16", "--partition=long", "--exclusive")
    runs = {"fits": {"run": "true", "sbatch": {"partition": "long,short"}}}
    runs["too-long"] = {"run": "true", "sbatch": {"partition": "long,short", "time": 90}}
    run = admin.pytest(scripts(give_home(admin), runs)).expect(1)
    assert verdicts(run) == {"fits": "passed", "too-long": "never-started"}


def test_sbatch_gets_the_token_and_the_job_does_not_and_a_wrappers_reason_is_shown(lab_admin):
    refusal = 'grep -q comment=no "${!#}" && { echo "no budget left"; echo "Unspecified error" >&2; exit 1; }'
    wrap(lab_admin, "sbatch", f'{refusal}\n[ "$SLURM_SACK_SOCKET" = /there ] && exec $real "$@"')
    runs = {"taken": '[ -z "$SLURM_SACK_SOCKET" ]', "refused": {"run": "true", "sbatch": {"comment": "no"}}}
    site = scripts(lab_admin, runs, metrics_file="metrics.prom")
    line = f"umask 027; {lab_admin.bin}/pytest --site={site} --site-dir=run"
    running = lab_admin.start("bash", "-c", line, env={"SLURM_SACK_SOCKET": "/there"})
    running.find_folder = lambda: lab_admin.folder / "run"
    run = running.wait().expect(1)
    assert verdicts(run) == {"taken": "passed", "refused": "submit-rejected"}
    assert "no budget left" in run.case("refused").message + run.case("refused").text
    assert stat.S_IMODE((lab_admin.folder / "metrics.prom").stat().st_mode) == 0o644


def test_the_callers_cluster_is_the_default_and_the_site_file_overrides_it(admin):
    site = scripts(give_home(admin), {"silent": "true", "own": {"run": "true", "sbatch": {"clusters": "named"}}})
    run = admin.pytest(site, "--site-plan", env={"PATH": admin.bin, "SLURM_CLUSTERS": "other"}).expect(0)
    for name, cluster in (("silent", "other"), ("own", "named")):
        (script,) = run.folder.glob(f"jobs/*{name}*/job.sh")
        assert f"#SBATCH --clusters={cluster}\n" in script.read_text()


@pytest.mark.parametrize(("profile", "status"), [("export LIBRARY=found", 0), ("", 4)])
def test_a_nightly_whose_python_needs_a_module_is_refused_unless_the_profile_loads_it(admin, profile, status):
    give_home(admin).write("home/.bash_profile", profile)
    stand_in = '#!/bin/sh\n[ "$LIBRARY" ] || { echo "libpython3.so: cannot open" >&2; exit 127; }\n'
    python = admin.write("venv/pytest", stand_in).with_name("python")
    python.with_name("pytest").chmod(0o755)
    program = f"import sys; from seatrial.cli import main; sys.executable = '{python}'; sys.exit(main())"
    site = scripts(admin, {"a": "true"})
    words = (admin.bin / "python", "-c", program, "nightly", site, "--for=cron")
    done = admin.start(*words, env={"LIBRARY": "found"}).wait().expect(status)
    assert ("libpython3.so: cannot open" in done.stderr, "--site-nightly" in done.stdout) == (bool(status), not status)
