"""The front door: an admin in a folder of their own, who writes a site file and types commands."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.support.lab import pid_inside
from tests.support.machine import PATIENCE, wait_for
from tests.support.outcome import Outcome


class Admin:
    """Commands run in `folder`, on the login node of `lab` if there is one, from the environment `bin`."""

    def __init__(self, folder, lab=None):
        self.folder = Path(folder)
        self.lab = lab
        self.bin = Path(sys.executable).parent
        self.state = self.folder / "state"
        # Without bytecode every run would compile the package again.
        dropped = ("PYTEST_", "PYTHONDONTWRITEBYTECODE", "FORCE_COLOR", "PY_COLORS")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        self.env |= {"XDG_STATE_HOME": str(self.state), "COLUMNS": "200"}
        self._started = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def site(self, content, name="mine"):
        """Write NAME.yaml, from text (which may be indented) or from a dict."""
        if not isinstance(content, str):
            import yaml

            content = yaml.safe_dump(content, sort_keys=False)
        return self.write(f"{name}.yaml", content)

    def pytest(self, site, *arguments, timeout=PATIENCE, **options):
        return self.start_pytest(site, *arguments, **options).wait(timeout)

    def seatrial(self, *arguments, timeout=PATIENCE, **options):
        return self.start_seatrial(*arguments, **options).wait(timeout)

    def start_pytest(self, site, *arguments, site_dir=True, **options):
        """Start `pytest --site=SITE`. `site_dir` is a path, True for a new folder, or False for the site's default."""
        if site_dir is True:
            site_dir = self.folder / "runs" / str(len(self._started) + 1)
        where = [f"--site-dir={site_dir}"] if site_dir else []
        running = self.start(self.bin / "pytest", f"--site={site}", *where, *arguments, **options)
        running.find_folder = (lambda: Path(site_dir)) if site_dir else self.latest_run
        return running

    def start_seatrial(self, *arguments, **options):
        return self.start(self.bin / "seatrial", *arguments, **options)

    def start(self, *words, env=None, cwd=None, input=""):
        """Start any command. `env` adds variables; None as a value removes one."""
        stem = self.folder / ".terminal" / str(len(self._started) + 1)
        stem.parent.mkdir(exist_ok=True)
        stem.with_suffix(".in").write_bytes(input.encode() if isinstance(input, str) else input)
        # A test run started in the background ignores SIGINT, and its children would too.
        words = ["/usr/bin/env", "--default-signal", *map(str, words)]
        variables = {name: str(value) for name, value in (self.env | (env or {})).items() if value is not None}
        if self.lab:
            self.lab.hand_over(self.folder)
        with (
            open(stem.with_suffix(".in"), "rb") as stdin,
            open(stem.with_suffix(".out"), "wb") as stdout,
            open(stem.with_suffix(".err"), "wb") as stderr,
        ):
            process = subprocess.Popen(
                self.lab.users_command(*words) if self.lab else words,
                cwd=cwd or self.folder,
                env=variables,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        self._started.append(Running(process, stem, in_lab=self.lab is not None))
        return self._started[-1]

    def latest_run(self):
        """The newest run folder with a `latest` link, where the workdir is inside this admin's folder."""
        links = [link for link in self.folder.rglob("latest") if link.is_symlink()]
        return max(links, key=lambda link: link.lstat().st_mtime_ns).resolve() if links else None

    def close(self):
        for running in self._started:
            running.end()


class Running:
    """A command that may still be going."""

    def __init__(self, process, stem, in_lab):
        self.process = process
        self.find_folder = lambda: None
        self._stem = stem
        self._in_lab = in_lab

    @property
    def pid(self):
        return pid_inside(self.process) if self._in_lab else self.process.pid

    @property
    def folder(self):
        return self.find_folder()

    @property
    def output(self):
        return self._read(".out") + self._read(".err")

    def signal(self, *numbers):
        """Signal the command alone, as `kill` does."""
        pid = self.pid
        for number in numbers:
            os.kill(pid, number)

    def signal_group(self, number):
        """Signal the command and its children, as Ctrl-C does."""
        if not self._in_lab:
            os.killpg(self.process.pid, number)
            return
        # All but nsenter, which would die and take the exit status with it.
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with contextlib.suppress(ProcessLookupError):
                if pid != self.process.pid and os.getpgid(pid) == self.process.pid:
                    os.kill(pid, number)

    def until(self, condition, what=""):
        """Wait for something to come true while the command runs, and fail at once if the command ends first."""
        __tracebackhide__ = True

        def met():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, f"it exited {self.process.returncode} before {what or condition}:\n{self.output}"
            return value

        return wait_for(met, what, interval=0.2)

    def wait(self, timeout=PATIENCE):
        __tracebackhide__ = True
        try:
            status = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.end()
            pytest.fail(f"still running after {timeout} s:\n{self.output}")
        return Outcome(status, self._read(".out"), self._read(".err"), self.folder)

    def end(self):
        """Ask first, so that the harness ends its jobs."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self.process.poll() is None:
                self.signal_group(number)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self.process.wait(20)

    def _read(self, suffix):
        return self._stem.with_suffix(suffix).read_text(encoding="utf-8", errors="replace")
