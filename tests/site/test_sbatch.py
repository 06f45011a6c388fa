import re
import subprocess

import pytest

from seatrial.schedulers.slurm.options import OPTIONS, SHORT
from tests.support.machine import program

OWNED = """output error job-name wait array export requeue wrap no-requeue parsable quiet test-only chdir export-file
open-mode get-user-env hold job_name --output OUTPUT out err job arr req no-req pars test chd"""


@pytest.mark.parametrize("typed", OWNED.split())
def test_the_harness_owns_some_options(sites, typed):
    assert f"mine.yaml:2: sbatch.{typed}: Seatrial owns sbatch's --" in sites.error(f"sbatch:\n  {typed}: x")


@pytest.mark.parametrize(
    ("option", "key"),
    [
        ("nodes", "nodes"),
        *((name, "ranks_per_node") for name in ("ntasks", "ntasks-per-node", "tasks-per-node", "tasks")),
    ],
)
@pytest.mark.parametrize("level", ["checks: {mnist: {sbatch: {%s: 2}}}", "scripts: {a: {run: x, sbatch: {%s: 2}}}"])
def test_counts_belong_to_the_check(sites, level, option, key):
    assert f"set `{key}` on the check or script" in sites.error(level % option)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("o: log", "use sbatch's long option, output"),
        ("-p: gpu", "use sbatch's long option, partition"),
        ("exp: ALL", "choose from export, export-file"),
        ("partiton: gpu", "did you mean partition?"),
        ("qos=dev --wait: true", "not the name of an sbatch option"),
        ('comment: "a\\n#SBATCH --wait"', "line break"),
        ('comment: "a\\0b"', "control character"),
        ("partition: true", "not a flag"),
        ("contiguous: 3", "takes no value"),
        ("cpus-per-task: many", "a whole number"),
        ("time: 0", "Slurm takes 0 as unlimited"),
        ("time: 0-00:00:00", "Slurm takes 0 as unlimited"),
        ("time: UNLIMITED", "a job needs a limit"),
        ("time: 1:2:3:4", "expected a time limit"),
        ("time: 1.5", "give it a unit"),
    ],
)
def test_refused(sites, line, told):
    assert told in sites.error(f"sbatch:\n  {line}")


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("cpus_per_task: 08", {"cpus-per-task": "8"}),
        ("--part: gpu", {"partition": "gpu"}),
        ("account: no", {"account": "no"}),
        ("exclusive: user", {"exclusive": "user"}),
        ("wait-all-nodes: true", {"wait-all-nodes": "1"}),
        ("kill-on-invalid-dep: yes", {"kill-on-invalid-dep": "yes"}),
        ("container_image: a#b", {"container-image": "a#b"}),
        ("gpu_cmode: shared", {"gpu_cmode": "shared"}),
        ("reservation: ${SEATRIAL_TEST_UNSET:-}", {}),
        ("time: 1:00:00", {"time": "1:00:00"}),
        ("time: 1-10", {"time": "1-10"}),
        ("time: 5", {"time": "5"}),
        ("time: 20m", {"time": "00:20:00"}),
        ("time: 2h", {"time": "02:00:00"}),
    ],
)
def test_accepted(sites, line, meant):
    assert sites.target(f"sbatch:\n  {line}").sbatch == meant


def test_two_spellings_are_one_option(sites):
    assert "is repeated" in sites.error("sbatch:\n  cpus_per_task: 1\n  cpus-per-task: 2")


def test_the_table_has_every_option_of_the_installed_sbatch(tmp_path):
    conf = tmp_path / "slurm.conf"
    conf.write_text("ClusterName=x\nSlurmctldHost=localhost\n")
    usage = subprocess.run(
        [program("sbatch"), "--help"], env={"SLURM_CONF": str(conf)}, capture_output=True, text=True, check=True
    ).stdout
    listed = re.findall(r"^ {1,6}(?:-(\w),? +)?--([a-z-]+)", usage, re.M)
    assert len(listed) > 50
    assert {name for _, name in listed} <= OPTIONS
    assert {(letter, name) for letter, name in listed if letter} <= set(SHORT.items())
