"""Reading any JUnit file as a run that has verdicts and nothing else."""

from __future__ import annotations

import re
from datetime import datetime, timezone
from pathlib import Path

from junitparser import Error, Failure, JUnitXml, JUnitXmlError, Skipped, TestCase

from seatrial.causes import Cause
from seatrial.history.store import MAX_RECORD_BYTES, RecordError
from seatrial.record import CaseRecord, Outcome, RunRecord

_CAUSES = {cause.value: cause for cause in Cause}
_OUTCOMES: tuple[tuple[type, Outcome], ...] = ((Failure, "failure"), (Error, "error"), (Skipped, "skipped"))
_STATUSES: dict[str, Outcome] = {
    **dict.fromkeys(("", "run", "completed", "pass", "passed", "success", "successful", "ok"), "passed"),
    **dict.fromkeys(("fail", "failed", "failure"), "failure"),
    **dict.fromkeys(("error", "errored", "timeout", "aborted"), "error"),
}
"""CTest, GoogleTest and others put the outcome in an attribute. Any other word, such as notrun, is no pass."""
_BEST_FIRST = ("passed", "skipped", "error", "failure")


def read_junit(path: Path) -> RunRecord:
    """Read a JUnit file as a run. A case's id is CLASSNAME::NAME. Of two cases with one id, the worse one counts."""
    if path.stat().st_size > MAX_RECORD_BYTES:
        raise RecordError(f"{path} is larger than {MAX_RECORD_BYTES >> 20} MiB, the limit for a JUnit file")
    cases: dict[str, CaseRecord] = {}
    try:
        for suite in JUnitXml.fromfile(str(path)):
            for case in map(_case, suite):
                cases[case.id] = max(cases.get(case.id, case), case, key=_badness)
    except (SyntaxError, ValueError, LookupError, RecursionError, JUnitXmlError) as error:
        raise RecordError(f"{path} is not a JUnit file: {error}") from error
    outcomes = {case.outcome for case in cases.values()}
    status = 1 if outcomes & {"failure", "error"} else 0 if "passed" in outcomes else 5
    written = datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)
    return RunRecord(id=str(path), site="", started=written, ended=written, status=status, cases=tuple(cases.values()))


def _case(case: TestCase) -> CaseRecord:
    name = f"{case.classname or ''}::{case.name or ''}"
    for kind, outcome in _OUTCOMES:
        for result in case.result:
            if isinstance(result, kind):
                message = (result.message or "").partition("\n")[0]
                match = re.match(r"\[([a-z-]+)\] ", message)
                cause = _CAUSES.get(match[1]) if match else None
                summary = message.partition("] ")[2] if cause else message
                return CaseRecord(id=name, outcome=outcome, cause=cause, summary=summary)
    # junitparser has no public way to read an attribute that it does not know.
    words = [case._elem.get(attribute, "").strip().lower() for attribute in ("status", "result")]
    said = [CaseRecord(id=name, outcome=_STATUSES.get(word, "skipped"), summary=word) for word in words]
    return max(said, key=_badness)


def _badness(case: CaseRecord) -> int:
    return _BEST_FIRST.index(case.outcome)
