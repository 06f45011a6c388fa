"""uenv, Pyxis, the CSCS container engine and AMD GPUs: what reaches Slurm's plugins and the container runtime."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from seatrial.jobs.job import Job
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.script import JobRenderer
from seatrial.site.model import SiteError
from tests.support.machine import program

SITE = """
    stacks:
      uenv:
        sbatch: {uenv: "pytorch/v2.8.0:/user-environment", view: default}
      engine:
        launcher: srun --environment=/edf/ngc.toml
        venv: ./venv
      pyxis:
        launcher: srun --container-image nvcr.io#nvidia/pytorch:24.01-py3 --container-mounts "/data set:/data:ro"
      pyxis-by-sbatch:
        sbatch: {container-image: "nvcr.io#nvidia/pytorch:24.01-py3", container-writable: true}
      pyxis-without-srun:
        sbatch: {container-image: "nvcr.io#nvidia/pytorch:24.01-py3", container-mounts: "/a:/b"}
        launcher: none
    scripts:
      show: env | grep -E '^(PLUGIN_|VIRTUAL_ENV=)'
"""


def test_real_slurm_hands_the_options_to_a_stand_in_plugin(admin, new_lab, tmp_path):
    version = subprocess.check_output([program("slurmd"), "-V"], text=True)
    major, minor, micro = map(int, re.findall(r"\d+", version)[:3])
    source, plugin = Path(__file__).with_name("stand_in_spank.c"), tmp_path / "stand_in.so"
    number = f"-DSLURM_VERSION={major << 16 | minor << 8 | micro}"
    subprocess.run([program("gcc"), "-shared", "-fPIC", number, "-o", plugin, source], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    admin.lab = new_lab(nodes=1, conf=f"PlugStackConfig={admin.write('plugstack.conf', f'required {plugin}')}")

    run = admin.pytest(admin.site(SITE)).expect(0).folder

    def job(stack):
        (folder,) = run.glob(f"jobs/*-{stack}@*")
        (log,) = folder.glob("*.rank-0.log")
        return folder, dict(re.findall(r"^(?:PLUGIN_)?(\w+)=(.*)", log.read_text(), re.M))

    image, mount = "nvcr.io#nvidia/pytorch:24.01-py3", f"{run}:{run}"
    assert job("uenv")[1] == {"uenv": "pytorch/v2.8.0:/user-environment", "view": "default"}
    folder, seen = job("engine")
    assert seen == {"environment": "/edf/ngc.toml", "VIRTUAL_ENV": str(tmp_path / "venv")}
    assert "bin/activate" not in (folder / "job.sh").read_text()
    folder, seen = job("pyxis")
    own = {"container_image": image, "container_workdir": str(folder)}
    assert seen == own | {"container_mounts": f"/data set:/data:ro,{mount}"}
    folder, seen = job("pyxis-by-sbatch")
    own = {"container_image": image, "container_workdir": str(folder)}
    assert seen == own | {"container_mounts": mount, "container_writable": "on"}
    assert "#SBATCH --container" not in (folder / "job.sh").read_text()
    assert job("pyxis-without-srun")[1] == {"container_image": image, "container_mounts": f"/a:/b,{mount}"}


def rendered(sites, content, run="/runs/1"):
    site = sites.load(content)
    job = Job("torch_gpus.py", ranks_per_node=None)
    return JobRenderer(site, RunFolder(Path(run))).render(job, site.targets[0], "k", "k").files


def test_a_run_folder_that_pyxis_cannot_mount_is_refused(sites):
    with pytest.raises(SiteError, match="Pyxis cannot mount /runs/a,b"):
        rendered(sites, "stacks: {s: {packages: torch, launcher: srun --container-image=x}}", "/runs/a,b")


def test_amd_gpus_get_rocm_and_their_own_variables(sites):
    content = """
        node_types:
          mi250x:
            cpus: 64
            gpus: {count: 8, vendor: AMD, model: MI250X, capability: gfx90a, request: gpus-per-node}
        stacks:
          rocm:
            container: /images/rocm.sif
            packages: torch
            env: {ROCR_VISIBLE_DEVICES: "0,1,2,3,4,5,6,7"}
    """
    files = rendered(sites, content)
    directives = re.findall(r"^#SBATCH (.*)", files["job.sh"], re.M)
    assert {"--gpus-per-node=8", "--ntasks-per-node=8", "--cpus-per-task=8"} <= set(directives)
    assert "\nexport ROCR_VISIBLE_DEVICES=0,1,2,3,4,5,6,7\n" in files["job.sh"]
    (command,) = re.findall(r'^"\$SEATRIAL_RUNTIME" (.*)', files["rank.sh"], re.M)
    assert shlex.split(command)[:4] == ["exec", "--rocm", "--bind=/runs/1", "/images/rocm.sif"]
