"""Splitting a bash script into statements, without running any of it.

shlex knows no here-documents, blocks or `$( )`, and tree-sitter's grammar takes `X=$A/$B/c` for a command.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_GAP = re.compile(r"(?:[ \t]|\\\n)+|#.*")
_REDIRECT = re.compile(r"(?:\d*(?:<<<|<<-?|>>|[<>]&|>\||<>|[<>])|&>>?)(?!\()")
_OPERATOR = re.compile(r"&&|\|\||\|&|;;&?|;&|[;&|()\n]")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>\\'"`$]+""")
_ARRAY = re.compile(r"\w+\+?=")
_PATTERNS = re.compile(r"(?:\|\s*[^\s|()]+\s*)+\)")
_CLOSER = {"'": "'", '"': '"', "`": "`", "(": ")", "{": "}"}
_BLOCKS = {"if": "fi", "case": "esac", "{": "}", **dict.fromkeys(("for", "select", "while", "until"), "done")}
_FILLERS = ("then", "else", "elif", "do", "!")
_CONTINUING = ("&&", "||", "|", "|&")


class ShellError(ValueError):
    def __init__(self, text: str, position: int, what: str) -> None:
        super().__init__(f"{what} is never closed")
        self.line = text.count("\n", 0, position) + 1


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


def statements(text: str) -> list[Statement]:
    """Split a script into statements. Raises ShellError."""
    found: list[Statement] = []
    current: Statement | None = None
    closers: list[str] = []
    words: list[str] = []
    began, counted, line, previous = 0, 0, 1, ""
    for kind, token, start in _tokens(text + "\n"):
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
                current.commands.append(words)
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


def _tokens(text: str) -> Iterator[tuple[str, str, int]]:
    """Yield each token's kind, text and position. A redirection includes its target; here-documents are skipped."""
    position = 0
    documents: list[str] = []
    while position < len(text):
        start = position
        if gap := _GAP.match(text, start):
            position = gap.end()
        elif redirect := _REDIRECT.match(text, start):
            target = gap.end() if (gap := _GAP.match(text, redirect.end())) else redirect.end()
            position = _word_end(text, target)
            if redirect[0].lstrip("0123456789") in ("<<", "<<-"):
                documents.append(re.sub(r"""['"\\]""", "", text[target:position]))
            yield "redirection", text[start:position], start
        elif operator := _OPERATOR.match(text, start):
            position = operator.end()
            if text.startswith("((", start):
                position = closing(text, start)
                yield "word", text[start:position], start
                continue
            while operator[0] == "\n" and documents:
                last = re.compile(rf"^\t*{re.escape(documents.pop(0))}$", re.M).search(text, position)
                position = min(last.end() + 1, len(text)) if last else len(text)
            yield "operator", operator[0], position - len(operator[0])
        else:
            position = _word_end(text, start)
            yield "word", text[start:position], start


def _word_end(text: str, start: int) -> int:
    position = start
    while position < len(text):
        letter = text[position]
        if plain := _PLAIN.match(text, position):
            position = plain.end()
        elif letter == "\\":
            position += 2
        elif letter in "'\"`" or (letter == "(" and _ARRAY.fullmatch(text, start, position)):
            position = closing(text, position)
        elif text.startswith(("$(", "${", "<(", ">("), position):
            position = closing(text, position + 1)
        elif letter == "$":
            position += 1
        else:
            break
    return position


def closing(text: str, start: int) -> int:
    """Find the position after whatever closes the quote or bracket at `start`."""
    awaited = [_CLOSER[text[start]]]
    position = start + 1
    while awaited:
        if position >= len(text):
            raise ShellError(text, start, f"the {text[start]}")
        letter, inside = text[position], awaited[-1]
        position += 1
        if letter == inside:
            awaited.pop()
        elif inside == "'":
            continue
        elif letter == "\\":
            position += 1
        elif letter == "$" and text.startswith(("(", "{"), position):
            awaited.append(_CLOSER[text[position]])
            position += 1
        elif letter == "`" or (inside in ")}" and letter in "'\"") or (inside == ")" and letter == "("):
            awaited.append(_CLOSER[letter])
    return position
