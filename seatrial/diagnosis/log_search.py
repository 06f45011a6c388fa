"""Finding the first match of each pattern in a log, in one pass and bounded memory.

A regular expression only ever sees a window of a few KB around one of its plain words, so no line is too long and the
time is linear in the log.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from seatrial.criteria import warn
from seatrial.diagnosis.line_levels import CAUGHT, error_start, is_warning, with_caught_marked
from seatrial.diagnosis.patterns import SHORTEST_WORD, WORD_CHARACTERS, Pattern
from seatrial.logs import printable
from seatrial.site_patterns import TOO_SLOW, Match, seconds_for

REACH = 1000
"""Bytes on either side of a word that a match may cover."""
WIDTH = 400
"""Characters kept of a line."""

_STRIDE = 8 * REACH
_NOT_TEXT = re.compile(rb"\x1b\[[0-?]{0,64}[@-~]")
_PASTED_SPACE = "\N{NO-BREAK SPACE}".encode()
_RECORD = re.compile(rb"\n@seatrial(?:-job)? [^\n]*")
_ONLY_LETTERS = bytes(byte if chr(byte) in WORD_CHARACTERS else 32 for byte in range(256))


@dataclass(frozen=True)
class PatternHit:
    position: int
    """Of the start of its line: good only for ordering the hits of one log."""
    lines: tuple[str, ...]
    fields: Mapping[str, str]
    in_warning: bool = False


@dataclass(frozen=True)
class LogScan:
    hits: Mapping[Pattern, PatternHit]
    tail: tuple[str, ...]
    """The last lines that are not records."""
    warnings: frozenset[str] = frozenset()
    """Those of them that are warnings."""


def scan(blocks: Iterable[bytes], patterns: Iterable[Pattern], harmless: Sequence[Pattern] = ()) -> LogScan:
    hits: dict[Pattern, PatternHit] = {}
    wanted = set(patterns)
    text, offset = b"", 0
    for block, following in pairwise(chain(blocks, [b""])):
        # A message may lie across the join of two blocks, so what is near the join is judged with the second.
        kept = _from_line_start(text[-4 * REACH :]) if len(text) > 4 * REACH else text
        offset += len(text) - len(kept)
        text = with_caught_marked(kept + _without_records(block))
        for pattern, hit in _search(text, offset, wanted - hits.keys(), harmless):
            if not following or hit.position < offset + len(text) - REACH:
                hits[pattern] = hit
    last = [line for line in text[-8 * REACH :].decode("utf-8", "replace").split("\n") if _in_tail(line)][-40:]
    return LogScan(hits, tuple(map(_in_tail, last)), frozenset(_in_tail(line) for line in last if is_warning(line)))


def _in_tail(line: str) -> str:
    """Shorten a line, but keep an error at its end: a progress bar leaves its line open for whatever comes next."""
    start = (error_start(line) or 0) if len(line) > WIDTH else 0
    return clip(printable(line[_shown_from(0, start) :].replace(CAUGHT, "")).rstrip())


def _shown_from(line_start: int, message_start: int) -> int:
    return line_start if message_start - line_start < WIDTH * 3 // 4 else message_start - WIDTH // 4


def clip(line: str, width: int = WIDTH) -> str:
    """Shorten a line at a word's end, unless that would lose more than half of it."""
    if len(line) <= width:
        return line
    end = line.rfind(" ", width // 2, width - 2)
    return line[: width - 3 if end < 0 else end].rstrip() + "..."


def _from_line_start(text: bytes) -> bytes:
    return text[text.find(b"\n", 0, 2 * REACH) + 1 :]


def _without_records(block: bytes) -> bytes:
    text = _RECORD.sub(b"\n", b"\n" + block)[1:]
    return _NOT_TEXT.sub(b"", text).replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(_PASTED_SPACE, b" ")


def _search(
    text: bytes, offset: int, patterns: Iterable[Pattern], harmless: Sequence[Pattern]
) -> Iterator[tuple[Pattern, PatternHit]]:
    lower = text.lower()
    vocabulary = _vocabulary(lower)
    harmless = [pattern for pattern in harmless if _may_match(pattern, vocabulary)]
    for pattern in patterns:
        if _may_match(pattern, vocabulary) and all(word in text for word in pattern.exact_words):
            if pattern.verbatim:
                hit = _first_in_lines(pattern, text, offset)
            else:
                hits = (_first_near(anchor, pattern, text, lower, offset, harmless) for anchor in pattern.anchors)
                hit = min(filter(None, hits), key=lambda hit: hit.position, default=None)
            if hit:
                yield pattern, hit


def _vocabulary(lower: bytes) -> bytes:
    """List a log's distinct words. Logs repeat themselves, so these are far quicker to search than the log."""
    # No message lies in the middle of a long stretch without a space.
    runs = (run if len(run) <= 2 * REACH else run[:REACH] + b" " + run[-REACH:] for run in set(lower.split()))
    words = set(b" ".join(runs).translate(_ONLY_LETTERS).split())
    return b" ".join(word for word in words if len(word) >= SHORTEST_WORD)


def _may_match(pattern: Pattern, lower: bytes) -> bool:
    return all(word in lower for word in pattern.words) and all(
        any(word in lower for word in choice) for choice in pattern.choices
    )


def _first_in_lines(pattern: Pattern, text: bytes, offset: int) -> PatternHit | None:
    own, deadline = pattern.as_written, time.thread_time() + seconds_for(text.count(b"\n"))
    try:
        for line in text.decode("utf-8", "replace").split("\n"):
            for start in range(0, len(line), REACH):
                if match := own.search(line[start : start + 2 * REACH], deadline - time.thread_time()):
                    return _hit(match, offset)
            offset += len(line) + 1
    except TimeoutError:
        warn(f"the site's signature {pattern.text} was left out: it {TOO_SLOW}")
    return None


def _first_near(
    anchor: bytes, pattern: Pattern, text: bytes, lower: bytes, offset: int, harmless: Sequence[Pattern]
) -> PatternHit | None:
    at = lower.find(anchor)
    while at >= 0:
        # Words that stand close together share a window, so that little is read twice.
        last = lower.rfind(anchor, at, at + _STRIDE)
        start, end = max(0, at - REACH), last + 2 * REACH
        if start:
            start = lower.find(b"\n", start, at) + 1 or start
        end = max(lower.rfind(b"\n", last + REACH, end), 0) or end
        if _may_match(pattern, lower[start:end]):
            # Latin-1 keeps one character a byte, and so positions comparable.
            for match in pattern.regex.finditer(text[start:end].decode("latin-1")):
                if is_harmless(match.string, *_line_bounds(match), (*harmless, *pattern.not_in)):
                    continue
                if not (pattern.not_in_warnings and _in_warning(match)):
                    return _hit(match, offset + start, "latin-1")
        at = lower.find(anchor, last + 1)
    return None


def _line_bounds(match: Match) -> tuple[int, int]:
    end = match.string.find("\n", max(match.start(), match.end() - 1))
    return match.string.rfind("\n", 0, match.start()) + 1, len(match.string) if end < 0 else end


def _in_warning(match: Match) -> bool:
    """Judge by the message's last line, up to the message's end: what follows may be another process's."""
    line_start = match.string.rfind("\n", 0, max(match.start(), match.end() - 1)) + 1
    return is_warning(match.string[max(line_start, match.end() - REACH) : match.end()])


def is_harmless(text: str, start: int, end: int, harmless: Sequence[Pattern]) -> bool:
    """Tell whether a harmless message lies in `text[start:end]`, or runs into it from the lines around."""
    spans = ((start, end), (max(0, start - REACH), end + REACH))
    own, wider = ((span, text[slice(*span)].encode("latin-1", "replace").lower()) for span in spans)
    for pattern in harmless:
        span, lower = wider if r"\n" in pattern.text else own
        if _may_match(pattern, lower) and any(
            match.end() > start and match.start() < end for match in pattern.regex.finditer(text, *span)
        ):
            return True
    return False


def _hit(match: Match, offset: int, encoding: str = "utf-8") -> PatternHit:
    def shown(text: str) -> str:
        return printable(text.replace(CAUGHT, "").encode(encoding).decode("utf-8", "replace")).strip()

    start, end = _line_bounds(match)
    first = _shown_from(start, match.start())
    lines = [clip(shown(line)) for line in match.string[first:end].split("\n") if line.strip()]
    fields = {name: clip(" ".join(shown(value).split()), 200) for name, value in match.groupdict().items() if value}
    fields = {name: value.rstrip(".") or value for name, value in fields.items()}
    kept = lines if len(lines) <= 6 else [*lines[:3], *lines[-3:]]
    return PatternHit(offset + start, tuple(kept), fields, _in_warning(match))
