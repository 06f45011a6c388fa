"""Preparing a site's shell text for slurm/watch.sh, which notes the commands that fail in it.

Bash's ERR trap misses `a` in `a && b`, and commands in the background. So the first becomes
`if a; then b; else ...; fi`, and each `&` is followed by a note of what it started. Every line keeps its number.
"""

from __future__ import annotations

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass

from seatrial.jobs.shell_tokens import ShellError, tokens

QUESTION = re.compile(
    r"\[|\(\(|(!|test|type|which|hash|[ezf]?grep|pgrep|cmp|diff|let|expr|read|kill|pkill|killall|true|false|mountpoint"
    r"|command -[vV]|module (is-\w+|avail)|shopt -q|declare -[fFp]|tty)(\s|$)"
)
"""The start of a command whose status 1 is an answer, and no failure."""

_SILENCED = re.compile(r"(?!(source|\.|eval|module|ml|conda|mamba|micromamba|spack|cd)\s).*>&? ?/dev/null", re.S)
_OPENERS = {"if": "fi", "{": "}", "(": ")", **dict.fromkeys(("for", "select", "while", "until"), "done")}
_BETWEEN = ("\n", ";", "then", "elif", "else", "do")
_CASE_ENDS = (";;", ";&", ";;&", "esac")


@dataclass(frozen=True)
class WatchedShell:
    text: str
    functions: tuple[str, ...] = ()
    """Those that the text defines."""
    is_one_command: bool = False
    """Its exit status says it all."""


def watched(text: str, *, to_the_end: bool = False) -> WatchedShell:
    """Rewrite the text, or leave it as it is if it cannot be parsed. `to_the_end` waits for a last command with `&`."""
    with suppress(ShellError, IndexError, RecursionError):
        return _Rewriter(text).rewrite(to_the_end)
    return WatchedShell(text, tuple(re.findall(r"(?m)^ *(?:function +)?([\w-]+) *\(\)", text)))


@dataclass(frozen=True)
class _Pipeline:
    start: int
    end: int
    last_command: int
    """Where its last command starts."""


class _Rewriter:
    """Reads the text by recursive descent, and collects edits: a start, an end, and what stands between them."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [*tokens(f"{text}\n"), ("operator", "", len(text))]
        self._at = 0
        self._edits: list[tuple[int, int, str]] = []
        self._functions: list[str] = []

    def rewrite(self, to_the_end: bool) -> WatchedShell:
        self._lists("")
        words = [(token, start) for _, token, start in self._tokens if token not in ("", "\n", ";")]
        if to_the_end and words and words[-1][0] == "&":
            self._edits.append((words[-1][1] + 1, words[-1][1] + 1, " seatrial_last=fatal wait"))
        elif (
            to_the_end and words and words[-1][0] == "wait" and re.search(r"(^|[\n;&]) *$", self._text[: words[-1][1]])
        ):
            self._edits.append((words[-1][1], words[-1][1], "seatrial_last=fatal "))
        if to_the_end and any(word == "&" for word, _ in words):
            self._edits.append((len(self._text) + 1, len(self._text) + 1, "\n\nseatrial_finish $?"))
        pieces, position = [], 0
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            pieces += [self._text[position:start], new]
            position = end
        is_one = not re.search(r"[\n;&(`]", re.sub(r"[<>]&|&>", "", self._text.strip()))
        return WatchedShell("".join(pieces) + self._text[position:], tuple(self._functions), is_one)

    @property
    def _next(self) -> str:
        return self._tokens[self._at][1]

    @property
    def _start(self) -> int:
        return self._tokens[self._at][2]

    @property
    def _end(self) -> int:
        _, token, start = self._tokens[self._at - 1]
        return start + len(token)

    def _take(self, *wanted: str) -> bool:
        found = self._next in wanted
        self._at += found
        return found

    def _skip(self, *unwanted: str) -> None:
        while self._take(*unwanted):
            pass

    def _skip_past(self, token: str) -> None:
        while not self._take(token):
            self._at += 1

    def _lists(self, *closers: str) -> None:
        """Read commands up to one of these tokens, and leave that."""
        self._skip(*_BETWEEN)
        while self._next not in closers:
            self._list()
            self._skip(*_BETWEEN)

    def _list(self) -> None:
        start = self._start
        links: list[tuple[_Pipeline, int]] = []
        pipeline = self._pipeline()
        while self._next in ("&&", "||"):
            guarded, operator = self._next == "||", self._start
            links = [] if guarded else [*links, (pipeline, operator)]
            self._at += 1
            self._skip("\n")
            pipeline = self._pipeline()
            if guarded:
                pipeline = _Pipeline(start, pipeline.end, pipeline.last_command)
        endings = [self._watch_link(*link) for link in links]
        self._edits.append((pipeline.end, pipeline.end, "".join(reversed(endings))))
        if self._take("&"):
            self._edits.append((self._end, self._end, f" seatrial_started {self._quoted(start, pipeline.end)};"))

    def _watch_link(self, link: _Pipeline, operator: int) -> str:
        """Open an `if` for a pipeline that stands before `&&`, and return what closes it."""
        text = self._text[link.start : link.end]
        if QUESTION.match(text) or QUESTION.match(self._text, link.last_command):
            return ""
        may_ask = _SILENCED.match(text) or text.split()[0] in self._functions or text[0] in "{("
        self._edits += [(link.start, link.start, "if "), (operator, operator + 2, "; then ")]
        note = f"{'condition' if may_ask else 'command'} {self._quoted(link.start, link.end)}"
        return f"; else seatrial_missed {note}; seatrial_again && seatrial_again; fi "

    def _quoted(self, start: int, end: int) -> str:
        return shlex.quote(" ".join(self._text[start:end].split())[:200])

    def _pipeline(self) -> _Pipeline:
        start = self._start
        self._skip("!", "time")
        while True:
            last = self._start
            self._command()
            if not self._take("|", "|&"):
                return _Pipeline(start, self._end, last)
            self._skip("\n")

    def _command(self) -> None:
        kind, first, start = self._tokens[self._at]
        if kind == "operator" and first != "(":
            raise ShellError(self._text, start, "this command")
        self._at += 1
        if first == "function" or self._is_before_brackets():
            self._functions.append(self._next if first == "function" else first)
            self._at += first == "function"
            self._at += 2 * self._is_before_brackets()
            self._skip("\n")
            self._command()
            return
        if first == "[[":
            self._skip_past("]]")
        elif first == "case":
            self._case()
        elif first in _OPENERS:
            if first in ("for", "select"):
                self._skip_past("do")
            self._lists(_OPENERS[first])
            self._at += 1
        is_simple = first not in (*_OPENERS, "[[", "case") and not first.startswith("((")
        while self._tokens[self._at][0] in (("word", "redirection") if is_simple else ("redirection",)):
            self._at += 1
            if self._next == "(" and self._text[self._start - 1] in "?*+@!":
                self._skip_past(")")
        if self._next == "(":
            raise ShellError(self._text, start, "this command")

    def _is_before_brackets(self) -> bool:
        return self._next == "(" and self._tokens[self._at + 1][1] == ")"

    def _case(self) -> None:
        self._skip_past("in")
        self._skip("\n")
        while not self._take("esac"):
            self._skip_past(")")
            self._lists(*_CASE_ENDS)
            self._skip("\n", *_CASE_ENDS[:-1])
