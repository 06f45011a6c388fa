"""What a log says: the signatures in it, and which of them is the root."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seatrial.causes import Cause, Finding
from seatrial.diagnosis.line_levels import error_start
from seatrial.diagnosis.log_search import LogScan, clip, is_harmless, scan
from seatrial.diagnosis.matches import ABOUT_GPUS, SignatureMatch, bare, weaken_outlived
from seatrial.diagnosis.signatures import Signature, Strength, catalogue, from_site
from seatrial.jobs.rank_output import parse_rank
from seatrial.site.model import SiteSignature

_ERROR_LINE = re.compile(
    r"error\b|exception\b|fatal|fail|abort|denied|not found|no such|cannot|can't|unable to|could not|couldn't|killed",
    re.IGNORECASE,
)
_NOT_AN_ERROR = re.compile(
    r"^\s+(File|at|raise|return|except)\b|(?i:warn|\binfo\b|debug|ignor|retry|non.?fatal)|(^|\s)[IW]\d*\s"
    r"|\bframe #\d|Exception raised from "
)
_ERRORS_OF_HEALTHY_JOBS = re.compile(
    r"(?<![\w\[])E(\d{4} [\d:.]+ +\d+)? \S+\.(cc|h|cu):\d+\]|\b(slurmstepd|sbatch|salloc|wandb)\b|\wError: "
    r"|Engine core proc "
)
"""TensorFlow, XLA and these tools log errors in many healthy jobs. Their failures, and exceptions, have signatures."""
_FATAL_LEVEL = re.compile(r"(?<!\w)F(\d{3,4} [\d:.]+( +\d+)?)? \S+\.(cc|cpp|h|py):\d+\]")
"""glog ends the program after such a line."""
_REFUSAL = re.compile(r"([\w./-]+: )?(line \d+: |([Cc]annot|[Cc]an't|[Cc]ould not|[Uu]nable to|[Ff]ailed to) )")
_LAST_LINES = 5
_ERROR_RECORD = re.compile(rb'^@seatrial (.*"kind": "error".*)', re.MULTILINE)


@dataclass(frozen=True)
class LogAnalysis:
    matches: tuple[SignatureMatch, ...] = ()
    """Strongest first, and then in the log's order."""
    tail: tuple[str, ...] = ()
    warnings: frozenset[str] = frozenset()
    """The lines of the tail that are warnings."""

    def __add__(self, later: LogAnalysis) -> LogAnalysis:
        """Join the analyses of two logs. Between matches of equal strength, this one's wins."""
        matches = tuple(sorted(self.matches + later.matches, key=lambda s: s.strength))
        return replace(self if self.tail else later, matches=matches)

    def root(self, weakest: Strength = Strength.ECHO) -> Finding | None:
        """Find the root cause: the strongest match, or the one that explains it."""
        if not self.matches or self.matches[0].strength > weakest:
            return None
        best = self.matches[0]
        deeper = None if best.strength <= Strength.DECISIVE else self.behind(best.cause, *best.hit.lines)
        return deeper or best.finding()

    def behind(self, cause: Cause, *evidence: str) -> Finding | None:
        """Find a cause that would explain this one, as a driver mismatch explains a missing GPU."""
        for root in catalogue().entries[cause].explained_by:
            for match in self.matches:
                if match.cause is root and match.strength is not Strength.CLUE:
                    return match.finding(*evidence)
        return None

    def killed_rank(self) -> Finding | None:
        """Find the launcher's word that a rank was killed, if the others only saw it go. They often log that first."""
        if self.matches and self.matches[0].cause is Cause.NETWORK and self.matches[0].strength is Strength.ECHO:
            return next((s.finding() for s in self.matches if s.cause is Cause.UNKNOWN and s.signature.says), None)
        return None

    def why_no_gpu(self) -> Finding | None:
        """Find why an expected GPU was missing. The start-up notices that are normal on a CPU node count here."""
        if root := self.root(Strength.SITE) or self.behind(Cause.GPU_NOT_VISIBLE):
            return root
        # Where there is no device, a missing library is beside the point.
        for cause in (Cause.GPU_ARCH_UNSUPPORTED, Cause.GPU_NOT_VISIBLE, Cause.CUDA_LIBRARY_MISSING):
            for match in self.matches:
                if match.cause is cause:
                    return match.finding()
        return None

    def error_lines(self) -> list[str]:
        """List the last lines that read like an error, and are not known to be harmless."""
        notices = [s for s in self.matches if s.strength >= Strength.WARNING]
        survived = [*catalogue().harmless, *catalogue().notices, *(p for s in notices for p in s.signature.match)]
        return [
            line[0]
            for line in re.finditer(".+", "\n".join(self.tail))
            if _ERROR_LINE.search(line[0])
            and line[0] not in self.warnings
            and not _NOT_AN_ERROR.search(line[0])
            and not is_harmless(line.string, *line.span(), survived)
        ]

    def subject(self) -> Finding | None:
        """Guess the cause of errors that no signature knows, if the last of them are about only one cause."""
        errors = self.error_lines()
        lines = {
            cause: line
            for line in errors[-5:]
            for cause, entry in catalogue().entries.items()
            if any(pattern.regex.search(line) for pattern in entry.about)
        }
        if len(lines) != 1:
            return None
        ((cause, line),) = lines.items()
        summary = f"going only by what the error is about: {clip(bare(line), 200)}"
        return Finding(cause, summary, (line,), catalogue().entries[cause].advice_on([line]))

    def closing_error(self) -> Finding | None:
        """Find a line near the log's end that is marked as an error, or a last line that reads like a refusal."""
        closing = [line for line in self.tail if _FATAL_LEVEL.search(line)] or [
            line
            for line in self.error_lines()
            if not _ERRORS_OF_HEALTHY_JOBS.search(line)
            and (
                (line in self.tail[-_LAST_LINES:] and error_start(line) is not None)
                or (line == self.tail[-1] and _REFUSAL.match(bare(line)))
            )
        ]
        return Finding(Cause.UNKNOWN, clip(bare(closing[0]), 200), (closing[0],)) if closing else None

    def since_progress(self) -> LogAnalysis:
        """Leave out the survivable messages after which the program went on working."""
        working = [n for n, line in enumerate(self.tail) if any(p.regex.search(line) for p in catalogue().progress)]
        if not working:
            return self
        rest = self.tail[working[-1] :]
        # Buffered output is written at the exit, so progress after a crash proves nothing.
        crashes = [
            s
            for s in self.matches
            if s.cause is Cause.UNKNOWN and not s.signature.survivable and s.strength is Strength.ECHO
        ]
        if any(crash.hit.lines[-1] not in map(str.strip, rest) for crash in crashes):
            return self
        again = {match.signature for match in read_log(["\n".join(rest).encode()]).matches}
        return replace(
            self, matches=tuple(s for s in self.matches if not s.survivable or s.signature in again), tail=rest
        )

    @property
    def last_error(self) -> str:
        """Give the last line that reads like an error, or else the last line."""
        errors = [line for line in self.tail if _ERROR_LINE.search(line) and not line.startswith(" ")]
        errors = [line for line in errors if line not in self.warnings] or errors
        return clip(bare((errors or self.tail or [""])[-1]), 200)


