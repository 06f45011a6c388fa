"""sites/daint.yaml under Environment Modules, with GPUs by constraint. Drawn patterns stand in for the full MNIST."""

import numpy as np
import pytest

from tests.centres.centre import assert_only_the_imports_pass, centre, red_causes
from tests.support.lab import INSIDE
from tests.support.machine import mpi_stack_path

TENSORFLOW = "TensorFlow/2.15.1-CrayGNU-21.09"
OLDER = "TensorFlow/2.1.0-CrayGNU-20.08"
HOROVOD = "Horovod/0.28.1-CrayGNU-21.09-tf-2.15.1"
MISNAMED = "Horovod/0.21.0-CrayGNU-20.11-tf-2.4.0"
CHECKS = (
    "test_imports[tensorflow@gpu]",
    "test_imports_on_login_node[tensorflow@gpu]",
    "test_mnist_converges[tensorflow@gpu/sample]",
    "test_mnist_converges[tensorflow@gpu/full]",
    "test_imports[horovod@gpu]",
    "test_allreduce[horovod@gpu]",
    "test_throughput[horovod@gpu/vgg16/1n]",
    "test_throughput[horovod@gpu/vgg16/2n]",
    "test_scaling[horovod@gpu/vgg16/2n]",
    "test_throughput[horovod@gpu/resnet101/1n]",
    "test_throughput[horovod@gpu/inception3/1n]",
)
COSTLY = ("sample", "vgg16", "resnet101", "inception3")
"""Run only with --long."""


def write_patterns(path):
    random = np.random.default_rng(0)
    patterns = np.kron(random.integers(0, 2, (10, 7, 7)), np.full((4, 4), 200))
    labels = random.integers(0, 10, 2000).astype("uint8")
    images = (patterns[labels] + random.integers(0, 50, (2000, 28, 28))).astype("uint8")
    np.savez(path, x_train=images[:1600], y_train=labels[:1600], x_test=images[1600:], y_test=labels[1600:])


@pytest.fixture(scope="module")
def daint(start_lab, tmp_path_factory, stack):
    folder, python = tmp_path_factory.mktemp("daint"), mpi_stack_path() / "bin"
    with centre("daint", start_lab, folder, accounts=["trial"], nodes=9, cpus=24, modules="tcl") as daint:
        lab = daint.lab
        lab.run("scontrol", "update", "NodeName=n[2-9]", "AvailableFeatures=gpu", "ActiveFeatures=gpu")
        lab.add_module("daint-gpu", f"module use {INSIDE}/daint-gpu")
        lab.add_module(TENSORFLOW, f"prepend-path PATH {{{python}}}", tree="daint-gpu")
        lab.add_module(OLDER, f"prepend-path PATH {{{stack('tf2.1')}/bin}}", tree="daint-gpu")
        for name in (HOROVOD, MISNAMED):
            lab.add_module(name, f"module load {TENSORFLOW}", tree="daint-gpu")
        write_patterns(folder / "mnist.npz")
        daint.admin.env |= {"SCRATCH": folder / "scratch", "MNIST_NPZ": folder / "mnist.npz"}
        yield daint


def test_its_checks_pass(daint, long):
    run = daint.run_to_pass(CHECKS, () if long else COSTLY, site_dir=False)
    assert run.folder.parent == daint.admin.env["SCRATCH"] / "seatrial/daint"
    assert run.case("login_node").properties["nodes"] == "login"
    allreduce = run.case("allreduce")
    assert daint.granted(allreduce, "Account", "Features", "NumNodes") == ("trial", "gpu", "2")
    seen = daint.environment(allreduce)
    assert seen["LOADEDMODULES"] == f"daint-gpu:{TENSORFLOW}:{HOROVOD}"
    assert (seen["NCCL_IB_HCA"], seen["NCCL_IB_CUDA_SUPPORT"], seen["OMP_NUM_THREADS"]) == ("ipogif0", "1", "1")


def test_a_horovod_module_named_after_another_tensorflow_fails(daint):
    run = daint.run("--site-stack=horovod", f"--site-swap=Horovod={MISNAMED}", "-k", "imports").expect(1)
    assert run.verdicts == {"test_imports[horovod@gpu]": "version-mismatch"}
    assert MISNAMED in run.case().message


def test_a_pattern_checks_each_installed_version(daint):
    run = daint.run("--site-stack=tensorflow", "--site-swap=TensorFlow=TensorFlow/*", "-k", "login_node").expect(0)
    stacks = {name: found["version tensorflow"] for name, found in run.record["fingerprints"].items()}
    assert stacks == {"tensorflow-2.1.0-CrayGNU-20.08@gpu": "2.1.0", "tensorflow-2.15.1-CrayGNU-21.09@gpu": "2.15.1"}


def test_without_its_data_the_full_mnist_is_skipped_and_that_is_not_green(daint):
    run = daint.run("-k", "full", env={"MNIST_NPZ": None}).expect(5)
    assert (run.case().outcome, daint.lab.history()) == ("skipped", [])
    assert "data" in run.case().message


@pytest.mark.long
def test_with_its_gpus_expected_it_fails(daint):
    run = daint.run_expecting_gpus("--site-stack=tensorflow", "-k", "test_gpus").expect(1)
    assert red_causes(run) == {"gpu-not-visible"}
    assert daint.granted(run.case(), "Features", "TresPerNode") == ("gpu", None)


@pytest.mark.long
def test_with_its_gpus_expected_no_check_that_needs_one_passes(daint):
    """The file also expects NCCL, which the Horovod here really lacks."""
    assert_only_the_imports_pass(daint.run_expecting_gpus(), imports=("passed", "horovod-build"))


def test_at_full_size_its_jobs_are_the_guides_and_slurm_accepts_them(daint):
    jobs = daint.plan()
    for model in ("vgg16", "resnet101", "inception3"):
        job = jobs[f"throughput[horovod@gpu/{model}/8n]"]
        assert job.options("model", "batch") == (model, 64)
        assert not job.lacks("nodes=8 ntasks-per-node=1 cpus-per-task=24 constraint=gpu account=trial time=15:00")
    assert not [word for job in jobs.values() for word in job.directives if word.startswith(("gres", "gpus"))]
    assert jobs["mnist[tensorflow@gpu/full]"].options("model", "epochs", "batch") == ("convnet", 15, 128)
