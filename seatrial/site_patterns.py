"""Matching a site's own regular expressions, in bounded time and without holding up other threads or signals."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import regex

Match: TypeAlias = "re.Match[str] | regex.Match[str]"

SECONDS = 3
"""Of processor time, for one pattern on one block of a log."""
TOO_SLOW = f"took more than {SECONDS} s on a megabyte of output or less"

PIECE = re.compile(
    r"(?P<open>\((?:\?P<\w+>|\?:|(?!\?)))|(?P<flags>\(\?[a-zA-Z]+\))"
    r"|(?P<atom>\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.)(?P<repeat>[*+?][?+]?|\{[\d,]+\}[?+]?|)",
    re.S,
)
"""A step through a pattern: the start of a group, flags, or one thing with its repeat."""


def seconds_for(lines: int) -> float:
    """The time bound on a block, with what it may cost just to step through its lines."""
    return SECONDS + 2e-5 * lines


class SitePattern:
    """A pattern in Python's syntax. Its methods raise TimeoutError, and do so at once if it has run out before."""

    def __init__(self, text: str, flags: int = 0) -> None:
        # Imported late: most runs need no pattern of the site's.
        import regex

        self._compiled = regex.compile(_without_restarts(text), flags)
        self._ran_out = False

    def search(self, text: str, seconds: float) -> regex.Match[str] | None:
        return next(self.matches(text, seconds), None)

    def matches(self, text: str, seconds: float) -> Iterator[regex.Match[str]]:
        if self._ran_out or seconds <= 0:
            raise TimeoutError
        try:
            yield from self._compiled.finditer(text, concurrent=True, timeout=seconds)
        except TimeoutError:
            self._ran_out = True
            raise


def _without_restarts(pattern: str) -> str:
    """Let a repeat that a match can begin with start only where its run of characters starts.

    A search would try it again from each character of the run, which takes quadratic time on a line of dots.
    The same holds for digits after `.*`.
    """
    if re.search(r"\\[1-9]|\(\?P=|\(\?[a-z]*x", pattern):
        return pattern
    pieces = []
    leading, after_gap = True, False
    outer: list[tuple[bool, bool]] = []
    for piece in PIECE.finditer(pattern):
        atom, repeat = piece["atom"], (piece["repeat"] or "").replace("{1,}", "+")
        if piece["open"] or atom == "(":
            leading, after_gap = (leading, after_gap) if piece["open"] else (False, False)
            outer.append((leading, after_gap))
        elif atom == "|":
            leading, after_gap = outer[-1] if outer else (True, False)
        elif atom == ")":
            del outer[-1:]
            leading = after_gap = False
        elif atom:
            is_digits = r"\d" in atom or "0-9" in atom
            if repeat.startswith(("+", "*")) and (leading or (after_gap and is_digits)):
                guard = rf"(?:\G|(?<!{atom}))"
                pieces.append(guard + piece[0] if repeat[0] == "+" else f"(?:{guard}{piece[0]}|)")
            else:
                pieces.append(piece[0])
            optional = repeat.startswith(("?", "*"))
            after_gap = (atom == "." and repeat.startswith(("*", "+"))) or (after_gap and optional)
            leading = leading and optional and atom != "."
            continue
        pieces.append(piece[0])
    return "".join(pieces)
