"""`seatrial init` against the real Slurm and module systems. The frameworks and nvidia-smi are stand-ins."""

import shutil
import signal
import sys
from pathlib import Path

import pytest

from seatrial.site.loader import load_site

NVIDIA_SMI = """
    #!/bin/bash
    [[ $SLURMD_NODENAME = g* ]] || { echo "No devices were found"; exit 6; }
    echo "index, name, memory.total [MiB], uuid, pci.bus_id, compute_cap"
    for n in 0 1 2 3; do echo "$n, Tesla V100-SXM2-32GB, 32768 MiB, GPU-$n, 00000000:1$n:00.0, 7.0"; done
"""


@pytest.fixture(scope="module")
def bare_lab(start_lab):
    with start_lab(nodes=1, gpu_nodes=1) as lab:
        yield lab


@pytest.fixture
def site_admin(admin, bare_lab):
    admin.lab = bare_lab
    mark = bare_lab.begin_test()
    remove_modules(bare_lab)
    yield admin
    bare_lab.end_test(mark)


def remove_modules(lab):
    for folder in (lab.folder / "modules").glob("*"):
        shutil.rmtree(folder)


def install(admin, module, package, source, *lines, tree="modules"):
    """A module whose Python has one package, of this source."""
    folder = admin.write(f"apps/{module}/{package}/__init__.py", source).parents[1]
    paths = f"prepend-path PATH {Path(sys.executable).parent}", f"prepend-path PYTHONPATH {folder}"
    admin.lab.add_module(module, *lines, *paths, tree=tree)


def stacks_of(admin):
    return {target.stack.name: target.stack for target in load_site(admin.folder / "sites/x.yaml").targets}


def test_accounts_and_qos_come_from_the_real_accounting(lab_admin):
    said = lab_admin.seatrial("init", "x").expect(0).stdout
    cpu, gpu = load_site(lab_admin.folder / "sites/x.yaml").targets[:2]
    assert (cpu.sbatch, cpu.node_type.cpus) == ({"account": "root", "time": "15:00", "partition": "cpu"}, 40)
    assert (gpu.sbatch["partition"], gpu.node_type.gpus.count, gpu.node_type.gpus.type) == ("gpu", 4, "v100")
    assert load_site(lab_admin.folder / "sites/x.yaml").profile == "system"
    assert "Which should pay: proj, root?" in said
    assert "QOS of this account: normal" in (lab_admin.folder / "sites/x.yaml").read_text()
    assert lab_admin.lab.history() == []


def test_the_probe_fills_in_gpus_and_versions_and_keeps_what_is_broken(site_admin):
    admin, lab = site_admin, site_admin.lab
    admin.write("bin/nvidia-smi", NVIDIA_SMI).chmod(0o755)
    lab.add_profile("tools", f"PATH=$PATH:{admin.folder}/bin")
    install(admin, "TensorFlow/2.4.0", "tensorflow", "__version__ = '2.4.0+nv'")
    install(admin, "TensorFlow/2.9.0", "tensorflow", "raise SystemExit")
    lab.add_module("TensorFlow/.version", "set ModulesVersion 2.4.0")
    install(admin, "tensorflow-cpu/2.2", "tensorflow", "", "prereq gone")
    lab.add_module("GCC/12", "prepend-path MODULEPATH /run/lab/gcc")
    install(admin, "PyTorch/2.1", "torch", "raise ImportError('libcudnn.so.8 is missing')", tree="gcc")

    said = admin.seatrial("init", "x", "--probe").expect(1).stdout

    stacks = stacks_of(admin)
    assert {name: (stack.modules, stack.packages) for name, stack in stacks.items()} == {
        "tensorflow": (("TensorFlow/2.4.0",), {"tensorflow": "any"}),
        "tensorflow-cpu": (("tensorflow-cpu/2.2",), {"tensorflow": "any"}),
        "pytorch": (("GCC/12", "PyTorch/2.1"), {"torch": "any"}),
    }
    targets = {target.id: target for target in load_site(admin.folder / "sites/x.yaml").targets}
    assert "tensorflow-cpu@gpu" not in targets and targets["tensorflow@cpu"].node_type.gpus is None
    gpus = targets["tensorflow@gpu"].node_type.gpus
    assert (gpus.count, gpus.model, gpus.memory, gpus.capability) == (4, "V100-SXM2-32GB", 32 * 2**30, "7.0")
    assert "torch does not import: ImportError: libcudnn.so.8 is missing" in said
    assert "On cpu the probe could not start this stack's Python" in said and "gone" in said
    assert "stacks.tensorflow." not in said and "node_types." not in said
    assert sorted(job.partition for job in lab.history()) == ["cpu", "gpu"]


def test_a_probe_of_a_job_script_corrects_its_guesses(site_admin):
    install(site_admin, "ml/1", "torch", "__version__ = '2.8.0a0'")
    script = site_admin.write("job.sh", "#SBATCH -p gpu\nmodule load ml/1\nsrun python train.py")
    said = site_admin.seatrial("init", "x", "--from", script, "--probe").expect(0).stdout
    (target,) = load_site(site_admin.folder / "sites/x.yaml").targets
    assert (target.stack.name, target.stack.packages, target.node_type.gpus) == (
        "pytorch",
        {"torch": ">=2.8.0a0"},
        None,
    )
    assert "found no card" in said and "tensorflow" not in said


def test_a_refused_probe_is_told_and_the_draft_is_kept(site_admin):
    script = site_admin.write("job.sh", "#SBATCH -p retired\nsrun python tf_train.py")
    said = site_admin.seatrial("init", "x", "--from", script, "--probe").expect(1).stdout
    assert "The probe failed: [submit-rejected]" in said
    assert stacks_of(site_admin)["tensorflow"].packages == {"tensorflow": "any"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_leaves_no_job_and_no_file(site_admin, number):
    lab = site_admin.lab
    install(site_admin, "pytorch/2", "torch", "import time; time.sleep(600)")
    other = lab.submit("sleep 600", "--partition=gpu", "--exclusive")
    running = site_admin.start_seatrial("init", "x", "--probe")
    running.until(lambda: sorted(job.state for job in lab.queue()) == ["PENDING", "RUNNING", "RUNNING"], "both probes")
    running.signal(number)
    assert f"stopped by {number.name}" in running.wait().expect(2).stderr
    assert [job.id for job in lab.queue() if job.state != "COMPLETING"] == [other]
    assert not (site_admin.folder / "sites").exists()


def test_environment_modules_and_a_horovod_with_its_own_tensorflow(admin, new_lab):
    lab = admin.lab = new_lab(nodes=1, modules="tcl")
    remove_modules(lab)
    assert "shows no TensorFlow, PyTorch, JAX or Horovod module" in admin.seatrial("init", "empty").expect(0).stdout
    lab.add_module("TensorFlow/2.4.0")
    lab.add_module("TensorFlow/2.9.0")
    lab.add_module("TensorFlow-Addons/0.1")
    lab.add_module("Horovod/0.21-tf-2.4.0", "module load TensorFlow/2.4.0")
    admin.seatrial("init", "x").expect(0)
    assert {
        name: (stack.modules, list(stack.packages), stack.launcher) for name, stack in stacks_of(admin).items()
    } == {
        "tensorflow": (("TensorFlow/2.9.0",), ["tensorflow"], None),
        "horovod": (("Horovod/0.21-tf-2.4.0",), ["tensorflow", "horovod"], ("srun", "--mpi=pmix")),
    }
    assert "The module system is Environment Modules." in (admin.folder / "sites/x.yaml").read_text()
