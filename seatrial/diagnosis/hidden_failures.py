"""Judging the commands that failed in `setup` or `run` while the script went on. slurm/watch.sh notes them."""

from __future__ import annotations

import re
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seatrial.causes import Cause, Finding
from seatrial.criteria import criterion, warn
from seatrial.diagnosis.silent_faults import rank_name
from seatrial.jobs.result import JobResult
from seatrial.jobs.watched_shell import QUESTION
from seatrial.logs import tagged_lines
from seatrial.site.model import SiteSignature

_NOTE = re.compile(r"(\w+) (\d{1,3}) (\d{1,18}) (\d{1,4}) (\d[\d,]{0,200}) (.*)")
_OUTPUT = 1 << 16
"""Bytes that are read from the end of a command's output."""
_TRACE_OR_NOTE = re.compile(rb"^(\++|@seatrial-job) .*\n", re.M)
_SHELL_ERROR = re.compile(r"\bline \d+: |^Traceback \(|(?i:\berror:|\binvalid\b|\bunrecogni[sz]ed\b|^usage:)")
_A_FIGURE = re.compile(
    r"(?i)(^|[,;:] )(0|no) (errors?|failed|failures?)([,.]|$)"
    r"|\b(error|failed)[ :=]{1,9}(0$|\d\.\d+\b(?!\.)|\de-)"
)
"""A result that only has the word in it: 0 failed; relative error 1e-9."""
_CRASHED = {128 + each for each in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE)}
_STOPPED = {128 + each for each in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL)}


@dataclass(frozen=True)
class _FailedCommand:
    kind: str
    """command; condition, if it may have been meant as one; background; fatal, if the script ends by waiting for it;
    stopped, if the script may have killed it; or running, if it outlived the script."""
    status: int
    text: str
    is_piped: bool
    output: bytes

    @property
    def is_harmless(self) -> bool:
        """Whether it is a sum that came to 0, a writer whose reader had enough, or a helper that was stopped."""
        is_helper = self.kind == "stopped" or self.text.split()[:1] == ["wait"]
        return (
            self.status == 128 + signal.SIGPIPE
            or (is_helper and self.status in _STOPPED)
            or (self.text.startswith(("((", "let ")) and not self.output)
        )


def failure_in_setup(result: JobResult, signatures: Sequence[SiteSignature]) -> Finding | None:
    """The first command of `setup` that failed with an error and did not end the job. The others become warnings."""
    if "command" not in result.notes or "failed" in result.notes:
        return None
    return _first_error(result.log, "the stack's setup", signatures)


def failure_in_run(result: JobResult, signatures: Sequence[SiteSignature]) -> Finding | None:
    """The same for the commands of a script that exited 0."""
    for rank in () if result.shape.records else result.ranks:
        if finding := _first_error(rank.log, "the script", signatures):
            where = f", for {rank_name(rank)}" if result.shape.ranks > 1 else ""
            return replace(finding, summary=finding.summary + where)
    return None


def _first_error(log: Path, where: str, signatures: Sequence[SiteSignature]) -> Finding | None:
    for command in _failed_commands(log):
        name = f"the pipeline with `{command.text}`" if command.is_piped else f"`{command.text}`"
        what = f"{name} exited with status {command.status} in {where}"
        if command.kind == "running":
            warn(f"`{command.text}` still ran when {where} ended, so its end was not judged; wait for it, or kill it")
        elif error := _error_of(command, signatures):
            criterion(name, "exit status 0", command.status, met=False)
            return replace(error, summary=": ".join(filter(None, (what, error.summary))))
        elif command.kind not in ("condition", "stopped"):
            warn(f"{what}, which went on; add `|| true` if that is expected")
    return None


def _error_of(command: _FailedCommand, signatures: Sequence[SiteSignature]) -> Finding | None:
    # Imported late: a healthy job is judged without the signatures.
    from seatrial.diagnosis.log_analysis import LogAnalysis, read_log
    from seatrial.diagnosis.matches import bare

    if command.kind == "command" and command.status == 1 and not command.is_piped and QUESTION.match(command.text):
        return None
    log = read_log([command.output], signatures) if command.output.strip() else LogAnalysis()
    if root := log.root():
        return root
    errors = log.error_lines() or [line for line in log.tail if _SHELL_ERROR.search(line)]
    was_killed = command.kind == "background" and command.status == 128 + signal.SIGKILL
    errors = [line for line in errors if not _A_FIGURE.search(line)]
    if errors or was_killed or command.kind == "fatal" or command.status in _CRASHED:
        return Finding(Cause.UNKNOWN, bare(errors[-1]) if errors else "", log.tail[-10:])
    return None


def _failed_commands(log: Path) -> Iterator[_FailedCommand]:
    seen = set()
    for line in tagged_lines(log, "@seatrial-job command "):
        if note := _NOTE.fullmatch(line):
            kind, status, end, length, sizes, text = note.groups()
            starts = [int(size) for size in sizes.split(",") if size][: max(1, int(length))]
            start = max(starts[-1], int(end) - _OUTPUT)
            with log.open("rb") as stream:
                stream.seek(start)
                output = _TRACE_OR_NOTE.sub(b"", stream.read(max(0, int(end) - start))).strip()
            command = _FailedCommand(kind, int(status), text, int(length) > 1, b"" if kind == "running" else output)
            if not command.is_harmless and hash(command) not in seen:
                seen.add(hash(command))
                yield command
