"""The released version of Seatrial, taken from git, for tests of what it leaves to later versions."""

import contextlib
import functools
import shlex
import subprocess
import sys

from tests.support.machine import ROOT, program, require

COMMIT = "072c38628201c70c08c79d8eee0223b888c6d402"
PARTS = ("tests_site", "workloads", "sites", "slurm")
# The installed entry points are today's, so the released ones are named here.
COMMANDS = {
    "python": [],
    "pytest": ["-m", "pytest", "-p", "seatrial.plugin", "-p", "xdist.plugin"],
    "seatrial": ["-c", "from seatrial.cli import main; main()"],
}
SHOW_ORIGINS = f"""
import seatrial.plugin
from seatrial.bundled import bundled
print(seatrial.plugin.__file__, *map(bundled, {PARTS}), sep="\\n")
"""


@contextlib.contextmanager
def released_version(admin, tmp_path_factory):
    """Within the block, the `pytest` and `seatrial` that the admin starts are the released ones."""
    today, admin.bin = admin.bin, _install(tmp_path_factory.getbasetemp() / "released")
    try:
        yield
    finally:
        admin.bin = today


@functools.cache
def _install(folder):
    git = [program("git"), "-C", ROOT]
    archive = subprocess.run([*git, "archive", COMMIT, "seatrial", *PARTS], capture_output=True)
    require(archive.returncode == 0, f"this checkout lacks the released commit {COMMIT[:7]}: fetch the whole history")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)

    commands = folder / "bin"
    commands.mkdir()
    for name, arguments in COMMANDS.items():
        words = ["/usr/bin/env", f"PYTHONPATH={folder}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, *arguments]
        (commands / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (commands / name).chmod(0o755)

    origins = subprocess.check_output([commands / "python", "-c", SHOW_ORIGINS], cwd=commands, text=True)
    assert origins.splitlines() == [str(folder / part) for part in ("seatrial/plugin/__init__.py", *PARTS)]
    return commands
