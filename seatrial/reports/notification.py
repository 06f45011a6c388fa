"""Telling the site's command, in Markdown, when the verdict has changed."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from seatrial.files import make_folder, write_atomically
from seatrial.logs import printable
from seatrial.record import RunRecord
from seatrial.reports.headline import LOCAL_NODES, headline
from seatrial.reports.root_causes import root_causes
from seatrial.text import counted

TIMEOUT = 60.0
_LISTED = 5
_WHOLE_RUN = ""


def notify(record: RunRecord, command: Sequence[str], history: Path, timeout: float = TIMEOUT) -> str | None:
    """Send the news, if there is any. Returns what went wrong. The next run sends what was not delivered."""
    if not command or record.trial:
        return None
    state = history / "notified" / "red-checks.json"
    told = _last_told(state)
    red = _red_checks(record, told)
    if red == told:
        return None
    passed = {case.id: case.name for case in record.cases if case.outcome == "passed"}
    here = {case.id for case in record.cases if case.red}
    still = [name.partition("::")[2] or red[name] for name in red if name not in here] if record.partial else []
    text = markdown(record, [passed[name] for name in told if name in passed], still)
    if problem := _send(command, text, record, timeout, green=record.green and not red):
        return f"the notify command {command[0]} {problem}; the next run will try again"
    make_folder(state.parent)
    write_atomically(state, json.dumps(red, indent=1) + "\n")
    return None


def markdown(record: RunRecord, recovered: Sequence[str] = (), still: Sequence[str] = ()) -> str:
    """`still` are the checks that were red, and that this run left out."""
    title = f"{counted(len(still), 'check')} still red" if still and record.green else headline(record)
    lines = [f"**Seatrial: {title}** on {_code(record.site)}", ""]
    roots = root_causes(record)
    for root in roots[:_LISTED]:
        first, others = root.cases[0], len(root.cases) - 1 + len(root.echoes)
        lines += [f"- {_code(first.message)}"]
        lines += [f"  - in {_code(first.name)}" + (f" and {counted(others, 'more check')}" if others else "")]
        lines += [f"  - {_code(first.changes)}"] if first.changes else []
    if len(roots) > _LISTED:
        lines.append(f"- and {counted(len(roots) - _LISTED, 'more cause')}")
    for label, names in (("Red when last run", still), ("Passing again", recovered)):
        if names:
            more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
            lines.append(f"- {label}: {', '.join(map(_code, names[:_LISTED]))}{more}")
    lines += [""] if lines[-1] else []
    lines += ["Only some of the site's checks were run.", ""] if record.partial else []
    lines += [LOCAL_NODES, ""] if record.scheduler == "local" else []
    return "\n".join([*lines, f"Report: {_code(str(Path(record.folder, 'report.html')), 1000)}", ""])


def _red_checks(record: RunRecord, told: dict[str, str]) -> dict[str, str]:
    """The cause of each check that is red as far as is known. One that was not selected stays as it was."""
    ran = {case.id for case in record.cases if case.outcome != "skipped"}
    red = {name: cause for name, cause in told.items() if record.partial and name not in ran}
    red.update({case.id: str(case.cause) for case in record.cases if case.red})
    if not red and not record.green and not record.partial:
        red[_WHOLE_RUN] = headline(record)
    return red


def _last_told(state: Path) -> dict[str, str]:
    try:
        told = json.loads(state.read_bytes())
    except (OSError, ValueError):
        return {}
    return told if isinstance(told, dict) else {}


def _send(command: Sequence[str], text: str, record: RunRecord, timeout: float, *, green: bool) -> str | None:
    environment = {
        **os.environ,
        "SEATRIAL_SITE": record.site,
        "SEATRIAL_VERDICT": "green" if green else "red",
        "SEATRIAL_REPORT": str(Path(record.folder, "report.html")),
    }
    # A file and not a pipe, which a mailer's background child would hold open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=environment, start_new_session=True
            )
        except OSError as error:
            return f"could not be started: {error.strerror}"
        try:
            process.communicate(text.encode(), timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return f"did not end within {timeout:g} s"
        output.seek(0)
        words = " ".join(printable(output.read(300).decode(errors="replace")).split())
    return f"exited with status {process.returncode}{': ' if words else ''}{words}" if process.returncode else None


def _code(text: str, most: int = 300) -> str:
    """Put text into a code span, where a log's words are neither markup nor a mention."""
    line = " ".join(printable(text).replace("`", "'").split())
    return f"`{line if len(line) <= most else line[: most - 3] + '...'}`"
