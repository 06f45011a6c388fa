"""A shell word without its quotes: text, variables, and code whose value only running it would tell."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from seatrial.jobs.shell_tokens import closing
from seatrial.site.variables import escape

MAX_WORD = 2**13
"""Characters. Past this a variable is not filled in: `A=$A$A` doubles with every line."""

_FOLDER = re.compile(r"\$\(pwd\)|`pwd`")
_VARIABLE = re.compile(r"""\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::-([^{}$`'"\\]*))?\})""", re.A)
_MENTION = re.compile(r"\$\{?[#!]?([A-Za-z_]\w*)", re.A)
_RUN = re.compile(r"""[^\\'"`$]+""")


@dataclass(frozen=True)
class Variable:
    name: str
    default: str | None = None

    def __str__(self) -> str:
        return f"${{{self.name}}}" if self.default is None else f"${{{self.name}:-{self.default}}}"


@dataclass(frozen=True)
class ShellCode:
    text: str

    def __str__(self) -> str:
        return self.text


Part = str | Variable | ShellCode


@dataclass(frozen=True)
class Word:
    parts: tuple[Part, ...] = ()

    @classmethod
    def of(cls, *parts: Part) -> Word:
        merged: list[Part] = []
        for is_text, group in groupby((part for part in parts if part != ""), key=lambda part: isinstance(part, str)):
            run = list(group)
            merged += ["".join(map(str, run))] if is_text else run
        return cls(tuple(merged))

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    @property
    def has_code(self) -> bool:
        return any(isinstance(part, ShellCode) for part in self.parts)

    @property
    def names(self) -> set[str]:
        """The variables that it needs."""
        return {name for part in self.parts if not isinstance(part, str) for name in mentions(str(part))}

    @property
    def for_site(self) -> str:
        """The word as a site file spells it."""
        return "".join(escape(part) if isinstance(part, str) else str(part) for part in self.parts)

    @property
    def for_shell(self) -> str:
        return "".join(shlex.quote(part) if isinstance(part, str) else f'"{part}"' for part in self.parts) or "''"

    def split(self, separator: str, most: int = -1) -> list[Word]:
        pieces: list[list[Part]] = [[]]
        for part in self.parts:
            first, *rest = part.split(separator, most) if isinstance(part, str) else [part]
            pieces[-1].append(first)
            pieces += [[piece] for piece in rest]
            most -= len(rest)
        return [Word.of(*piece) for piece in pieces]

    def after(self, count: int) -> Word:
        """Drop the word's first characters, which must be text."""
        return Word.of(str(self.parts[0])[count:], *self.parts[1:]) if self.parts else self


def mentions(text: str) -> set[str]:
    """Name the variables that shell code reads. In arithmetic a name needs no dollar sign."""
    sums = " ".join(re.findall(r"\(\((.{0,200}?)\)\)", text))
    return {*_MENTION.findall(text), *re.findall(r"[A-Za-z_]\w*", sums, re.A)}


def value_of(typed: str, known: Mapping[str, Word]) -> Word:
    """Read the right side of an assignment, with the known variables filled in."""
    typed = re.sub(r"(?<=:)~(?=/)", "${HOME}", typed) if "'" not in typed and '"' not in typed else typed
    return Word.of(*(part for part in _parts(typed, known, split=False) if part is not None))


def arguments(typed: Iterable[str], known: Mapping[str, Word]) -> list[Word]:
    """Read a command's words. A known variable outside quotes may give several, or none."""
    words = []
    for each in typed:
        for is_gap, parts in groupby(_parts(each, known, split=True), key=lambda part: part is None):
            if not is_gap:
                words.append(Word.of(*(part for part in parts if part is not None)))
    return words


def _parts(typed: str, known: Mapping[str, Word], *, split: bool) -> Iterator[Part | None]:
    """Split a typed word into text, variables and code. None stands for a gap between two words."""
    if typed.startswith(("(", "<(", ">(")):
        yield ShellCode(typed)
        return
    position, quoted, room = 0, False, MAX_WORD
    if typed == "~" or typed.startswith("~/"):
        position = 1
        yield Variable("HOME")
    while position < len(typed):
        letter, start = typed[position], position
        position += 1
        if run := _RUN.match(typed, start):
            position = run.end()
            yield run[0]
        elif letter == "\\":
            escaped, position = typed[position : position + 1], position + 1
            if escaped != "\n":
                yield f"\\{escaped}" if quoted and escaped not in '$`"\\' else escaped
        elif letter == '"':
            quoted = not quoted
            yield ""
        elif letter == "'" and not quoted:
            position = closing(typed, start)
            yield typed[start + 1 : position - 1]
        elif variable := _VARIABLE.match(typed, start):
            position = variable.end()
            name, default = variable[1] or variable[2], variable[3]
            if name not in known:
                yield Variable(name, default)
            elif (room := room - len(str(known[name]))) < 0:
                yield ShellCode(variable[0])
            else:
                parts = known[name].parts or ((default,) if default else ())
                yield from _fields(parts) if split and not quoted else parts
        elif folder := _FOLDER.match(typed, start):
            position = folder.end()
            yield from known.get("PWD", Word.of(Variable("PWD"))).parts
        elif letter == "`" or typed.startswith(("$(", "${") if quoted else ("$(", "${", "$'"), start):
            position = closing(typed, start + 1 if letter == "$" else start)
            yield ShellCode(typed[start:position])
        elif letter == "$" and re.match(r"[0-9@*#?$!-]", typed[position:]):
            position += 1
            yield ShellCode(typed[start:position])
        else:
            yield letter


def _fields(parts: Iterable[Part]) -> Iterator[Part | None]:
    for part in parts:
        if isinstance(part, str):
            yield from (None if piece.isspace() else piece for piece in re.findall(r"\s+|\S+", part))
        else:
            yield part
