"""The run folder: where each thing is, and whose the folder is."""

from __future__ import annotations

import json
import os
import secrets
import shutil
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timezone
from pathlib import Path

from seatrial.bundled import bundled
from seatrial.causes import Cause, Finding
from seatrial.files import make_folder, state_home, write_atomically

HEARTBEAT = 10.0
"""Seconds between a run's signs of life, for those who look from another login node."""
_SILENCE = 120.0
"""Without one for this long, the run is taken for dead."""


class FolderInUse(Exception):
    """A run folder cannot be taken, or holds no run to resume."""


@dataclass(frozen=True)
class Claim:
    """claim.json: which run a folder holds, and which process drives it."""

    id: str
    site: str
    settings: str
    """A digest, so that a run is not resumed with other settings."""
    started: str
    token: str
    host: str
    pid: int
    birth: str
    """Tells the process from a later one with its pid."""
    scheduler: str
    finished: bool = False

    @property
    def prefix(self) -> str:
        """What the names of this run's jobs, and no others, start with."""
        return f"seatrial-{self.token}-"


def new_run_id() -> str:
    return f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def new_claim(run_id: str, site: str, settings: str, scheduler: str) -> Claim:
    started = datetime.now(timezone.utc).isoformat()
    return Claim(run_id, site, settings, started, secrets.token_hex(5), *_this_process(), scheduler)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def events(self) -> Path:
        """Where jobs post their start and exit records: one listing shows the news of all."""
        return self.path / "events"

    @property
    def workloads(self) -> Path:
        return self.path / "workloads"

    @property
    def jobs(self) -> Path:
        return self.path / "jobs"

    @property
    def sweep(self) -> Path:
        return self.path / "sweep.json"

    @property
    def _claim(self) -> Path:
        return self.path / "claim.json"

    def job(self, key: str) -> Path:
        return self.path / "jobs" / key

    def log(self, key: str, job_id: str | None) -> Path:
        return self.job(key) / f"job-{job_id}.log"

    def rank_logs(self, key: str, job_id: str | None) -> dict[int, Path]:
        """Each rank's log. They are found by listing the folder, which makes NFS forget that they were missing."""
        folder, prefix = self.job(key), f"job-{job_id}.rank-"
        try:
            names = os.listdir(folder)
        except OSError:
            return {}
        numbers = (name[len(prefix) : -len(".log")] for name in names if name.startswith(prefix))
        return {n: folder / f"{prefix}{n}.log" for n in sorted(int(n) for n in numbers if n.isdecimal())}

    def unusable(self, error: OSError) -> Finding:
        return Finding(Cause.WORKDIR_UNUSABLE, f"cannot write to {self.path}: {error.strerror or error}")

    def write_job(self, key: str, files: dict[str, str]) -> None:
        folder = make_folder(self.job(key))
        for name, text in files.items():
            write_atomically(folder / name, text)

    def prepare(self) -> None:
        """Put in place what job scripts count on. A sound copy may be in use, and is left alone."""
        make_folder(self.events)
        source = bundled("workloads")
        for file in source.rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                copy = self.workloads / file.relative_to(source)
                if not copy.exists() or copy.read_bytes() != file.read_bytes():
                    make_folder(copy.parent)
                    copy.touch(0o644)
                    shutil.copyfile(file, copy)

    def create(self, claim: Claim) -> None:
        """Take the folder. Raises FolderInUse if it holds a run, and OSError if it cannot be written."""
        self.refuse_if_used()
        make_folder(self.path)
        try:
            # Of two runs that were given one folder, only one can make this.
            (self.path / ".claimed").mkdir(0o755)
        except FileExistsError:
            raise FolderInUse(f"another run has just taken {self.path}") from None
        self._take(claim)
        self.prepare()

    def refuse_if_used(self) -> None:
        if os.path.exists(self._claim) or os.path.exists(self.path / "run.json"):
            raise FolderInUse(f"{self.path} already holds a run: name a new folder, or add --site-resume")

    def resume(self, settings: str) -> Claim:
        claim = self.claim()
        if claim is None:
            raise FolderInUse(f"there is no run to resume in {self.path}")
        if claim.finished:
            raise FolderInUse(f"the run in {self.path} has finished, so there is nothing to resume")
        if self.is_driven(claim):
            raise FolderInUse(f"the run in {self.path} is still going, as process {claim.pid} on {claim.host}")
        if claim.settings != settings:
            raise FolderInUse(
                f"the run in {self.path} was started with other settings: give the same site file and options, "
                f"or clear it up with `seatrial cancel {self.path}`"
            )
        host, pid, birth = _this_process()
        self.prepare()
        return self._take(replace(claim, host=host, pid=pid, birth=birth))

    def claim(self) -> Claim | None:
        try:
            return Claim(**json.loads(self._claim.read_text()))
        except (OSError, ValueError, TypeError):
            return None

    def is_driven(self, claim: Claim) -> bool:
        """Whether the process that claimed the folder is still at work."""
        if claim.pid == 0:
            return False
        if claim.host == socket.gethostname():
            return _birth(claim.pid) == claim.birth
        try:
            return time.time() - self._claim.stat().st_mtime < _SILENCE
        except OSError:
            return False

    def beat(self) -> None:
        """Give a sign of life."""
        with suppress(OSError):
            os.utime(self._claim)

    def release(self, claim: Claim, *, finished: bool, jobs_left: bool) -> None:
        with suppress(OSError):
            # The folder may have been removed since, and even been given to another run.
            if (held := self.claim()) and held.token == claim.token:
                write_atomically(self._claim, json.dumps(asdict(replace(claim, pid=0, finished=finished))))
        if not jobs_left:
            self.forget(claim)

    def forget(self, claim: Claim) -> None:
        """Take the run off the list of open ones. No job of it is left, so later runs need not look."""
        with suppress(OSError):
            (_open_runs() / claim.token).unlink()

    def point_latest(self) -> None:
        draft = self.path.with_name(f".latest-{self.path.name}")
        with suppress(OSError):
            draft.symlink_to(self.path.name)
            os.replace(draft, self.path.with_name("latest"))

    def _take(self, claim: Claim) -> Claim:
        write_atomically(self._claim, json.dumps(asdict(claim)))
        with suppress(OSError):
            write_atomically(make_folder(_open_runs()) / claim.token, json.dumps([str(self.path), asdict(claim)]))
        return claim


def open_runs() -> list[tuple[RunFolder, Claim]]:
    """This user's runs, wherever their folders are, that are going on or may have left jobs.

    The list keeps a copy of each claim, since jobs outlive a folder that is purged.
    """
    found = []
    for entry in sorted(_open_runs().glob("[0-9a-f]*")):
        with suppress(OSError, ValueError, TypeError):
            path, copy = json.loads(entry.read_bytes())
            folder = RunFolder(Path(path))
            claim = folder.claim()
            found.append((folder, claim if claim and claim.token == entry.name else Claim(**copy)))
    return found


def _open_runs() -> Path:
    return state_home() / ".open-runs"


def _this_process() -> tuple[str, int, str]:
    return socket.gethostname(), os.getpid(), _birth(os.getpid()) or ""


def _birth(pid: int) -> str | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields[19]
