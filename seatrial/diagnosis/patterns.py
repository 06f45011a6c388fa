"""A signature's pattern, and the plain words without which it cannot match."""

from __future__ import annotations

import re
import string
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from seatrial.site_patterns import SitePattern

SHORTEST_WORD = 3
WORD_CHARACTERS = frozenset(string.ascii_letters + ":_")
"""A colon and an underscore count as letters, because `error:` is far rarer in a log than `error`."""

_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])+\]|\{[\d,]+\}|.")
_EXACT_CASE = re.compile(r"\(\?=\(\?-i:(\w+)\)\)")
_BOUNDED = {"*": "{0,300}", "+": "{1,300}"}
# What srun --label, mpirun --tag-output, horovodrun and torchrun put before each line of a rank.
_LABEL = r"(?:\x20{0,4}\d{1,6}:\x20|\[[\w,]{1,20}\](?:<std\w{3}>)?:\x20?)"
_SPACE = rf"(?:\s{{1,80}}|\x20?\n{_LABEL}\s{{0,80}})"


@dataclass(frozen=True)
class Pattern:
    text: str
    verbatim: bool = False
    """A site's own: a Python regular expression, taken as it is and tried on every line."""
    not_in: tuple[Pattern, ...] = field(default=(), hash=False)
    """It does not count in a line that one of these matches."""
    not_in_warnings: bool = False

    @cached_property
    def as_written(self) -> SitePattern:
        return SitePattern(self.text)

    @cached_property
    def regex(self) -> re.Pattern[str]:
        # Messages get wrapped at any space. Bounded gaps and repeats keep the cost of one attempt small.
        text = self.text.replace(" ", _SPACE).replace(".*", ".{0,240}?").replace("...", r"[\s\S]{0,600}?")
        if text.startswith("^"):
            text = f"^{_LABEL}?{text[1:]}"
        text = re.sub(r"(?<!\?P)<([a-z]+)>", r"(?P<\1>[\\w.+/@-]{1,200})", text)
        text = "".join(_BOUNDED.get(token, token) for token in _TOKEN.findall(text))
        return re.compile(text, re.IGNORECASE | re.MULTILINE | re.ASCII)

    @cached_property
    def words(self) -> tuple[bytes, ...]:
        """The runs of letters that every match holds, in lower case, longest first."""
        return () if self.verbatim else _words(self._tokens)

    @cached_property
    def choices(self) -> tuple[tuple[bytes, ...], ...]:
        """The words of each `(this|that)` in the pattern. Every match holds one word of each."""
        groups = [] if self.verbatim else _required_groups(self._tokens)
        return tuple(tuple(words[0] for words in group) for group in groups if all(group))

    @cached_property
    def exact_words(self) -> tuple[bytes, ...]:
        """The words that every match holds in just this case. A pattern writes them as `(?=(?-i:Error))`."""
        if not self.words:
            return ()
        found = ((_TOKEN.findall(self.text[: m.start()]), m[1]) for m in _EXACT_CASE.finditer(self.text))
        return tuple(word.encode() for before, word in found if before.count("(") == before.count(")"))

    @property
    def anchors(self) -> tuple[bytes, ...]:
        """The words that a log is searched for first: every match holds one of them."""
        return self.words[:1] or next(iter(self.choices), ())

    @property
    def _tokens(self) -> list[str]:
        return _TOKEN.findall(re.sub(r"\?P<\w+>", "", re.sub(r"(?<!\?P)<[a-z]+>", "()", self.text)))


def _words(tokens: list[str]) -> tuple[bytes, ...]:
    plain: list[str] = []
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if depth == 0 and token == "|":
            return ()
        if plain and _may_skip(token):
            plain[-1] = " "
        plain.append(token if depth == 0 and token in WORD_CHARACTERS else " ")
    runs = {run for run in "".join(plain).lower().split() if len(run) >= SHORTEST_WORD}
    return tuple(run.encode() for run in sorted(runs, key=lambda run: (-len(run), run)))


def _required_groups(tokens: list[str]) -> list[list[tuple[bytes, ...]]]:
    """List the words of each branch, for every outermost group that is neither optional nor a look-around."""
    depth = 0
    groups = []
    branches: list[list[str]] = []
    for token, following in pairwise([*tokens, " "]):
        depth += (token == "(") - (token == ")")
        if depth == 1 and token == "(":
            branches = [[]]
        elif depth == 1 and token == "|":
            branches.append([])
        elif depth:
            branches[-1].append(token)
        elif token == "|":
            return []
        elif token == ")" and branches[0][:1] != ["?"] and not _may_skip(following):
            groups.append([_words(branch) for branch in branches])
    return groups


def _may_skip(token: str) -> bool:
    return token in ("?", "*") or token.startswith("{")
