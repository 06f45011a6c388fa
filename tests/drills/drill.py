"""A practice cluster to break, the suite run on it, and what a drill demands of the result."""

import re
import shutil

from tests.support.machine import ROOT
from tests.support.own_checks import give_home

# Slurm's steps keep to these ports, so that a firewall can let Slurm through, as a real one does.
SLURM_PORTS = "SrunPortRange=61001-63000"


class Drill:
    """`site` starts as the bundled `lab`, which the healthy drill runs unchanged."""

    def __init__(self, lab, admin, note):
        self.lab, self.admin, self._note = lab, give_home(admin), note
        admin.lab = lab
        self.site = {"extends": str(ROOT / "sites/lab.yaml"), "workdir": str(admin.folder / "work")}

    def stack(self, **settings):
        self.site.setdefault("stacks", {}).setdefault("tensorflow", {}).update(settings)

    def check(self, name, **settings):
        self.site.setdefault("checks", {}).setdefault(name, {}).update(settings)

    def without_horovod(self, version):
        self.stack(modules=[f"tensorflow/{version}"], packages={"tensorflow": f"{version}.*", "horovod": None})
        self.check("allreduce", enabled=False)
        self.check("throughput", enabled=False)

    def start(self, **options):
        return self.admin.start_pytest(self.admin.site(self.site), **options)

    def expect(self, cause, *words, run=None):
        """One check is red, with this cause and these words in its first line; the summary names it once."""
        __tracebackhide__ = True
        outcome = (run or self.start()).wait(1200)
        red = [case for case in outcome.cases if case.outcome in ("failure", "error")]
        self._note("drill", (cause or "green", ", ".join(case.cause for case in red) or "green"))
        assert [case.cause for case in red] == ([cause] if cause else []), outcome.output
        outcome.expect(1 if cause else 0)
        self.lab.wait_until_empty()
        assert "TIMEOUT" not in {job.state for job in self.lab.ended()}, "a job was left to run out its time"
        for case in red:
            assert all(word in case.message for word in words), case.text
            assert re.findall(r"^\[[a-z-]+\] .*(?=\n  (?:failed|not checked):)", outcome.stdout, re.M) == [case.message]
        for case in outcome.cases:
            assert case.outcome != "skipped" or (red and red[0].name in case.message), case
        return outcome

    def install(self, module, environment):
        """Point the module at a copy of a Python environment, which can then be damaged. Returns its site-packages."""
        copy = self.admin.folder / "apps" / module
        packages = site_packages(environment)
        (copy / "bin").mkdir(parents=True)
        shutil.copy(environment / "pyvenv.cfg", copy)
        for name in ("python", "python3"):
            (copy / "bin" / name).symlink_to((environment / "bin/python").resolve())
        own = copy / packages.relative_to(environment)
        link_packages(own, environment, "*")
        self.lab.add_module(module, f"prepend-path PATH {{{copy}/bin}}")
        return own


def site_packages(environment):
    return next(environment.glob("lib/python3.*/site-packages"))


def link_packages(folder, environment, *patterns):
    """Put these packages of another environment into the folder, in place of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    for pattern in patterns:
        for old in folder.glob(pattern):
            old.unlink()
        for new in site_packages(environment).glob(pattern):
            (folder / new.name).symlink_to(new)
