"""A signature that was found in a log, and whether the program lived on after it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from seatrial.causes import Cause, Finding
from seatrial.diagnosis.log_search import REACH, PatternHit, clip
from seatrial.diagnosis.signatures import Signature, Strength, catalogue

ABOUT_GPUS = re.compile(r"gpu|nvidia|cuda|dnn|blas|device|nccl|rocm", re.IGNORECASE)
_PREFIX = re.compile(
    r"\s*(\d+: |\[\d+(,\d+)?\]<std\w+>:|\[rank\d+\]:|\[?\d{4}-\d\d-\d\d[ T][\d:.,]+[\]:]?( [IWEF] \S+\])?"
    r"|\(\w+ pid=[^)]+\)|\[[IWEF]\d* [^\]]*:\d+\]|.*\| *\d+/\d+ \[[^\]]*\]"
    r"|[IWEF]\d{4} [\d:.]+ +\d+ \S+\]|(slurmstepd\S*|srun|sbatch|salloc): (error|fatal):|(\w+\.)+(?=\w+Error\b))"
)
_A_BUG = re.compile(r"\b(Key|Index|Type|Name|Attribute|Value|Syntax|ZeroDivision|UnboundLocal|NotImplemented)Error: ")
"""Exceptions that come from the program's own logic, and do not pass on what a library has printed."""
_FATAL_AT_ONCE = (Cause.PYTHON_PACKAGE_MISSING, Cause.ABI_MISMATCH, Cause.DATA_DOWNLOAD)
"""An import or a download that mattered would have been the exception itself."""


@dataclass(frozen=True)
class SignatureMatch:
    signature: Signature
    hit: PatternHit
    strength: Strength
    """The signature's, or less if the program outlived the message."""

    @property
    def cause(self) -> Cause:
        return self.signature.cause

    @property
    def explains_no_gpu(self) -> bool:
        """Whether a program that goes on after this message has to do so on the CPU."""
        causes = (*catalogue().entries[Cause.GPU_NOT_VISIBLE].explained_by, Cause.GPU_ARCH_UNSUPPORTED)
        return self.cause in causes and not self.signature.survivable

    @property
    def survivable(self) -> bool:
        """Whether a program may go on after this message: its signature says so, or it was only a warning."""
        is_error = Strength.ERROR <= self.strength <= Strength.ECHO and self.strength is not Strength.ENDING
        return self.signature.survivable or (self.hit.in_warning and is_error and not self.explains_no_gpu)

    def finding(self, *more: str) -> Finding:
        message = clip(bare(" ".join(self.hit.lines)), 200)
        summary = self.signature.summary(self.hit.fields, message)
        advice = self.signature.advice
        if self.strength is not Strength.SITE:
            advice = catalogue().entries[self.cause].advice_on(self.hit.lines) or advice
        return Finding(self.cause, summary, tuple(dict.fromkeys((*self.hit.lines, *more))), advice)


def weaken_outlived(
    matches: Sequence[SignatureMatch], exception: PatternHit, its_own: Sequence[SignatureMatch], worked_at: float
) -> list[SignatureMatch]:
    """Weaken the messages before a log's first exception that do not explain it.

    `its_own` are the matches in the exception's line alone. `worked_at` is where the log first shows progress.
    """
    line = exception.lines[0]
    near = [m for m in matches if 0 <= m.hit.position - exception.position < REACH or line in m.hit.lines]
    known = [match for match in (*its_own, *near) if match.strength <= Strength.SYMPTOM]
    related = {cause for match in known for cause in (match.cause, *catalogue().entries[match.cause].explained_by)}
    is_a_bug = not known and _A_BUG.search(line) and not ABOUT_GPUS.search(line)
    stands_alone = is_a_bug or any(match.strength <= Strength.ERROR for match in known)

    def is_outlived(match: SignatureMatch) -> bool:
        if match.hit.position >= exception.position or match.cause in related or match.strength > Strength.SYMPTOM:
            return False
        if match.hit.in_warning and match.explains_no_gpu and match.strength is not Strength.SITE:
            return bool(is_a_bug or known) and not ABOUT_GPUS.search(line)
        if not match.survivable:
            return False
        is_weak = match.cause in _FATAL_AT_ONCE or match.strength is Strength.SYMPTOM or match.hit.in_warning
        return bool(stands_alone or (known and is_weak)) or match.hit.position < worked_at < exception.position

    return [
        replace(match, strength=Strength.WARNING if match.explains_no_gpu else Strength.CLUE)
        if is_outlived(match)
        else match
        for match in matches
    ]


def bare(line: str) -> str:
    """Strip the rank labels, time stamps, progress bars and source positions that stand before a message."""
    while match := _PREFIX.match(line):
        line = line[match.end() :]
    return " ".join(line.split())
