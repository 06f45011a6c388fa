"""The gate between a job that has ended and its checks: nothing passes that is not whole."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from seatrial.causes import Cause, Finding
from seatrial.criteria import collecting, criterion, warn
from seatrial.diagnosis.cards import faulty_card
from seatrial.diagnosis.fabric import slow_transport
from seatrial.diagnosis.hidden_failures import failure_in_run, failure_in_setup
from seatrial.diagnosis.ptx import slowed_by_ptx, warn_of_ptx
from seatrial.diagnosis.silent_faults import misplaced_ranks, rank_without_gpu, silent_fallback
from seatrial.jobs.result import JobResult
from seatrial.jobs.slow_starts import SLOW_LOGIN, profile_names
from seatrial.logs import printable
from seatrial.schedulers.log_lines import has_kill_line
from seatrial.schedulers.protocol import Ending
from seatrial.site.model import SiteSignature
from seatrial.text import counted

MAX_SUMMARY = 400
MAX_EVIDENCE = 6000
"""Characters, in all."""


def diagnose(result: JobResult, signatures: Sequence[SiteSignature] = ()) -> Finding | None:
    """Why the job's results cannot be trusted, or None if they can."""
    _warn_of_a_slow_login(result)
    if finding := failure_in_setup(result, signatures):
        return _capped(finding)
    if not _ended_cleanly(result):
        # Imported late: a healthy job is judged without the signatures.
        from seatrial.diagnosis.failures import explain_failure

        with _only_warnings():
            return _capped(slowed_by_ptx(result, _with_faulty_card(result, explain_failure(result, signatures))))
    if finding := failure_in_run(result, signatures):
        return _capped(finding)
    whole = "a whole result" if result.shape.records else "exit status 0"
    ranks = counted(len(result.ranks), "rank")
    criterion("the job", f"a clean end, with {whole} from every rank", f"that from {ranks}")
    warn_of_ptx(result)
    finding = misplaced_ranks(result) or rank_without_gpu(result) or faulty_card(result)
    finding = finding or silent_fallback(result) or slow_transport(result)
    if finding is not None and finding.cause is Cause.GPU_NOT_VISIBLE:
        from seatrial.diagnosis.failures import explain_missing_gpu

        with _only_warnings():
            finding = explain_missing_gpu(result, finding, signatures)
    return finding and _capped(finding)


def _warn_of_a_slow_login(result: JobResult) -> None:
    seconds = result.notes.get("login", "")
    if seconds.isdecimal() and int(seconds) >= SLOW_LOGIN:
        warn(f"the job's login took {seconds} s: something in {profile_names(result.folder)} waits, as for a lock")


def _with_faulty_card(result: JobResult, failure: Finding) -> Finding:
    """Let a faulty card explain a failure that it could have caused, and that has no better explanation."""
    card = faulty_card(result) if failure.cause in (Cause.UNKNOWN, Cause.STALLED, Cause.GPU_FAULT) else None
    if card is None:
        return failure
    return Finding(card.cause, f"{card.summary}; {failure.summary}", card.evidence + failure.evidence)


@contextmanager
def _only_warnings() -> Iterator[None]:
    """Drop the block's criteria. Explaining a failure tries rules on parts of the job, which proves nothing."""
    with collecting() as evidence:
        yield
    for text in dict.fromkeys(evidence.warnings):
        warn(text)


def _ended_cleanly(result: JobResult) -> bool:
    attempt, ranks = result.attempt, result.ranks
    # A command line may start steps of its own, whose ends are then in its ranks' logs.
    logs = [result.log] if result.shape.records else [result.log, *(rank.log for rank in ranks)]
    return (
        attempt.status == 0
        and attempt.finding is None
        and attempt.ending in (None, Ending.COMPLETED, Ending.LOST)
        and "failed" not in result.notes
        and [rank.number for rank in ranks] == list(range(result.shape.ranks))
        and all(rank.status == 0 and rank.error is None for rank in ranks)
        and (not result.shape.records or all(rank.start and rank.ended and not rank.damaged for rank in ranks))
        and not has_kill_line(logs)
    )


def _capped(finding: Finding) -> Finding:
    summary = " ".join(printable(finding.summary[: 4 * MAX_SUMMARY]).split())
    evidence: list[str] = []
    room = MAX_EVIDENCE
    for line in finding.evidence:
        evidence.append(printable(line[: min(room, 2000)]))
        room -= len(evidence[-1]) + 1
        if room <= 0:
            evidence.append("(cut short: the logs have the rest)")
            break
    if len(summary) > MAX_SUMMARY:
        summary = summary[: MAX_SUMMARY - 3] + "..."
    return Finding(finding.cause, summary, tuple(evidence), finding.advice)
