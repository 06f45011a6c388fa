"""Parsing YAML into a tree that keeps each scalar as it was typed, with its line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

import yaml

from seatrial.site.problems import Place, SiteError

MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_CHARACTERS = 16 * 2**20
"""This and MAX_VALUES count an alias as all that it stands for."""

_TOO_DEEP = f"is nested deeper than the limit of {MAX_DEPTH} levels"
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_UNREADABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_CURLY = re.compile("[\u201c\u201d\u201e]([^\u201c\u201d]*)[\u201c\u201d]|[\u2018\u2019]([^\u2018\u2019]*)\u2019")
_WIDE_SPACES = "\xa0\u2007\u202f\u3000"
_GAPS = re.compile(rf"""(?<=[\s\[{{,=])("[^"\n]{{0,4096}}"|'[^'\n]{{0,4096}}')|[{_WIDE_SPACES}]""")
_HARMLESS_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")}


class YamlScalar(NamedTuple):
    text: str
    line: int
    quoted: bool = False

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.text in ("null", "Null", "NULL", "~")

    @property
    def is_missing(self) -> bool:
        return not self.quoted and not self.text


class YamlList(NamedTuple):
    items: list[YamlNode]
    line: int


class YamlMapping(NamedTuple):
    pairs: list[tuple[YamlScalar, YamlNode]]
    line: int
    merged: tuple[YamlMapping, ...] = ()
    """What `<<` brought in. The first wins, and `pairs` win over all."""


YamlNode = YamlScalar | YamlList | YamlMapping


def parse(text: str, source: str) -> YamlNode | None:
    """Parse the one document of a text. None if it is empty."""
    if bad := _UNREADABLE.search(text):
        place = Place(source, text.count("\n", 0, bad.start()) + 1)
        raise SiteError(f"{place}: holds the control character U+{ord(bad[0]):04X}; a site file is plain text")
    if any(space in text for space in _WIDE_SPACES):
        # Text pasted from a web page has these where YAML and the shell need spaces. Only quotes keep them.
        text = _GAPS.sub(lambda found: found[0] if found[1] else " ", text)
    if "```" in text or "~~~" in text:
        text = _without_fence(text)
    try:
        return _Composer(text, source).document()
    except yaml.MarkedYAMLError as error:
        # How deep a tab is meant to be is only certain where no line is indented with spaces.
        if re.search(r"^\t", text, re.M) and not re.search(r"^ +[^ #\n]", text, re.M):
            return parse(re.sub(r"^\t+", lambda tabs: "    " * len(tabs[0]), text, flags=re.M), source)
        if re.search(r"\t$", text, re.M):
            return parse("\n".join(line.rstrip(" \t") for line in text.split("\n")), source)
        raise SiteError(_syntax_message(error, text, source)) from error


def _without_fence(text: str) -> str:
    """Blank out the code fence around a file that was pasted from Markdown. Line numbers stay as they are."""
    lines = text.split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    for number in (filled[0], filled[-1]):
        if re.fullmatch(r"(`{3,}|~{3,}) ?\w*", lines[number].rstrip()):
            lines[number] = ""
    return "\n".join(lines)


def _syntax_message(error: yaml.MarkedYAMLError, text: str, source: str) -> str:
    lines = text.split("\n")
    opened = error.context_mark and re.search("quoted|flow|simple key", error.context or "")
    mark = error.context_mark if opened else error.problem_mark
    number = min(mark.line if mark else 0, len(lines) - 1)
    line = lines[number]
    if "nesting depth" in (error.problem or ""):
        return f"{Place(source, number + 1)}: {_TOO_DEEP}"
    if re.match(r" *\t", line):
        hint = "indent with spaces, not tabs"
    elif "escape" in (error.problem or ""):
        hint = "put text with backslashes in single quotes"
    elif "${" in line and opened:
        hint = "inside [ ] or { }, put a value with ${...} in quotes"
    else:
        hint = "check the indentation, and put a value in quotes if it holds ': ' or starts with a symbol"
    key = re.match(r"\s*([\w.-]{1,80}):", line)
    place = Place(source, number + 1, key[1] if key else "")
    return f"{place}: not valid YAML: {' '.join(filter(None, [error.problem, error.context]))}; {hint}"


class _Composer:
    """Builds the tree from the parser's events, so that a limit stops the work as soon as it is passed."""

    def __init__(self, text: str, source: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, Loader=_LOADER)
        self._source = source
        self._anchors: dict[str, tuple[YamlNode, int, int, int]] = {}
        self._values = self._characters = self._deepest = 0

    def document(self) -> YamlNode | None:
        found = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if isinstance(node, YamlScalar) and node.is_missing:
                    continue
                if found is not None:
                    self._refuse(node.line, "a second document starts here; remove the `---` above it")
                found = node
        return found

    def _node(self, event: Any, depth: int) -> YamlNode:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(line, f"*{event.anchor} names no anchor that ends above it; if it is text, quote it")
            node, values, characters, height = self._anchors[event.anchor or ""]
            self._count(line, values, characters, depth + height)
            return node
        if event.tag is not None and event.tag not in _HARMLESS_TAGS:
            self._refuse(line, f"YAML reads {event.tag} as a tag; put a value that starts with ! in quotes")
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(line, 1, len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            node = _scalar(event.value, line, bool(event.style) or event.tag is not None)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = YamlList(self._children(depth), line)
        else:
            node = self._mapping(self._children(depth), line)
        if event.anchor:
            size = (self._values - values, self._characters - characters, self._deepest - depth)
            self._anchors[event.anchor] = (node, *size)
        self._deepest = max(deepest, self._deepest)
        return node

    def _children(self, depth: int) -> list[YamlNode]:
        children = []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(event, depth + 1))
        return children

    def _mapping(self, children: list[YamlNode], line: int) -> YamlMapping:
        pairs = []
        merged = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, YamlScalar):
                self._refuse(key.line, "a key must be text; put a value that starts with { or [ in quotes")
            if key.text != "<<" or key.quoted:
                pairs.append((key, value))
                continue
            for part in value.items if isinstance(value, YamlList) else [value]:
                if not isinstance(part, YamlMapping):
                    self._refuse(key.line, "<< takes a mapping, or a list of mappings")
                merged.append(part)
        return YamlMapping(pairs, line, tuple(merged))

    def _count(self, line: int, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            self._refuse(line, _TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} keys and values or {MAX_CHARACTERS // 2**20} MiB"
            self._refuse(line, f"passes the limit of {limit}, with aliases expanded")

    def _refuse(self, line: int, message: str) -> NoReturn:
        raise SiteError(f"{Place(self._source, line)}: {message}")


def _scalar(text: str, line: int, quoted: bool) -> YamlScalar:
    if quoted or text.isascii():
        return YamlScalar(text, line, quoted)
    text = text.strip(_WIDE_SPACES + " \u200b")
    if curly := _CURLY.fullmatch(text):
        return YamlScalar(curly[1] or curly[2] or "", line, True)
    return YamlScalar(text, line)
