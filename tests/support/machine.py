"""What `make test` has set up on this machine, and the skip for what it could not."""

import os
import shutil
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 600
"""Seconds after which a wait is a failure. Tests share two cores, so this bounds hangs and measures nothing."""


def require(present, reason):
    """Skip, saying why. With CI=true everything must be there, so that is a failure."""
    __tracebackhide__ = True
    if present:
        return
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason} (with CI=true this is no reason to skip)", pytrace=False)
    pytest.skip(reason)


def stack_path(name):
    """The folder of a Python environment: local, tf2.1, tf2.4, tf2.9, newest, torch or jax."""
    folder = ROOT / ".stacks" / name
    require((folder / ".ready").exists(), f"the stack {name} is not set up: run `make .stacks/{name}/.ready`")
    return folder


def mpi_stack_path():
    """The local stack, where its Horovod can run under srun."""
    folder = stack_path("local")
    require((folder / ".ready-mpi").exists(), "Horovod is built without MPI: install Open MPI and run `make setup`")
    return folder


def tool_folder(name):
    """Where make puts a tool that is not installed, such as apptainer, modules or slurm-24.11."""
    folder = ROOT / ".tools" / name
    source = (
        "micromamba" if name in ("apptainer", "conda", "actionlint") else "uv" if name == "easybuild" else "apt-get"
    )
    require((folder / ".ready").exists(), f"{name} is not set up: `make .tools/{name}/.ready` fetches it with {source}")
    if name == "modules":
        program("tclsh")
    return folder


def program(name):
    """The path of a program, from the checkout's own tools or else from PATH."""
    own = ROOT / ".tools" / name / "bin" / name
    found = own if own.exists() else shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    require(found, f"{name} is not installed: `make setup` installs it if it has root, or micromamba")
    return Path(found)


def wait_for(condition, what="", timeout=PATIENCE, interval=0.1):
    """Call `condition` until it gives something true, and return that."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {timeout} s in vain for {what or condition}")
        time.sleep(interval)
    return value
