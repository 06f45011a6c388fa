"""What lies between a job's nodes and its script: the scheduler's prolog, and the login shell's profile."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from seatrial.causes import Cause, Finding
from seatrial.logs import tail

SLOW_LOGIN = 30
"""Seconds from which a login is worth a warning."""
_OWN_PROFILES = (".bash_profile", ".bash_login", ".profile")
_WAY_OUT = re.compile(r"^[^#]*(?:^|[\s;&|])(exec|exit|logout)(?:\s|;|$)")
_PROLOG_ADVICE = (
    "The stack was not tested. See what the node's prolog is doing, and whether the node answers and can reach the "
    "run folder. If a prolog here may take so long, raise limits.start, and the job's time limit."
)


def log_is_listed(log: Path) -> bool:
    """A cache may still hold that the file is missing, when a listing of its folder shows it."""
    with suppress(OSError):
        return log.name in os.listdir(log.parent)
    return False


def never_began(log: Path, how: str, evidence: tuple[str, ...] = ()) -> Finding:
    """For a job that had its nodes, and whose script did not get to its first line. `how` tells what came of it."""
    if not log_is_listed(log):
        summary = f"the job got its nodes, but no script was started there, as while a prolog runs; {how}"
        return Finding(Cause.NEVER_STARTED, summary, evidence, _PROLOG_ADVICE)
    if error := _write_error(log.parent):
        return Finding(Cause.WORKDIR_UNUSABLE, f"the job could write nothing to {log.parent}: {error}; {how}", evidence)
    summary = f"the job's login shell did not get past its profile ({profile_names(log.parent)}); {how}"
    advice = (
        "The stack was not tested. A profile that runs `exec` or `exit`, or waits for input or a lock, keeps a job's "
        "script from running. Do such things only in interactive shells. `profile: system` in the site file leaves "
        "your own dotfiles out."
    )
    ways_out = [line for path in _own_profiles(log.parent) for line in _ways_out(path)]
    return Finding(Cause.NEVER_STARTED, summary, (*ways_out[:5], *tail(log)[-8:], *evidence), advice)


def given_up(log: Path, seconds: float) -> Finding:
    return never_began(log, f"it was given up after {seconds:g} s (limits.start)")


def profile_names(folder: Path) -> str:
    """The files that the login of the job in this folder reads."""
    return ", ".join(["/etc/profile", *(f"~/{path.name}" for path in _own_profiles(folder))])


def _write_error(folder: Path) -> str:
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(4096))
            os.fsync(file.fileno())
    except OSError as error:
        return error.strerror or str(error)
    return ""


def _own_profiles(folder: Path) -> list[Path]:
    """Bash reads the first that exists, which usually reads ~/.bashrc."""
    with suppress(OSError), open(folder / "job.sh", "rb") as script:
        if script.readline().endswith(b" -l\n"):
            first = [path for name in _OWN_PROFILES if (path := Path.home() / name).is_file()][:1]
            rest = Path.home() / ".bashrc"
            return [*first, rest] if first and b".bashrc" in first[0].read_bytes() and rest.is_file() else first
    return []


def _ways_out(profile: Path) -> Iterator[str]:
    """Only the command is shown, since a profile may hold secrets."""
    with suppress(OSError):
        for number, line in enumerate(profile.read_text(errors="replace").splitlines(), 1):
            if found := _WAY_OUT.match(line[:1000]):
                yield f"line {number} of ~/{profile.name} has `{found[1]}`"
