"""Splitting a bash script into statements, without running any of it.

shlex knows no here-documents, blocks or `$( )`, and tree-sitter's grammar takes `X=$A/$B/c` for a command.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from seatrial.jobs.shell_tokens import ShellError, tokens

_PATTERNS = re.compile(r"(?:\|\s*[^\s|()]+\s*)+\)")
_BLOCKS = {"if": "fi", "case": "esac", "{": "}", **dict.fromkeys(("for", "select", "while", "until"), "done")}
_FILLERS = ("then", "else", "elif", "do", "!")
_GUARDS = ("exit", "true", ":", "echo")
_CONTINUING = ("&&", "||", "|", "|&")


@dataclass
class Statement:
    """What bash reads before it runs anything: a command, a chain of them, or a whole block."""

    line: int
    text: str = ""
    commands: list[list[str]] = field(default_factory=list)
    """The words of each, as typed and without redirections."""
    joins: list[str] = field(default_factory=list)
    """The `&&`, `||` and `|` between them."""
    block: bool = False
    """An `if`, a loop, a subshell or a function: which of its commands run cannot be told."""
    function: bool = False
    partial: bool = False
    """It is cut short, so its text is no code that bash could run."""

    def unguarded(self) -> Statement:
        """Drop an ending such as `|| exit 1` or `|| { echo failed; exit 1; }`."""
        last = len(self.joins)
        guard = self.joins[-1:] == ["||"] and all(words[0] in _GUARDS for words in self.commands[last:])
        if not guard or self.function or self.text.startswith("(") or self.text.split()[0] in _BLOCKS:
            return self
        block = self.block and not re.fullmatch(r"[^{(]*\|\|\s*[{(].*", re.sub(r"\$[{(]", "", self.text), re.S)
        return replace(self, commands=self.commands[:last], joins=self.joins[:-1], block=block)

    def before(self, place: int) -> list[Statement]:
        """Give the commands before one of its own, as a statement, if there are any."""
        text = "; ".join(map(" ".join, self.commands[:place]))
        first = replace(self, text=text, commands=self.commands[:place], joins=self.joins[: place - 1], partial=True)
        return [first] if place else []


def statements(text: str) -> list[Statement]:
    """Split a script into statements. Raises ShellError."""
    found: list[Statement] = []
    current: Statement | None = None
    closers: list[str] = []
    words: list[str] = []
    began, counted, line, previous = 0, 0, 1, ""
    for kind, token, start in tokens(text + "\n"):
        if current is None:
            if kind == "operator" and token != "(":
                continue
            line, counted = line + text.count("\n", counted, start), start
            current, began = Statement(line), start
        if kind == "word" or (words[:1] == ["[["] and words[-1] != "]]"):
            if words[:1] == ["function"] and token == "{":
                words, current.function = [], True
            if words or token not in (*_BLOCKS, *_FILLERS, *closers[-1:]):
                words.append(token)
            elif token in _BLOCKS:
                closers.append(_BLOCKS[token])
                current.block = True
                words = [token] if token in ("for", "select", "case") else []
            elif token not in _FILLERS:
                closers.pop()
        elif kind == "operator":
            if closers[-1:] == ["esac"] and (token == ")" or (token == "|" and _PATTERNS.match(text, start))):
                words = []
            if words:
                # `command NAME` runs NAME, and `command -v NAME` does not.
                is_prefixed = words[0] in ("command", "builtin") and words[1:] and not words[1].startswith("-")
                current.commands.append(words[1:] if is_prefixed else words)
                words = []
            if token == "(":
                closers.append(")")
                current.block = True
            elif token == ")" and closers[-1:] == [")"]:
                closers.pop()
                if previous == "(":
                    current.function, token = True, "()"
            elif token in _CONTINUING:
                current.joins.append(token)
            elif token == "\n" and previous in (*_CONTINUING, "()"):
                continue
            elif not closers:
                current.text = text[began:start].rstrip()
                found.append(current)
                current = None
        previous = token
    if current is not None:
        raise ShellError(text, began, "this block")
    return found
