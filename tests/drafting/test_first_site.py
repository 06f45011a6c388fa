"""docs/first-site.md, followed on the practice cluster."""

import dataclasses
import re
import shlex
import subprocess
import sys

import pytest

from seatrial.site.loader import load_site
from tests.drafting.test_live import remove_modules, stacks_of
from tests.support.machine import ROOT, mpi_stack_path, program, stack_path

PAGE = ROOT / "docs" / "first-site.md"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE.read_text(), re.S | re.M)


@pytest.mark.long
@pytest.mark.stack
def test_an_installed_copy_drafts_a_site_that_is_green_without_editing(admin, new_lab, tmp_path):
    mpi_stack_path()
    uv, venv = program("uv"), tmp_path / "venv"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, venv], cwd=tmp_path, check=True)
    install = ("pip", "install", "--quiet", "--python", venv, "--constraint", ROOT / "locks/harness.txt", ROOT)
    subprocess.run([uv, *install], cwd=tmp_path, check=True)
    admin.bin, admin.lab = venv / "bin", new_lab(nodes=2, gpu_nodes=1)
    admin.env["SCRATCH"] = tmp_path

    commands = [shlex.split(line, comments=True) for line in blocks("sh")[0].splitlines()]
    init, plan, run = (admin.start(admin.bin / first, *rest).wait(1800).expect(0) for first, *rest in commands)

    assert re.search(r"node_types\.gpu\.gpus: .*NOT CHECKED", init.stdout)
    assert "Slurm accepts all 19 jobs" in plan.stdout
    run = dataclasses.replace(run, folder=admin.latest_run())
    assert run.folder.parent == tmp_path / "seatrial" / "mine"
    assert set(run.verdicts.values()) == {"passed"}
    for check in ("test_imports", "test_mnist", "test_allreduce", "test_compile", "/1n]", "/2n]"):
        assert any(check in name and "[tensorflow@cpu" in name for name in run.verdicts), run.verdicts
    assert sum("probe" in job.name for job in admin.lab.history()) == 2
    assert admin.lab.queue() == []
    drafted = (admin.folder / "sites" / "mine.yaml").read_text()
    assert blocks("yaml")[0].partition("stacks:")[2].split("    modules:")[1].strip() in drafted


@pytest.mark.stack
@pytest.mark.long
def test_a_draft_is_green_where_the_profile_skips_lmod_in_jobs_and_slurm_has_no_mpi_type(admin, new_lab):
    horovod, torch = mpi_stack_path(), stack_path("torch")
    lab = admin.lab = new_lab(nodes=2, cgroups=True, conf="MpiDefault=none")
    versions = {path.parent.name: path.name for path in lab.folder.glob("modules/*/[0-9]*")}
    versions["tensorflow"] = (lab.folder / "modules/tensorflow/.version").read_text().split()[-1]
    names = {name: f"{name}/{version}" for name, version in versions.items()}
    remove_modules(lab)
    lab.add_module("gnu/12", "family compiler", "prepend-path MODULEPATH /run/lab/gnu")
    lab.add_module("openmpi/4", "prepend-path MODULEPATH /run/lab/mpi", tree="gnu")
    lab.add_module(names["pytorch"], f"prepend-path PATH {torch}/bin", tree="gnu")
    lab.add_module(names["tensorflow"], f"prepend-path PATH {horovod}/bin", tree="mpi")
    lab.add_module(names["horovod"], f"depends-on {names['tensorflow']}", tree="mpi")
    profile = lab.folder / "etc/profile.d/modules.sh"
    profile.write_text(f'[ -z "$SLURM_NODELIST" ] || return 0\n{profile.read_text()}')
    admin.env["HOME"] = admin.write("home/.keep", "").parent

    admin.seatrial("init", "x", "--probe", timeout=600).expect(0)
    run = admin.pytest("x", timeout=1800).expect(0)

    stacks = stacks_of(admin)
    assert stacks["tensorflow"].modules == ("gnu/12", "openmpi/4", names["tensorflow"], names["horovod"])
    assert stacks["tensorflow"].launcher == ("srun", "--mpi=pmix")
    assert set(run.verdicts.values()) == {"passed"}
    assert [run.case(f"test_allreduce[{name}@").outcome for name in ("tensorflow", "pytorch")] == ["passed"] * 2


def test_the_pages_job_script_gives_the_pages_file(draft_from, monkeypatch, tmp_path):
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    drafted = draft_from(blocks("bash")[0], *shlex.split(blocks("sh")[1])[5:])
    shown = blocks("yaml")[1].strip().split("\n\n")
    assert [part for part in shown if part not in drafted.text] == []
    assert drafted.status == 0


def test_the_pages_other_files_load(tmp_path, monkeypatch):
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    for number, text in enumerate(blocks("yaml")):
        (path := tmp_path / f"{number}.yaml").write_text(text)
        assert load_site(path).targets
