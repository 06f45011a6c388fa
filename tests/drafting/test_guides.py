"""A job script in the style of each centre, and the script rendered from its draft, both through the real Slurm.

The stacks' Python is a stand-in that records its environment, as is Singularity, which records its arguments.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.machine import wait_for

RECORDER = f"""#!{sys.executable} -IS
import json, os, sys
with open("%s/{{SLURM_JOB_ID}}.{{SLURM_PROCID}}".format(**os.environ), "w") as stream:
    json.dump({{"program": sys.argv, "env": dict(os.environ)}}, stream)
"""
MODULES = (
    "daint-gpu Horovod/0.21.0-CrayGNU-20.11-tf-2.4.0 tensorflow-gpu/py3/2.4.0 tensorflow-gpu/2.9.0 Stages/2024 "
    "GCC/12.3.0 CUDA/12 singularity/3.5 site-default"
)
RESOURCES = (
    "Account QOS Partition TimeLimit NumNodes NumCPUs NumTasks CPUs/Task TRES TresPerNode Features OverSubscribe "
    "ReqB:S:C:T"
)
OF_SLURM = r"SLURM_(CPUS_PER_TASK|DISTRIBUTION|NTASKS|NNODES|GPUS_ON_NODE)$"
OF_ONE_JOB = (
    r"SLURM|SRUN_|SBATCH_|PMIX_|SEATRIAL_|(APPTAINER|SINGULARITY)ENV_(SEATRIAL|SINGULARITYENV)|_|BASH_FUNC"
    r"|OMPI_MCA_orte_precondition_transports"
)
OF_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "HOSTNAME", "LS_COLORS")


@pytest.fixture
def centre(lab_admin, tmp_path):
    """Modules, a venv and a conda command, each of which leaves its mark on the environment."""
    lab, home, records = lab_admin.lab, tmp_path / "home", tmp_path / "records"
    records.mkdir()
    for name in ("bin/python", "bin/singularity", "home/envs/vision/bin/python"):
        lab_admin.write(name, RECORDER % records).chmod(0o755)
    lab_admin.write(
        "home/envs/vision/bin/activate", f"export VIRTUAL_ENV={home}/envs/vision\nPATH=$VIRTUAL_ENV/bin:$PATH"
    )
    lab_admin.write("images/tensorflow_20.03-tf2-py3.sif", "")
    for name in MODULES.split():
        lab.add_module(name, f"prepend-path PATH {tmp_path}/bin", f"append-path MARKS {name}")
    lab.add_profile(
        "centre",
        "export https_proxy=proxy:3128 HTTPS_PROXY=proxy:3128 CUDA_HOME=/opt/cuda",
        f"export MY_IMAGES={tmp_path}/images SINGULARITY_WORK_DIR={tmp_path}",
        'conda() { [ "$1" != activate ] || export CONDA_PREFIX=/envs/$2; }; export -f conda',
        "module load site-default",
    )
    lab_admin.env |= {"HOME": home, "MY_IMAGES": tmp_path / "images", "SINGULARITY_WORK_DIR": tmp_path}
    return lab_admin


def submit(centre, script):
    """As a user does who has just logged in. Returns what Slurm granted, and what each rank saw."""
    login = ("env", "-i", f"HOME={centre.env['HOME']}", "USER=root", "LOGNAME=root", "SHELL=/bin/bash", "bash", "-lc")
    job = centre.lab.run(*login, 'sbatch --parsable --export=ALL "$0"', script, cwd=centre.folder).stdout.strip()
    wait_for(lambda: job in [ended.id for ended in centre.lab.ended()], f"job {job} to end")
    shown = dict(re.findall(r"(\S+?)=(\S*)", centre.lab.run("scontrol", "show", "job", job).stdout))
    assert shown["ExitCode"] == "0:0", Path(shown["StdOut"].replace("%j", job)).read_text()
    ranks = [json.loads(path.read_text()) for path in sorted(centre.folder.glob(f"records/{job}.*"))]
    # Two spellings of one request are listed twice.
    return {name: set(shown.get(name, "").split(",")) for name in RESOURCES.split()}, ranks


def environment(rank):
    env = {
        name: value
        for name, value in rank["env"].items()
        if re.match(OF_SLURM, name) or not (re.match(OF_ONE_JOB, name) or name in OF_THE_SHELL)
        # Seatrial reads NCCL's log, unless the stack sets a level of its own.
        if not (name.endswith("NCCL_DEBUG") and value == "INFO")
    }
    # Seatrial spells out the one CPU that Slurm gives by default.
    return {"SLURM_CPUS_PER_TASK": "1", "SLURM_NTASKS": "1"} | env | {"PATH": env["PATH"].split(":")[:2]}


@pytest.mark.parametrize(
    ("name", "check", "ranks", "marks", "left_out"),
    [
        ("daint", "allreduce", 2, {"OMP_NUM_THREADS": "12", "NCCL_DEBUG": "WARN"}, [2]),
        ("jean-zay", "multi_worker", 2, {"MARKS": "tensorflow-gpu/py3/2.4.0", "https_proxy": None}, [4, 14, 16, 17]),
        ("hdfml", "multi_worker", 2, {"OMP_NUM_THREADS": "8", "MARKS": "Stages/2024:GCC/12.3.0:CUDA/12"}, [6, 7, 23]),
        ("topaz", "imports", 4, {"SINGULARITYENV_CUDA_HOME": "/opt/cuda"}, [14]),
        ("phoenix", "mnist", 1, {"CONDA_PREFIX": "/envs/sentiment", "SLURM_GPUS_ON_NODE": "1"}, [2, 7, 9]),
    ],
)
def test_the_draft_asks_for_the_same_resources_and_environment(centre, name, check, ranks, marks, left_out):
    script = shutil.copy(Path(__file__).parent / "scripts" / f"{name}.sbatch", centre.folder)
    said = centre.seatrial("init", "mine", "--from", script).expect(0).stdout
    assert [int(line) for line in re.findall(r"^  line (\d+):", said, re.M)] == left_out
    assert centre.lab.history() == []
    plan = centre.pytest("mine", "--site-plan", "-k", f"test_{check}").expect(0).folder
    (rendered,) = plan.glob(f"jobs/{check}*/job.sh")

    (granted, theirs), (asked, ours) = submit(centre, script), submit(centre, rendered)

    assert asked == granted
    assert len(ours) == len(theirs) == ranks
    for our, their in zip(ours, theirs, strict=True):
        assert environment(our) == environment(their)
        assert {key: our["env"].get(key) for key in marks} == marks
        assert our["program"][0] == their["program"][0]
    if name == "topaz":
        _, command, flag, _, bind, image, python = theirs[0]["program"]
        assert ours[0]["program"][1:7] == [command, flag, f"--bind={bind}", f"--bind={plan}", image, python]
