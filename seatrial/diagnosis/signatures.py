"""Loading signatures.yaml and noise.yaml into objects. The head of each file explains its keys."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

from seatrial.causes import Cause
from seatrial.diagnosis.patterns import Pattern
from seatrial.site.model import SiteSignature

_FIELD = re.compile(r"\{(\w+)(?:\|([^{}]*))?\}")


class Strength(IntEnum):
    """How much a message proves. The lowest wins."""

    SITE = 0
    DECISIVE = 1
    ERROR = 2
    ENDING = 3
    SYMPTOM = 4
    ECHO = 5
    WARNING = 6
    CLUE = 7


@dataclass(frozen=True, eq=False)
class Signature:
    """One kind of message."""

    cause: Cause
    says: str
    match: tuple[Pattern, ...]
    strength: Strength = Strength.ERROR
    given: tuple[Pattern, ...] = ()
    unless: tuple[Pattern, ...] = ()
    advice: str = ""
    survivable: bool = False

    def summary(self, fields: Mapping[str, str], message: str) -> str:
        """Fill in the fields of `says`. Where that gives no specifics, the message itself follows."""
        if self.strength is Strength.SITE:
            return _FIELD.sub(lambda field: fields.get(field[1], field[0]), self.says) or message
        text = _FIELD.sub(lambda field: fields.get(field[1]) or field[2] or "", self.says)
        specific = any(name in fields for name, _ in _FIELD.findall(self.says))
        return text if specific else ": ".join(filter(None, (text, message)))

    @property
    def title(self) -> str:
        return _FIELD.sub(lambda field: field[2] or field[1].upper(), self.says)


@dataclass(frozen=True)
class ToolAdvice:
    name: str
    seen: Pattern
    advice: str


@dataclass(frozen=True)
class CauseEntry:
    """All that is known of one cause."""

    means: str
    advice: str
    explained_by: tuple[Cause, ...]
    signatures: tuple[Signature, ...]
    about: tuple[Pattern, ...]
    in_a_check: str
    """More advice, which speaks of the site file."""
    tools: tuple[ToolAdvice, ...]

    def advice_on(self, lines: Sequence[str]) -> str:
        """Give the advice for the tool that printed these lines, if there is any."""
        text = "\n".join(lines)
        return next((tool.advice for tool in self.tools if tool.seen.regex.search(text)), "")


@dataclass(frozen=True)
class SignatureCatalogue:
    entries: Mapping[Cause, CauseEntry]
    harmless: tuple[Pattern, ...]
    notices: tuple[Pattern, ...]
    progress: tuple[Pattern, ...]
    exceptions: tuple[Pattern, ...]

    @property
    def signatures(self) -> list[Signature]:
        return [signature for entry in self.entries.values() for signature in entry.signatures]


@cache
def catalogue() -> SignatureCatalogue:
    data, noise = _read("signatures.yaml"), _read("noise.yaml")
    notices = _patterns(noise["notices"])
    entries = {Cause(name): _entry(Cause(name), notices, **entry) for name, entry in data["causes"].items()}
    exceptions = _patterns(data["exceptions"], notices, not_in_warnings=True)
    return SignatureCatalogue(entries, _patterns(noise["harmless"]), notices, _patterns(noise["progress"]), exceptions)


def _read(name: str) -> Any:
    import yaml

    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@cache
def from_site(signature: SiteSignature) -> Signature:
    pattern = Pattern(signature.pattern, verbatim=True)
    return Signature(signature.cause, signature.summary, (pattern,), Strength.SITE, advice=signature.advice)


def _entry(
    cause: Cause,
    notices: tuple[Pattern, ...],
    means: str,
    advice: str,
    explained_by: str = "",
    signatures: Any = (),
    about: str = "",
    in_a_check: str = "",
    tools: Any = (),
) -> CauseEntry:
    roots = tuple(Cause(name) for name in explained_by.split())
    return CauseEntry(
        means,
        advice,
        roots,
        tuple(_signature(cause, notices, **signature) for signature in signatures),
        _patterns(about),
        in_a_check,
        tuple(ToolAdvice(tool["name"], Pattern(tool["seen"]), tool["advice"]) for tool in tools),
    )


def _signature(
    cause: Cause,
    notices: tuple[Pattern, ...],
    says: str,
    match: str,
    strength: str = "error",
    given: str = "",
    unless: str = "",
    advice: str = "",
    survivable: bool = False,
) -> Signature:
    level = Strength[strength.upper()]
    not_in_warnings = cause is Cause.UNKNOWN or (survivable and level < Strength.WARNING)
    patterns = _patterns(match, notices if survivable else (), not_in_warnings=not_in_warnings)
    return Signature(cause, says, patterns, level, _patterns(given), _patterns(unless), advice, survivable)


def _patterns(lines: str, not_in: tuple[Pattern, ...] = (), *, not_in_warnings: bool = False) -> tuple[Pattern, ...]:
    return tuple(Pattern(line, not_in=not_in, not_in_warnings=not_in_warnings) for line in lines.splitlines() if line)
