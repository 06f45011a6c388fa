"""A running practice cluster, driven through slurm/lab."""

import contextlib
import functools
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.machine import PATIENCE, ROOT, program, require, tool_folder, wait_for

SCRIPT = ROOT / "slurm" / "lab"
INSIDE = Path("/run/lab")
"""The cluster's folder as the cluster sees it: the path to use in slurm.conf."""
SCRATCH = INSIDE / "scratch"
"""The folder that each host caches. This machine has it as `export` in the cluster's folder."""
RELEASES = ("host", "24.11", "26.05")
USER, USER_ID = "trial", 4242


@dataclass(frozen=True)
class SlurmJob:
    id: str
    name: str
    state: str
    partition: str
    nodes: str
    """As a host list: n[1-2]."""
    reason: str = ""


@functools.cache
def _namespaces_allowed():
    return subprocess.run(["unshare", "--pid", "--fork", "--net", "true"], capture_output=True).returncode == 0


@functools.cache
def _hosts_release():
    words = subprocess.run([program("slurmd"), "-V"], capture_output=True, text=True, check=True).stdout
    return re.search(r"\d+\.\d+", words)[0]


class Lab:
    """Nodes n1.. in the default partition `cpu`, and g1.. in `gpu`. Files are shared with the host.

    With `user`, admins are an ordinary user there, who can reach what lies beside `folder`. `run` is always root's.
    """

    def __init__(
        self,
        folder,
        *,
        nodes=2,
        gpu_nodes=0,
        gpus="v100:4",
        cpus=40,
        rails=1,
        accounting=False,
        conf="",
        modules="lmod",
        cgroups=False,
        release="host",
        user=False,
        ssh=False,
        cached_seconds=0,
        submit_filter="",
    ):
        require(os.geteuid() == 0, "the practice cluster takes root")
        for name in ("slurmctld", "slurmd", "munged", "tini", "ip", *(("slurmdbd", "mariadbd") if accounting else ())):
            program(name)
        require(_namespaces_allowed(), "the practice cluster takes namespaces, which this machine refuses")

        self.folder = Path(folder) / "cluster"
        self.release = _hosts_release() if release == "host" else release
        self.user = USER if user else "root"
        self._added = []
        self._earlier = set()
        extra = Path(folder) / "extra.conf"
        extra.write_text(conf + "\n")
        options = ["--nodes", nodes, "--gpu-nodes", gpu_nodes, "--gpus", gpus, "--cpus", cpus, "--conf", extra]
        options += ["--rails", rails]
        if cgroups:
            if not os.access("/sys/fs/cgroup/memory/cgroup.procs", os.W_OK):
                pytest.skip("confinement on the practice cluster takes cgroup v1")
            options.append("--cgroups")
        if self.release != _hosts_release():
            tool_folder(f"slurm-{release}")
            options += ["--slurm", release]
        if user:
            Path(folder).parent.chmod(0o755)
            Path(folder).chmod(0o755)
            options += ["--user", USER, "--show", Path(folder).parent]
        if submit_filter:
            extra.with_name("filter.lua").write_text(submit_filter)
            options += ["--submit-filter", extra.with_name("filter.lua")]
        if ssh:
            tool_folder("openssh")
            options.append("--ssh")
        if cached_seconds:
            if not Path("/dev/fuse").exists():
                pytest.skip("a cached folder on the practice cluster takes FUSE")
            tool_folder("bindfs")
            options += ["--cached-folder", cached_seconds]
        if not accounting:
            options.append("--no-accounting")
        if modules == "tcl":
            options += ["--tcl-modules", tool_folder("modules")]
        else:
            require(Path("/usr/share/lmod/lmod/init/bash").exists(), "Lmod is not installed")
        self._script("up", *options, "--tied-to", os.getpid())

    def command(self, *words, node=None):
        """The command line that runs these words on the login node, or on a compute node."""
        place = ["run", self.folder] if node is None else ["on", self.folder, node]
        return [str(word) for word in (SCRIPT, *place, *words)]

    def users_command(self, *words):
        """The same on the login node, for the user that admins are."""
        return [str(word) for word in (SCRIPT, "run" if self.user == "root" else "as", self.folder, *words)]

    def becoming_the_user(self):
        """Words to put before a command of root's."""
        return ["setpriv", f"--reuid={self.user}", f"--regid={self.user}", "--init-groups"]

    def hand_over(self, folder):
        """Give that user what the test has written in a folder."""
        if self.user == "root":
            return
        for parent, folders, files in os.walk(folder):
            for path in (parent, *(os.path.join(parent, name) for name in folders + files)):
                with contextlib.suppress(FileNotFoundError):
                    if os.lstat(path).st_uid == 0:
                        os.lchown(path, USER_ID, USER_ID)

    def run(self, *words, node=None, check=True, **options):
        """Run a command to its end. A single string is a line for a login shell, which has `module`."""
        if len(words) == 1 and isinstance(words[0], str):
            words = ("bash", "-lc", words[0])
        return _finish(self.command(*words, node=node), check=check, **{"cwd": self.folder, **options})

    def on(self, node, *words, **options):
        return self.run(*words, node=node, **options)

    def popen(self, *words, node=None, **options):
        """Start a command. To signal it, use `pid_inside`."""
        return subprocess.Popen(self.command(*words, node=node), **{"cwd": self.folder, **options})

    def submit(self, script, *options):
        """Submit shell lines as another job of the admin's, and return its id."""
        command = self.users_command("sbatch", "--parsable", *options, f"--wrap={script}")
        home = self.folder if self.user == "root" else self.folder / "home" / self.user
        return _finish(command, check=True, cwd=home).stdout.strip()

    def add_module(self, name, *lines, tree="modules"):
        """Write a modulefile: Tcl lines, or Lua if the name ends in .lua. Only `modules` is on MODULEPATH."""
        header = () if name.endswith(".lua") else ("#%Module",)
        return self._add(f"{tree}/{name}", (*header, *lines))

    def add_profile(self, name, *lines):
        """Add lines to every login shell, after the module system's."""
        return self._add(f"etc/profile.d/site-{name}.sh", lines)

    def sacctmgr(self, *commands):
        for command in commands:
            self.run("sacctmgr", "--immediate", *shlex.split(command))

    def wait_until_accepted(self, user, *options):
        """The controller learns of a change in the accounts a moment after sacctmgr has made it."""
        trial = ("setpriv", f"--reuid={user}", "sbatch", "--test-only", *options, "--wrap=true")
        wait_for(lambda: self.run(*trial, check=False).returncode == 0, f"Slurm to accept a job of {user}")

    def queue(self):
        """The jobs that have not ended."""
        lines = self.run("squeue", "--noheader", "--all", "--format=%i|%T|%P|%N|%r|%j").stdout.splitlines()
        rows = (line.split("|", 5) for line in lines)
        return [SlurmJob(id, name, state, part, nodes, reason) for id, state, part, nodes, reason, name in rows]

    def ended(self):
        """The jobs that have ended, by Slurm's own log. This asks no daemon."""
        log = self.folder / "log" / "jobs.log"
        pattern = r"^JobId=(\d+) .*? Name=(.*?) JobState=(\S+) Partition=(\S*) .*? NodeList=(\S*)"
        rows = re.findall(pattern, log.read_text(errors="replace"), re.M) if log.exists() else []
        return [SlurmJob(*row) for row in rows if row[0] not in self._earlier]

    def history(self):
        """Every job once, queued or ended, oldest first. On the shared cluster: those of this test."""
        jobs = {job.id: job for job in (*self.queue(), *self.ended())}
        return sorted(jobs.values(), key=lambda job: (len(job.id), job.id))

    def wait_until_empty(self):
        wait_for(lambda: not self.queue(), "the queue to empty", interval=0.3)

    def wait_until_idle(self):
        """A node may stay completing, or planned for a job that has gone, after the queue has emptied."""
        wait_for(lambda: self.run("sinfo", "-h", "-o", "%T").stdout.split() == ["idle"], "idle nodes", interval=0.5)

    def stop(self, what):
        """Stop slurmctld, slurmdbd, or a node's slurmd (whose jobs go on)."""
        self._script("stop", what)

    def start(self, what):
        self._script("start", what)

    def signal(self, what, name):
        """Send a daemon STOP or CONT, say: it then hangs, where a stopped one refuses."""
        self.run("bash", "-c", f"kill -{name} {(self.folder / 'pid' / what).read_text().strip()}")

    def crash(self, node):
        """Kill all that runs on a node. Slurm notices after SlurmdTimeout, or when the node starts again."""
        self._script("crash", node)

    def down(self):
        self._script("down")

    def begin_test(self):
        """Forget the jobs so far, and return a mark for `end_test`."""
        self._earlier |= {job.id for job in self.ended()}
        return len(self._added)

    def end_test(self, mark):
        while len(self._added) > mark:
            self._added.pop().unlink(missing_ok=True)
        if left := [job.id for job in self.queue()]:
            self.run("scancel", *left, check=False)
            self.wait_until_empty()

    def _add(self, name, lines):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            self._added.append(path)
        path.write_text("".join(f"{line}\n" for line in lines))
        return path

    def _script(self, verb, *words):
        _finish([str(word) for word in (SCRIPT, verb, self.folder, *words)], check=True, cwd="/")


def pid_inside(process):
    """The host's id of a command started on the login node. nsenter forks it, and forwards no signal."""

    def child():
        assert process.poll() is None, "the command has already ended"
        own = Path(f"/proc/{process.pid}")
        return (own / "comm").read_text() == "nsenter\n" and (own / f"task/{process.pid}/children").read_text()

    return int(wait_for(child, "the command to start", interval=0.01))


def _finish(command, *, check, **options):
    __tracebackhide__ = True
    defaults = {"capture_output": True, "text": True, "errors": "replace", "timeout": PATIENCE}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    done = subprocess.run(command, **{**defaults, **options})
    assert not (check and done.returncode), (
        f"{shlex.join(command)} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    )
    return done
