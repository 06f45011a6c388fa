"""`launcher: torchrun` in the site file, and what it asks of Slurm."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from seatrial.jobs.job import Job
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.script import JobRenderer

SITE = """
    node_types:
      gpu: {cpus: 64, gpus: {count: 4}}
    stacks:
      one: {packages: [torch, tensorflow], %s}
"""


def prepared(sites, settings, framework="torch", **job):
    site = sites.load(SITE % settings)
    target = replace(site.targets[0], framework=framework)
    job = Job("torch_allreduce.py", **{"nodes": 2, "ranks_per_node": None} | job)
    return JobRenderer(site, RunFolder(Path("/runs/1"))).render(job, target, "k", "k")


def directives(job):
    return set(re.findall(r"^#SBATCH (.*)", job.files["job.sh"], re.M))


def test_a_nodes_one_task_gets_the_cpus_and_gpus_of_all_its_ranks(sites):
    job = prepared(sites, "launcher: srun --environment=ngc torchrun --rdzv-backend c10d, venv: /env")
    assert {"--nodes=2", "--ntasks-per-node=1", "--cpus-per-task=64", "--gres=gpu:4"} <= directives(job)
    assert (job.shape.ranks, job.shape.cpus) == (8, 16)
    ending = "--environment=ngc /bin/bash /runs/1/jobs/k/node.sh"
    assert re.search(rf"^srun \${{SEATRIAL_NODES:.*{re.escape(ending)}", job.files["job.sh"], re.M)
    assert re.search(
        r"activate.* /env .* torchrun --rdzv-backend c10d \\\n +--nnodes=2 --nproc_per_node=4 ", job.files["node.sh"]
    )


def test_a_python_that_is_named_by_its_path_brings_its_own_torchrun(sites):
    script = prepared(sites, "launcher: torchrun, python: /env/bin/python").files["node.sh"]
    assert " /env/bin/torchrun " in script
    assert "export PYTHON_EXEC=/env/bin/python\n" in script


@pytest.mark.parametrize(
    ("launcher", "framework"), [("srun --mpi=pmix torchrun", "tensorflow"), ("srun --job-name torchrun", "torch")]
)
def test_other_jobs_keep_a_task_for_each_rank(sites, launcher, framework):
    job = prepared(sites, f"launcher: {launcher}", framework)
    assert {"--ntasks-per-node=4", "--cpus-per-task=16"} <= directives(job)
    assert f" {launcher.split()[1]} " in job.files["job.sh"]
    assert "node.sh" not in job.files


def test_the_login_node_runs_no_torchrun(sites):
    assert "node.sh" not in prepared(sites, "launcher: torchrun", None, login=True).files


@pytest.mark.parametrize(
    "word", ["--nproc_per_node=4", "--nproc-per-node", "--standalone", "--max-restarts=3", "fit.py"]
)
def test_what_seatrial_decides_is_refused(sites, word):
    error = sites.error(SITE % f"launcher: srun torchrun {word}")
    assert re.search(rf"launcher.*leave out .*{word.partition('=')[0]}", error)
