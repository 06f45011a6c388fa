"""PATH under a stack's `env`, in a real Apptainer image."""

import pytest

from tests.faults.staging import verdicts
from tests.support.images import SYSTEM_BINDS, build_image
from tests.support.machine import program
from tests.support.own_checks import give_home

PATHS = {
    "before": ("/my tools:$PATH", "/my tools:/in/image:/usr/bin"),
    "around": ("$HOME/bin:${PATH}:/last", "$HOME/bin:/in/image:/usr/bin:/last"),
    "instead": ("/only:/usr/bin", "/only:/usr/bin"),
}


@pytest.mark.slow
def test_path_is_the_images_own(admin):
    folder, apptainer = give_home(admin).folder, program("apptainer")
    settings = dict.fromkeys(("APPTAINER_CONFIGDIR", "APPTAINER_CACHEDIR"), str(folder / "apptainer"))
    files = {".singularity.d/env/50-stack.sh": "export PATH=/in/image:/usr/bin\n"}
    build_image(folder / "image.sif", folder / "root", settings, files)
    container = {"image": "image.sif", "runtime": str(apptainer), "binds": list(SYSTEM_BINDS), "options": ["--userns"]}
    stacks, runs = {}, {}
    for name, (typed, wanted) in PATHS.items():
        stacks[name] = {
            "container": container,
            "env": settings | {"PATH": typed},
            "setup": f"PATH+=:{apptainer.parent}",
        }
        line = f'echo "$PATH"; [ "$PATH" = "{wanted.replace("$HOME", str(folder / "home"))}" ]'
        runs[name] = {"run": line, "stacks": [name]}
    site = admin.site({"scheduler": "local", "stacks": stacks, "scripts": runs, "checks": {"imports": False}})
    assert verdicts(admin.pytest(site).expect(0)) == dict.fromkeys(PATHS, "passed")
