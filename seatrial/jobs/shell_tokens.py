"""Splitting bash into words, operators and redirections, without running any of it."""

from __future__ import annotations

import re
from collections.abc import Iterator

_GAP = re.compile(r"(?:[ \t]|\\\n)+|#.*")
_REDIRECT = re.compile(r"(?:\d*(?:<<<|<<-?|>>|[<>]&|>\||<>|[<>])|&>>?)(?!\()")
_OPERATOR = re.compile(r"&&|\|\||\|&|;;&?|;&|[;&|()\n]")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>\\'"`$]+""")
_ARRAY = re.compile(r"\w+\+?=")
_ESCAPED = re.compile(r"\$'(?:\\.|[^\\'])*'", re.S)
_CLOSER = {"'": "'", '"': '"', "`": "`", "(": ")", "{": "}"}


class ShellError(ValueError):
    def __init__(self, text: str, position: int, what: str) -> None:
        super().__init__(f"{what} is never closed")
        self.line = text.count("\n", 0, position) + 1


def tokens(text: str) -> Iterator[tuple[str, str, int]]:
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
        elif escaped := _ESCAPED.match(text, position):
            position = escaped.end()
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
