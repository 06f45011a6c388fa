"""An admin's first day at a centre like many: OpenHPC's modules, Slurm 24.11, cgroups, a cache, and a health check."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.faults.staging import program_for_slurm
from tests.support.lab import INSIDE, SCRATCH
from tests.support.machine import ROOT, mpi_stack_path, program
from tests.support.own_checks import give_home

PUBLIC = INSIDE / "ohpc"
PROFILE = f"""[ -z "$SLURM_NODELIST" ] || return
export MODULEPATH={PUBLIC}/modulefiles LMOD_IGNORE_CACHE=1
. /usr/share/lmod/lmod/init/bash
module try-add ohpc
"""


def lay_out_modules(lab, tensorflow, torch):
    """The login loads a compiler and an MPI, below which the frameworks lie. Inside a job the profile does nothing."""
    profiles = lab.folder / "etc/profile.d"
    others = [line for line in (profiles / "modules.sh").read_text().splitlines() if "OMP_" in line or "BLAS" in line]
    (profiles / "modules.sh").write_text("\n".join([*others, ""]))
    (profiles / "lmod.sh").write_text(PROFILE)
    shutil.rmtree(lab.folder / "modules")
    lab.add_module("ohpc", "module try-add gnu12", "module try-add openmpi4", tree="ohpc/modulefiles")
    lab.add_module("gnu12/12.2.0", f"prepend-path MODULEPATH {PUBLIC}/gnu12", tree="ohpc/modulefiles")
    lab.add_module("openmpi4/4.1.4", f"prepend-path MODULEPATH {PUBLIC}/gnu12-openmpi4", tree="ohpc/gnu12")
    below = {"tree": "ohpc/gnu12-openmpi4"}
    lab.add_module("tensorflow/2.15.1", f"prepend-path PATH {{{tensorflow}/bin}}", **below)
    lab.add_module("horovod/0.28.1", "depends-on tensorflow/2.15.1", **below)
    lab.add_module("pytorch/2.13.0", f"prepend-path PATH {{{torch}/bin}}", **below)


@pytest.mark.long
def test_a_user_installs_drafts_and_gets_a_green_run_and_then_a_sick_node_is_named(admin, new_lab, stack):
    house, sick = give_home(admin).folder / "wheelhouse", admin.folder / "sick"
    settings = (f"WHEELHOUSE={house}", "FOR_PYTHON={}.{}".format(*sys.version_info))
    subprocess.run([program("make"), "wheelhouse", *settings], cwd=ROOT, check=True, capture_output=True)
    prolog = program_for_slurm(admin.folder, "health", f'! grep -qsx "$SLURMD_NODENAME" {sick}')
    conf = f"MpiDefault=none\nProlog={prolog}"
    lab = admin.lab = new_lab(
        nodes=3, release="24.11", user=True, accounting=True, cgroups=True, cached_seconds=30, conf=conf
    )
    lay_out_modules(lab, mpi_stack_path().resolve(), stack("torch").resolve())
    admin.env["SCRATCH"], admin.bin = SCRATCH, admin.folder / "venv/bin"

    def run(*arguments):
        going = admin.start_pytest("x", *arguments, site_dir=False)
        going.find_folder = lambda: max(
            (lab.folder / "export/seatrial/x").glob("2*"), key=lambda at: at.stat().st_ctime
        )
        return going.wait(1800)

    admin.start(sys.executable, "-m", "venv", "venv").wait().expect(0)
    install = ("--isolated", "install", "--no-index", "--find-links", house, "pytest-seatrial")
    admin.start(admin.bin / "pip", *install).wait().expect(0)
    admin.seatrial("init", "x", "--probe").expect(0)
    green = run().expect(0)
    assert set(green.verdicts.values()) == {"passed"}
    for name in ("tensorflow", "pytorch"):
        assert "," in green.case("test_allreduce", name).properties["nodes"].replace("-", ",")
    assert all(
        any(name in key for each in green.record["fingerprints"].values() for key in each)
        for name in ("horovod", "torch")
    )

    sick.write_text("n1\n")
    # The draft packs its jobs, so the checks go on in another allocation.
    assert re.search(r"n1 is drain\w+ \(Prolog error\)", run("-k", "imports").expect(0).stdout)
    lab.wait_until_empty()
    lab.run("scontrol", "update", "nodename=n1", "state=resume")
    lab.wait_until_idle()
    swept = run("--site-sweep", "-k", "test_sweep or test_node").expect(1)
    (blamed,) = (case for case in swept.cases if case.outcome != "passed")
    assert (blamed.name[-3:], blamed.cause) == ("n1]", "node-failure")
    assert re.search(r"n1 is drain\w+ \(Prolog error\)", blamed.message)
