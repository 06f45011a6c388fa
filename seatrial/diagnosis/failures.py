"""The root cause of a job that did not end cleanly, from all its evidence."""

from __future__ import annotations

import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from seatrial.causes import Cause, Finding
from seatrial.diagnosis.endings import outside_ending, state_evidence
from seatrial.diagnosis.log_analysis import LogAnalysis, read_log
from seatrial.diagnosis.log_search import clip
from seatrial.diagnosis.matches import ABOUT_GPUS, bare
from seatrial.diagnosis.signatures import Strength
from seatrial.diagnosis.silent_faults import misplaced_ranks, rank_name, rank_without_gpu
from seatrial.diagnosis.stages import stage_finding
from seatrial.diagnosis.stalls import describe_stall
from seatrial.jobs.rank_output import Rank
from seatrial.jobs.result import JobResult
from seatrial.jobs.slow_starts import never_began
from seatrial.logs import file_blocks
from seatrial.schedulers.log_lines import first_rank_to_end
from seatrial.site.model import SiteSignature

_KILLED, _TERMINATED = 128 + signal.SIGKILL, 128 + signal.SIGTERM


def explain_failure(result: JobResult, signatures: Sequence[SiteSignature]) -> Finding:
    return _FailedJob(result, signatures).finding()


def explain_missing_gpu(result: JobResult, finding: Finding, signatures: Sequence[SiteSignature]) -> Finding:
    """The finding that a rank had no GPU, with the reason if that rank's log gives one."""
    rank = next(rank for rank in result.ranks if rank_without_gpu(replace(result, ranks=(rank,))))
    return _with_reason(finding, _FailedJob(result, signatures).read(rank))


