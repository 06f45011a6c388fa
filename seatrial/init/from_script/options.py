"""The options of sbatch and srun in all their spellings, and the #SBATCH lines of a script."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seatrial.init.draft import LeftOut
from seatrial.init.from_script.words import Word
from seatrial.schedulers.slurm import options as sbatch

_SRUN_FLAGS = {
    *("label", "unbuffered", "exact", "overlap", "pty", "preserve-env", "multi-prog", "disable-status"),
    *("quit-on-interrupt", "no-allocate", "kill-on-bad-exit", "immediate", "compress", "send-libs", "bcast"),
}
_SRUN_SHORT = sbatch.SHORT | {
    "l": "label",
    "u": "unbuffered",
    "K": "kill-on-bad-exit",
    "E": "preserve-env",
    "X": "disable-status",
    "I": "immediate",
    "r": "relative",
    "T": "threads",
}
_BARE = sbatch.FLAGS | sbatch.OPTIONAL_VALUE | sbatch.PLUGIN_FLAGS
_ARGUMENT = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.|[^\s"'\\#])+|(#.*)|(\S)""")
_QUOTING = re.compile(r""""((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|\\(.)""")


@dataclass(frozen=True)
class Option:
    name: str
    """The long one, without dashes."""
    value: Word | None = None
    line: int = 0

    def __str__(self) -> str:
        return f"--{self.name}" if self.value is None else f"--{self.name}={self.value}"


def read_options(words: Sequence[Word], line: int, *, srun: bool = False) -> tuple[list[Option], list[Word]]:
    """Read the leading options, and return them with the words after them."""
    bare = (_BARE | _SRUN_FLAGS) - {"wait"} if srun else _BARE
    found, rest = [], list(words)
    while rest and re.match(r"-[-A-Za-z]", str(rest[0])):
        word = rest.pop(0)
        if str(word) == "--":
            break
        if str(word).startswith("--"):
            typed, *values = word.after(2).split("=", 1)
            name = _long_name(str(typed), srun)
        else:
            letter, tail = str(word)[1], word.after(2)
            name, values = (_SRUN_SHORT if srun else sbatch.SHORT).get(letter, letter), [tail] if tail.parts else []
            if name in bare and str(tail)[:1].isalpha() and letter != "k":
                rest.insert(0, Word.of("-", *values.pop().parts))
        if not values and name not in bare and rest and not str(rest[0]).startswith("-"):
            values = [rest.pop(0)]
        found.append(Option(name, values[0] if values else None, line))
    return found, rest


def _long_name(typed: str, srun: bool) -> str:
    try:
        name = typed if srun and typed in (*_SRUN_FLAGS, "threads") else sbatch.full_name(typed)
    except ValueError:
        return typed
    return "ntasks-per-node" if name == "tasks-per-node" else name


def directives(text: str) -> Iterator[Option | LeftOut]:
    """Read the #SBATCH lines as sbatch does: only at the start of a line, and only until the first command."""
    ignored = ""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            ignored = ignored or "sbatch ignores it after the first command"
        if not line.lstrip().startswith("#SBATCH"):
            continue
        if ignored or not line.startswith("#"):
            yield LeftOut(number, line.strip(), ignored or "sbatch ignores it when it is indented")
            continue
        # Web pages and word processors turn two hyphens into a dash.
        found = list(_ARGUMENT.finditer(re.sub(r"(?<=\s)[\u2013\u2014]-?(?=\w\w)", "--", line[len("#SBATCH") :])))
        if any(match[2] for match in found):
            yield LeftOut(number, line, "a quote is never closed")
            continue
        rest = [Word.of(_QUOTING.sub(_unquoted, match[0])) for match in found if not match[1]]
        if rest and str(rest[0]) in ("hetjob", "packjob"):
            ignored = "only the first part of a heterogeneous job is read"
            yield LeftOut(number, line, ignored)
            continue
        while rest:
            options, rest = read_options(rest, number)
            yield from options
            if rest:
                yield LeftOut(number, str(rest.pop(0)), "not an option")


def _unquoted(match: re.Match[str]) -> str:
    return match[3] or re.sub(r"\\(.)", r"\1", match[1] or match[2] or "")
