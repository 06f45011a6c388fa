"""Where a setting was written, and the list of everything wrong with a site."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import NamedTuple, NoReturn

MAX_PROBLEMS = 100


class SiteError(Exception):
    """A site file or an option that cannot be used. Its text lists every problem, one a line."""


class Place(NamedTuple):
    source: str
    """A file, or a command-line option."""
    line: int = 0
    key: str = ""

    def __str__(self) -> str:
        where = f"{self.source}:{self.line}" if self.line else self.source
        return f"{where}: {self.key}" if self.key else where


class Problems:
    """Collects problems, so that one run tells them all."""

    def __init__(self) -> None:
        self._found: dict[tuple[Place, str], None] = {}

    def add(self, place: Place, message: str) -> None:
        self._found[place, message] = None
        if len(self._found) >= MAX_PROBLEMS:
            raise SiteError(f"{self}\nStopped after {MAX_PROBLEMS} problems.")

    def stop(self, place: Place, message: str) -> NoReturn:
        """Report a problem that makes reading on pointless."""
        self.add(place, message)
        raise SiteError(str(self))

    def raise_any(self) -> None:
        if self._found:
            raise SiteError(str(self))

    def faulty_keys(self) -> list[str]:
        return [place.key for place, _ in self._found]

    def __str__(self) -> str:
        ordered = sorted(self._found, key=lambda problem: problem[0][:2])
        return "\n".join(_printable(f"{place}: {message}") for place, message in ordered)


def suggestion(word: str, known: Iterable[str]) -> str:
    """Word the end of a message about an unknown word: the nearest known one, or else all that there are."""
    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word[:100].lower(), names, n=1):
        return f"did you mean {names[close[0]]}?"
    listed = list(names.values())
    more = ", ..." if len(listed) > 25 else ""
    return f"choose from {', '.join(listed[:25])}{more}" if listed else "there are none"


def shown(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _printable(line: str) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in line[:2000])