def read_log(blocks: Iterable[bytes], site: Sequence[SiteSignature] = ()) -> LogAnalysis:
    signatures = [*map(from_site, site), *catalogue().signatures]
    found = _scan(blocks, signatures)
    matches = _matches(found, signatures)
    if exceptions := [found.hits[pattern] for pattern in catalogue().exceptions if pattern in found.hits]:
        first = min(exceptions, key=lambda hit: hit.position)
        bundled = catalogue().signatures
        its_own = _matches(_scan([first.lines[0].encode()], bundled), bundled)
        worked_at = min((found.hits[p].position for p in catalogue().progress if p in found.hits), default=math.inf)
        matches = weaken_outlived(matches, first, its_own, worked_at)
    # Once the scheduler has begun to end a job, its ranks complain of all sorts of things.
    end = min((s.hit.position for s in matches if s.strength is Strength.ENDING), default=math.inf)
    matches = [s for s in matches if s.hit.position <= end or s.strength is not Strength.ERROR]
    matches.sort(key=lambda s: (s.strength, s.hit.position, s.cause is Cause.UNKNOWN, not s.signature.says))
    return LogAnalysis(tuple(matches), found.tail, found.warnings)


def _scan(blocks: Iterable[bytes], signatures: Sequence[Signature]) -> LogScan:
    patterns = [pattern for s in signatures for pattern in (*s.match, *s.given, *s.unless)]
    return scan(blocks, (*patterns, *catalogue().exceptions, *catalogue().progress), catalogue().harmless)


def _matches(found: LogScan, signatures: Sequence[Signature]) -> list[SignatureMatch]:
    matches = []
    for signature in signatures:
        hits = [found.hits[pattern] for pattern in signature.match if pattern in found.hits]
        given = not signature.given or any(pattern in found.hits for pattern in signature.given)
        if hits and given and not any(pattern in found.hits for pattern in signature.unless):
            best = min(hits, key=lambda hit: (-len(hit.fields), hit.position))
            matches.append(SignatureMatch(signature, best, signature.strength))
    return matches


def diagnose_log(blocks: Iterable[bytes], site: Sequence[SiteSignature] = (), *, gpus: bool = False) -> Finding | None:
    """Find the cause that a log shows when nothing else is known of its job. None if it looks healthy."""
    records: list[str] = []
    analysis = read_log(_noting_errors(blocks, records), site)
    error = parse_rank(0, Path(), records).error
    if error and error.cause:
        return analysis.root(Strength.SITE) or Finding(error.cause, clip(error.message), analysis.tail[-1:])
    analysis = analysis.since_progress()
    root = analysis.killed_rank() or analysis.root()
    if root is None or (root.cause is Cause.UNKNOWN and ABOUT_GPUS.search(root.summary)):
        warned = LogAnalysis(tuple(s for s in analysis.matches if s.strength is Strength.WARNING))
        root = warned.root(Strength.WARNING) or (analysis.why_no_gpu() if gpus else None) or root
    if root is None or root.cause is Cause.UNKNOWN:
        root = analysis.subject() or root
    if root is None and (sign := next((s for s in analysis.matches if s.cause is Cause.UNKNOWN), None)):
        root = Finding(Cause.UNKNOWN, analysis.last_error, sign.hit.lines)
    root = root or analysis.closing_error()
    if root is not None and root.cause is Cause.UNKNOWN:
        return replace(root, evidence=tuple(dict.fromkeys((*root.evidence, *analysis.tail[-8:]))))
    return root


def _noting_errors(blocks: Iterable[bytes], records: list[str]) -> Iterator[bytes]:
    """Pass the blocks on, and keep the first error records of a workload of Seatrial's."""
    for block in blocks:
        if b'"kind": "error"' in block and not records:
            records += (record.decode("utf-8", "replace") for record in _ERROR_RECORD.findall(block)[:10])
        yield block
