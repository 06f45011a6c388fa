"""The drills that take little time. Each breaks one real thing on a practice cluster of its own."""

import os
import shutil
from pathlib import Path

import pytest

from tests.drills.drill import link_packages, site_packages
from tests.support.machine import mpi_stack_path, require, tool_folder

pytestmark = pytest.mark.stack


def test_module_removed(drill):
    mpi_stack_path()
    (drill.lab.folder / "modules/horovod/0.28").unlink()
    outcome = drill.expect("module-missing", "horovod/0.28 is not installed")
    assert "passed" not in outcome.verdicts.values()


def test_module_conflict(drill):
    mpi_stack_path()
    drill.lab.add_module("horovod/0.28", "conflict tensorflow")
    drill.expect("module-conflict", "horovod/0.28 conflicts with tensorflow")


@pytest.mark.long
def test_modulefile_loads_another_version(drill, stack):
    drill.install("tensorflow/2.15", stack("tf2.1"))
    drill.without_horovod("2.15")
    drill.expect("version-mismatch", "tensorflow is 2.1.0", "2.15")


@pytest.mark.long
def test_horovod_without_its_tensorflow_extension(drill):
    local = mpi_stack_path()
    horovod = drill.install("tensorflow/2.15", local) / "horovod"
    horovod.unlink()
    shutil.copytree(site_packages(local) / "horovod", horovod, ignore=shutil.ignore_patterns("mpi_lib*.so"))
    outcome = drill.expect("horovod-build", "without its tensorflow extension")
    assert outcome.case("mnist").outcome == "passed"


def test_image_missing(drill):
    drill.lab.add_module("apptainer/1", f"prepend-path PATH {{{tool_folder('apptainer')}/bin}}")
    drill.stack(modules=["apptainer/1"], container={"image": str(drill.admin.folder / "gone.sif")})
    drill.expect("container", "gone.sif is missing")


@pytest.fixture
def numpy_drill(drill):
    """A stack that is only a module with Python and NumPy 1.26, imported on both nodes."""
    python = tool_folder("conda") / "envs/extras"
    drill.lab.add_module("python/3.11", f"prepend-path PATH {{{python}/bin}}", "prepend-path PYTHONPATH /dev/shm/local")
    drill.site = {
        "workdir": drill.site["workdir"],
        "node_types": {"cpu": {"cpus": 2}},
        "stacks": {"python": {"modules": ["python/3.11"], "packages": {"numpy": "any"}}},
        "checks": {"imports": {"nodes": 2}},
    }
    return drill


def test_package_in_the_users_own_folder(numpy_drill, stack):
    home = Path(numpy_drill.admin.env["HOME"])
    numpy_drill.expect(None)
    link_packages(home / ".local/lib/python3.11/site-packages", stack("newest"), "numpy*")
    numpy_drill.expect("version-mismatch", f"numpy came from {home}/.local")


def test_one_node_has_another_version(numpy_drill, stack):
    newer = numpy_drill.admin.folder / "newer"
    link_packages(newer, stack("newest"), "numpy*")
    # Each node has a /dev/shm of its own.
    numpy_drill.lab.on("n2", "ln", "-s", newer, "/dev/shm/local")
    numpy_drill.expect("version-mismatch", "numpy version: 1.26", "on n1; 2.", "on n2")


def test_slurmd_confined_to_one_cpu(numpy_drill):
    require(len(os.sched_getaffinity(0)) > 1, "this machine has one CPU")
    slurmd = (numpy_drill.lab.folder / "pid/n2").read_text().strip()
    numpy_drill.lab.run("taskset", "--all-tasks", "--cpu-list", "--pid", min(os.sched_getaffinity(0)), slurmd)
    numpy_drill.expect("bad-binding", "rank 1 on n2 may use 1 CPU(s), but 2 were asked for")
