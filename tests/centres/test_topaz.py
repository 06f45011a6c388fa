"""sites/topaz.yaml with a SIF under Apptainer, on a cluster whose sbatch exports nothing.

The image holds only its start-up scripts. Python, TensorFlow and the system's libraries are bound into it, since
packing them would take minutes. None of them is on the PATH of the job outside.
"""

import os

import pytest

from tests.centres.centre import assert_only_the_imports_pass, centre, red_causes
from tests.support.images import SYSTEM_BINDS, build_image
from tests.support.machine import mpi_stack_path, program

IMAGE_FILES = {
    ".singularity.d/runscript": '#!/bin/sh\necho image: "$CUDA_HOME" ~/project.*\nexec "$@"\n',
    ".singularity.d/env/50-stack.sh": (
        "export PATH=/opt/bin:$PATH LD_LIBRARY_PATH=/opt/python/lib PYTHONHOME=/opt/python PYTHONPATH=/opt/packages\n"
    ),
    "opt/bin/python": '#!/bin/sh\nexec /opt/python/bin/python3.11 "$@"\n',
}
CHECKS = (
    "test_imports[ngc@gpu]",
    "test_mnist_converges[ngc@gpu]",
    "test_allreduce[ngc@gpu]",
    "test_throughput[ngc@gpu/1n]",
)
COSTLY = ("mnist", "throughput")
"""Run only with --long."""


@pytest.fixture(scope="module")
def topaz(start_lab, tmp_path_factory, stack):
    folder, venv = tmp_path_factory.mktemp("topaz"), mpi_stack_path()
    settings = {"APPTAINER_CONFIGDIR": str(folder / "apptainer"), "APPTAINER_CACHEDIR": str(folder / "apptainer")}
    build_image(folder / "tensorflow_20.03-tf2-py3.sif", folder / "root", settings, IMAGE_FILES)
    binds = [
        *(*SYSTEM_BINDS, "/etc/openmpi", "/run/lab"),
        f"{(venv / 'bin/python').resolve().parents[1]}:/opt/python",
        f"{venv}/lib/python3.11/site-packages:/opt/packages",
    ]
    # Root needs a user namespace too, where it lacks some capabilities.
    settings |= {"APPTAINER_BIND": ",".join(binds), "APPTAINER_USERNS": "1", "CUDA_HOME": "/pawsey/cuda"}
    conf = "PartitionName=gpuq Nodes=g[1-2]"
    options = {"nodes": 1, "gpu_nodes": 2, "gpus": "v100:2", "cpus": 16}
    with centre("topaz", start_lab, folder, accounts=["trial"], conf=conf, **options) as topaz:
        lines = [f"setenv {name} {{{value}}}" for name, value in settings.items()]
        topaz.lab.add_module("singularity/3.5", f"prepend-path PATH {{{program('apptainer').parent}}}", *lines)
        topaz.lab.add_profile("pawsey", "export SBATCH_EXPORT=NONE SLURM_EXPORT_ENV=NONE")
        work = topaz.admin.write("work/project.txt", "").parent
        topaz.admin.env |= {"SBATCH_EXPORT": "NONE", "MY_IMAGES": folder, "SINGULARITY_WORK_DIR": work}
        yield topaz


@pytest.mark.long
def test_its_checks_pass(topaz, long):
    run = topaz.run_to_pass(CHECKS, () if long else COSTLY)
    imports = run.case("imports")
    assert topaz.granted(imports, "Account", "Partition", "NodeList", "NumTasks") == ("trial", "gpuq", "g[1-2]", "4")
    logs = [log.read_text() for log in run.folder.rglob(f"job-{imports.properties['job_id']}.rank-*.log")]
    banner = f"image: /pawsey/cuda {os.path.expanduser('~')}/project.txt"
    assert [banner in log for log in logs] == [True] * 4
    assert ['"tensorflow": "2.15.1"' in log and '"horovod": "0.28.1"' in log for log in logs] == [True] * 4


def test_with_its_gpus_expected_it_fails(topaz):
    run = topaz.run_expecting_gpus("-k", "test_gpus").expect(1)
    assert red_causes(run) == {"gpu-not-visible"}
    assert topaz.environment(run.case())["CUDA_VISIBLE_DEVICES"].startswith("0")
    # Apptainer took --nv and started the image, so it was TensorFlow that found no GPU.
    (script,) = run.folder.rglob("rank.sh")
    (log,) = run.folder.rglob("*.rank-0.log")
    assert " run --nv " in script.read_text()
    assert "image: /pawsey/cuda" in log.read_text()


@pytest.mark.long
def test_with_its_gpus_expected_no_check_that_needs_one_passes(topaz):
    assert_only_the_imports_pass(topaz.run_expecting_gpus())


def test_at_full_size_its_jobs_are_the_guides_and_slurm_accepts_them(topaz):
    jobs = topaz.plan()
    job = jobs["imports[ngc@gpu]"]
    assert not job.lacks("nodes=2 ntasks-per-node=2 cpus-per-task=1 gres=gpu:2 partition=gpuq account=trial")
    (command,) = (line for line in job.lines if line.startswith('"$SEATRIAL_RUNTIME"'))
    assert f" run --nv --bind={topaz.admin.env['SINGULARITY_WORK_DIR']}:{os.path.expanduser('~')} " in command
