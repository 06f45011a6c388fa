"""Running job scripts with bash on this machine, one at a time so that timings do not disturb each other."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from seatrial.environment import job_environment
from seatrial.files import job_umask
from seatrial.schedulers.protocol import (
    ClosedNode,
    Ending,
    Handle,
    Launcher,
    LogLines,
    Needs,
    NodeInventory,
    Phase,
    Postmortem,
    QueueEntry,
    QueueObjection,
    Rejected,
    Resources,
    Sharing,
)

# Every process of a job inherits this, so they can be found after a launcher has detached them, or after a restart.
_MARK = "SEATRIAL_LOCAL_JOB"
_HEADER = f"seatrial_id=${{SEATRIAL_JOB_ID:-$$}} seatrial_name=${_MARK} seatrial_nodes=$HOSTNAME seatrial_restarts=0"
_ENDINGS = {"COMPLETED": Ending.COMPLETED, "FAILED": Ending.FAILED, "TIMEOUT": Ending.TIME_LIMIT}


class Local:
    title = "the local scheduler"
    on_this_machine = True
    capacity: int | None = 1
    longest_pause = 2.0
    log_lines: LogLines | None = None
    inventory: NodeInventory | None = None
    sharing: Sharing | None = None

    def __init__(self, pass_env: Iterable[str] = ()) -> None:
        self._environment = job_environment(pass_env)
        self._names: dict[Handle, str] = {}
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._deadlines: dict[str, float] = {}

    def resources(self, needs: Needs) -> Resources:
        return Resources(needs.nodes, needs.minutes)

    def launcher(
        self, typed: Sequence[str], resources: Resources, run: Path, folder: Path
    ) -> tuple[Launcher, Resources]:
        return Launcher(), resources

    def header(self, resources: Resources, name: str, run: Path, folder: Path) -> str:
        return _HEADER

    def ending_of(self, state: str) -> Ending:
        return _ENDINGS.get(state, Ending.LOST)

    def cluster_name(self) -> str:
        return ""

    def validate(self, script: Path, resources: Resources) -> QueueObjection | None:
        return None

    def submit(self, name: str, script: Path, resources: Resources) -> Handle:
        # The job's id is the pid of `timeout`, which holds the time limit even if the harness dies.
        start = 'export SEATRIAL_JOB_ID=$$; exec timeout -k 5 "$1m" bash $3 "$2" >>"job-$$.log" 2>&1'
        try:
            login = "-l" if script.read_bytes().startswith(b"#!/bin/bash -l") else ""
            child = subprocess.Popen(
                ["/bin/sh", "-c", start, "sh", str(resources.minutes), str(script), login],
                cwd=script.parent,
                env={**self._environment, _MARK: name},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                umask=job_umask(),
                start_new_session=True,
            )
        except OSError as error:
            raise Rejected(f"the job could not be started: {error}") from error
        self._children[name] = child
        self._deadlines[name] = time.monotonic() + 60 * resources.minutes - 1
        self._names[Handle(str(child.pid))] = name
        return Handle(str(child.pid))

    def recognise(self, name: str, script: Path, handle: Handle) -> None:
        """Nothing here renames an allocation."""

    def poll(self, prefix: str, clusters: Collection[str | None]) -> list[QueueEntry]:
        processes = _processes(prefix)
        entries = []
        for name in sorted(name for name in {*processes, *self._children} if name.startswith(prefix)):
            child = self._children.get(name)
            members = processes.get(name, {})
            leader = child.pid if child else max(members.values())
            running = child.poll() is None if child else leader in members
            if not running:
                _kill(members)
            status = child.returncode if child else None
            state = "RUNNING" if running else _state(status, overdue=time.monotonic() > self._deadlines.get(name, 0))
            self._names[handle := Handle(str(leader))] = name
            phase = Phase.RUNNING if running else Phase.ENDED
            entries.append(QueueEntry(handle, name, phase, state, socket.gethostname()))
        return entries

    def cancel(self, handles: Collection[Handle]) -> None:
        for name in (self._names[handle] for handle in handles if handle in self._names):
            _kill(_processes(name).get(name, {}))

    def obstacle(self, entry: QueueEntry, resources: Resources) -> str | None:
        return None

    def postmortem(self, handle: Handle) -> Postmortem:
        return Postmortem()

    def dead_nodes(self, nodes: Collection[str], cluster: str | None) -> list[str]:
        return []

    def closed_nodes(self, nodes: Collection[str], cluster: str | None) -> dict[str, ClosedNode]:
        return {}

    def hurry(self) -> None:
        """Nothing here waits for an answer."""


def _state(status: int | None, *, overdue: bool) -> str:
    """The word for a job that has ended. 124 is how `timeout` exits: ours, or one in the job."""
    return "TIMEOUT" if status == 124 and overdue else {None: "", 0: "COMPLETED"}.get(status, "FAILED")


def _processes(prefix: str) -> dict[str, dict[int, int]]:
    """For each job whose name starts so: its processes, each with the job id that it knows."""
    found: dict[str, dict[int, int]] = {}
    wanted = f"{_MARK}={prefix}".encode()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            raw = Path("/proc", pid, "environ").read_bytes()
        except OSError:
            continue
        if wanted in raw:
            variables = dict(entry.partition("=")[::2] for entry in raw.decode(errors="replace").split("\0"))
            if variables.get(_MARK, "").startswith(prefix):
                found.setdefault(variables[_MARK], {})[int(pid)] = int(variables.get("SEATRIAL_JOB_ID", pid))
    return found


def _kill(pids: Iterable[int]) -> None:
    """Kill these with their process groups, which hold children that dropped the mark from their environment."""
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            if (group := os.getpgid(pid)) != os.getpgrp():
                os.killpg(group, signal.SIGKILL)
            os.kill(pid, signal.SIGKILL)