class _FailedJob:
    """Finds why a job failed. It reads each log at most once, and only when that is needed."""

    def __init__(self, result: JobResult, signatures: Sequence[SiteSignature]) -> None:
        self.result = result
        self.signatures = signatures
        self._readings: dict[int, LogAnalysis] = {}

    def finding(self) -> Finding:
        result = self.result
        if (given := result.attempt.finding) is not None:
            return self._stall(given) if given.cause is Cause.STALLED else given
        if ending := outside_ending(result, self.job_log):
            return ending
        if "failed" in result.notes:
            return self.job_log.root(Strength.SITE) or stage_finding(result.notes["failed"], self.stage_log)
        return self._first_failure() or self.job_log.root(Strength.SITE) or self._lost_rank() or self._incomplete()

    @cached_property
    def job_log(self) -> LogAnalysis:
        return read_log(file_blocks(self.result.log), self.signatures)

    @cached_property
    def stage_log(self) -> LogAnalysis:
        """The job's log from its last stage on. The script survived what came before, such as a noisy profile."""
        marker = f"\n@seatrial-job stage {self.result.stage}\n".encode()
        offset = 0
        for block in file_blocks(self.result.log):
            if (at := (b"\n" + block).find(marker)) >= 0:
                return read_log(file_blocks(self.result.log, offset + at), self.signatures)
            offset += len(block)
        return self.job_log

    @cached_property
    def first_to_end(self) -> tuple[int, str] | None:
        """The rank whose end the scheduler saw first, and how. Under torchrun it sees only whole nodes."""
        return None if "torchrun" in self.result.notes else first_rank_to_end(self.stage_log.tail)

    def read(self, rank: Rank) -> LogAnalysis:
        if rank.number not in self._readings:
            self._readings[rank.number] = read_log(file_blocks(rank.log), self.signatures)
        return self._readings[rank.number]

    def _logs(self, ranks: Sequence[Rank]) -> Iterator[LogAnalysis]:
        yield self.stage_log
        yield from map(self.read, ranks)

    def _stall(self, given: Finding) -> Finding:
        stall = describe_stall(self.result, given)
        for log in self._logs(self.result.ranks):
            if (root := log.root(Strength.ERROR)) and not root.cause.is_error:
                return replace(
                    root, summary=f"{root.summary}, and the job hung", evidence=root.evidence + stall.evidence
                )
        return stall

    def _first_failure(self) -> Finding | None:
        """Why the first rank failed that did so by itself. Those that only saw a peer go are blamed last."""
        ranks = self.result.ranks
        failed = sorted((r for r in ranks if r.error or r.status not in (None, 0, _KILLED, _TERMINATED)), key=_end_time)
        if not failed:
            return None
        first = next((rank for rank in failed if not self._is_echo(rank)), failed[0])
        finding = self._failure_of(first)
        if finding.cause is Cause.UNKNOWN or self._is_echo(first):
            noticed = first.exit_time or _end_time(first)
            task = self.first_to_end
            if any(rank.status == _KILLED and _end_time(rank) <= noticed for rank in ranks):
                return self._lost_rank()
            if task and any(rank.number == task[0] and rank.status in (None, _TERMINATED) for rank in ranks):
                return self._lost_rank()
        return finding

    def _is_echo(self, rank: Rank) -> bool:
        if rank.error and rank.error.cause:
            return False
        log = self.read(rank)
        echoes = any(s.cause is Cause.NETWORK and s.strength is Strength.ECHO for s in log.matches)
        return echoes and log.root(Strength.ERROR) is None

    def _failure_of(self, rank: Rank) -> Finding:
        result, error, own = self.result, rank.error, self.read(rank)
        # An exception is the rank's own account of its end. Without one, the launcher may know more.
        log = own if error else own + self.stage_log
        root = own.root(Strength.SITE) or self.job_log.root(Strength.SITE)
        if root is None and error and error.cause:
            root = Finding(error.cause, error.message, own.tail[-1:])
        root = root or misplaced_ranks(result) or log.root(Strength.SYMPTOM)
        if root is None and self._is_echo(rank):
            root = next(s for s in own.matches if s.cause is Cause.NETWORK).finding()
        if root is None and rank.status == 128 + signal.SIGILL:
            root = Finding(Cause.CPU_INSTRUCTION, f"{rank_name(rank)} was killed by SIGILL", own.tail[-10:])
        last = clip(bare(error.message), 200) if error else own.last_error
        root = root or rank_without_gpu(replace(result, ranks=(rank,)))
        if root is None and result.shape.gpus and ABOUT_GPUS.search(last):
            root = own.why_no_gpu()
        if root is None:
            how = f"{rank_name(rank)} {_how_it_ended(rank)}"
            return Finding(
                Cause.UNKNOWN, f"{how}: {last}" if last else how, own.tail[-15:] or self.stage_log.tail[-10:]
            )
        if root.cause is Cause.GPU_NOT_VISIBLE:
            root = _with_reason(root, own)
        if result.shape.ranks > 1 and rank_name(rank) not in root.summary:
            root = replace(root, summary=f"{root.summary}, for {rank_name(rank)}")
        return root

    def _lost_rank(self) -> Finding | None:
        """A rank that was killed, or vanished, with no error of its own."""
        result, task = self.result, self.first_to_end
        lost = [rank for rank in result.ranks if rank.status in (None, _KILLED, _TERMINATED) and not rank.error]
        lost.sort(key=lambda rank: (rank.status != _KILLED, not task or rank.number != task[0], _end_time(rank)))
        for log in self._logs(lost[:1]):
            if root := log.root(Strength.SYMPTOM):
                return root
        # A bare CANCELLED line means that somebody cancelled it only if it comes before any task's end.
        if (root := self.stage_log.root()) and root.cause is Cause.CANCELLED:
            return replace(root, summary="the job's step was cancelled")
        if not lost:
            return None
        rank = lost[0]
        how = _how_it_ended(rank)
        if rank.status is None and task and task[0] == rank.number:
            how = next((f"was killed by {s.name}" for s in signal.Signals if signal.strsignal(s) == task[1]), how)
        step = f" while at: {clip(rank.step, 100)}" if rank.step and not rank.ended else ""
        return Finding(
            Cause.UNKNOWN,
            f"{rank_name(rank)} {how}{step}",
            (*self.read(rank).tail[-5:], *self.stage_log.tail[-8:], *state_evidence(result)),
            "Nothing in the logs says why. Look in that node's kernel log (dmesg) for the out-of-memory killer or a "
            "hardware fault, and in the scheduler's log there.",
        )

    def _incomplete(self) -> Finding:
        """Say what a pass needs and the job lacks, although no rank failed."""
        result, log = self.result, self.stage_log
        status, shape = result.attempt.status, result.shape
        for rank in result.ranks if shape.records else ():
            if rank.damaged:
                return Finding(Cause.WRONG_RESULT, f"{rank_name(rank)} wrote an unreadable record", rank.damaged)
            if not (rank.start and rank.ended):
                missing = "end" if rank.start else "start"
                summary = f"{rank_name(rank)} exited with status 0, but never reported its {missing}"
                own = self.read(rank)
                return own.root(Strength.ERROR) or Finding(Cause.WRONG_RESULT, summary, own.tail[-10:])
        evidence = (*log.tail[-10:], *state_evidence(result))
        absent = sorted(set(range(shape.ranks)) - {rank.number for rank in result.ranks})
        if (result.ranks or status == 0) and (absent or len(result.ranks) > shape.ranks):
            which = f"; rank {', '.join(map(str, absent[:8]))} left no log" if absent else ""
            return Finding(Cause.MPI_LAUNCH, f"{len(result.ranks)} rank(s) ran, not {shape.ranks}{which}", evidence)
        # A command line that starts its own steps has the scheduler's words in its own log.
        for reading in self._logs(() if shape.records else result.ranks):
            if ending := outside_ending(result, reading):
                return ending
            if (root := reading.root()) and (root.cause is not Cause.UNKNOWN or status == 0):
                return root
        if not result.stage and status is None:
            return never_began(result.log, "it ended without running the script", state_evidence(result))
        how = "ended without an exit record" if status is None else f"exited with status {status}"
        stage = f" in its {result.stage} stage" if result.stage else ""
        last = f": {log.last_error}" if log.tail else ""
        return Finding(Cause.UNKNOWN, f"the job script {how}{stage}{last}", evidence)


def _with_reason(no_gpu: Finding, log: LogAnalysis) -> Finding:
    root = log.why_no_gpu()
    if root is None or root.summary == no_gpu.summary:
        return no_gpu
    evidence = tuple(dict.fromkeys(root.evidence + no_gpu.evidence))
    return Finding(root.cause, f"{no_gpu.summary}: {root.summary}", evidence, root.advice)


def _end_time(rank: Rank) -> float:
    return rank.error.time if rank.error else rank.exit_time or float("inf")


def _how_it_ended(rank: Rank) -> str:
    if rank.status is None:
        return "failed" if rank.error else "was lost without an exit status"
    if rank.status - 128 in set(signal.Signals):
        return f"was killed by {signal.Signals(rank.status - 128).name} (status {rank.status})"
    return "failed" if rank.status == 0 else f"exited with status {rank.status}"
