"""Reading numbers from a script's output by the site's patterns. A number is read whole, or refused."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from seatrial.logs import file_blocks, printable
from seatrial.site_patterns import PIECE, Match, SitePattern, seconds_for

_OVERLAP = 8192
"""Characters: the longest match that is sure to be found."""
_AROUND = 80
"""Characters on either side of a group in which the rest of its number is looked for."""

_RECORD = re.compile(r"\n?^@seatrial(?:-job)? .*\n?", re.M)
_NAN = r"[-+]?(?<![A-Za-z])(?i:nan|inf(?:inity)?)(?![A-Za-z])"
_IS_NAN = re.compile(rf" *{_NAN}")
_DECIMAL = re.compile(
    r"(\\d|\[0-9\])[+*]\\\.\??(\\d|\[0-9\])([+*]|\{[\d,]+\})(?![?+])|\[(?=[^]^]*\.)[^]^]*(\\d|0-9)[^]]*\]\+(?![?+])"
)
_RANK_LABEL = re.compile(r" *\d+: |\[[\w,]+\](?:<std\w+>)?:|.{0,40}?\b(?i:rank)[ =:]?\d+")
_GROUPED = re.compile(r"[-+]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})")
_MINUS = "\N{MINUS SIGN}"
_JOINERS = ".,:'_\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"


@dataclass
class Reading:
    """What one pattern found in one log."""

    last: str = ""
    """The whole number of the last match, as it was printed."""
    count: int = 0
    ambiguous: bool = False
    """Several groups held a number, and none has the metric's name."""
    timed_out: bool = False
    label: str = ""
    """What stood before the number in the last match."""
    not_finite: dict[str, str] = field(default_factory=dict)
    """For a log that several ranks share, the labels of those whose last value is not finite, with that value."""

    @property
    def text(self) -> str:
        return "" if self.timed_out else next(iter(self.not_finite.values()), self.last)


def read_numbers(log: Path, patterns: Mapping[str, str]) -> dict[str, Reading]:
    """Read the log by each metric's pattern. A pattern that matches nothing is left out."""
    readers = {name: _NumberReader(name, pattern) for name, pattern in patterns.items()}
    for text, seen in _windows(log) if readers else ():
        for reader in readers.values():
            reader.read(text, seen)
    return {name: each.reading for name, each in readers.items() if each.reading.count or each.reading.timed_out}


def number(text: str) -> float | None:
    """None unless it is plainly one number: 1,234 may be a thousand times what it seems."""
    text = re.sub(r"(?<=[\d.])[dD](?=[-+]?\d)", "e", text.strip().rstrip(".,").replace(_MINUS, "-"))
    try:
        return float(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except ValueError:
        return None


class _NumberReader:
    def __init__(self, name: str, pattern: str) -> None:
        self._source = pattern
        names = re.compile(pattern).groupindex
        self._group = next((index for group, index in names.items() if _plain(group) == _plain(name)), None)
        self._pattern = SitePattern(_accepting_nan(pattern), re.M)
        self.reading = Reading()

    def read(self, text: str, seen: int) -> None:
        reading, last = self.reading, None
        try:
            for last in self._pattern.matches(text, seconds_for(text.count("\n"))):
                if last.end() > seen:
                    reading.count += 1
                    self._note_rank(last)
        except TimeoutError:
            reading.timed_out = True
            return
        if last and last.end() > seen:
            self._take(last)
        # A line with a NaN may lack the unit, or whatever else the pattern wants after the number.
        nan = re.compile(rf"{re.escape(reading.label)} *({_NAN})")
        if reading.label.strip() and (later := nan.search(text, last.end() if last else 0)):
            reading.last = later[1]

    def _group_of(self, match: Match) -> int | None:
        if self._group:
            return self._group if match[self._group] is not None else None
        return next((index for index, text in enumerate(match.groups(), 1) if text is not None), None)

    def _note_rank(self, match: Match) -> None:
        group, ranks = self._group_of(match), self.reading.not_finite
        is_nan = group is not None and _IS_NAN.fullmatch(match[group])
        if group and (is_nan or ranks):
            start = match.start(group)
            line = match.string[max(0, start - 1000) : start].rpartition("\n")[2]
            if label := _RANK_LABEL.match(line):
                rank = re.findall(r"\d+|$", label[0])[-2:][0]
                ranks.pop(rank, None)
                if is_nan:
                    ranks[rank] = match[group].strip()

    def _take(self, match: Match) -> None:
        reading, group = self.reading, self._group_of(match)
        if group is None:
            reading.last = reading.label = ""
            return
        reading.last = self._whole(match, *match.span(group))
        reading.label = match.string[match.start() : match.start(group)].rstrip(" ")
        others = (text for index, text in enumerate(match.groups(), 1) if match.start(index) >= match.end(group))
        reading.ambiguous = not self._group and any(number(text or "") is not None for text in others)

    def _whole(self, match: Match, start: int, end: int) -> str:
        """Widen a group to the number that it is a part of. A sign that the pattern spells out ends the number."""
        text = match.string
        beside = text[max(match.start(), start - 1) : start] + text[end : min(match.end(), end + 1)]
        spelt = re.sub(r"\{[\d,]+\}|\(\?:|\[[^]]*(\\d|0-9)[^]]*\]|(?<!\\)\.", "", self._source)
        joiners = "".join(sign for sign in _JOINERS if sign not in beside or sign not in spelt)
        minus = "(?!)" if "-(" in spelt else rf"(?<![\w.-])[-{_MINUS}]"
        for signs in (joiners, joiners.replace(",", "")):
            exponent = r"(?:\.?[eEdD][-+]?\d+)?"
            point = r"(?:\.\d+)*" if "." in signs else ""
            token = re.compile(
                rf"\b0x[\da-fA-F]+|(?:{minus}|(?<!\w))(?:(?<![\w.])\.)?\d+(?:[{signs}]\d+)*{exponent}|\d+{point}{exponent}"
            )
            near = token.finditer(text, max(0, start - _AROUND), end + _AROUND)
            spans = [(start, end), *(each.span() for each in near if each.start() < end and each.end() > start)]
            whole = text[min(span[0] for span in spans) : max(span[1] for span in spans)].strip()
            # 1.5,2.5 is a list.
            if sum("." in part for part in whole.split(",")) < 2:
                break
        return whole


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _accepting_nan(pattern: str) -> str:
    """Let the pattern match a NaN or an infinity in each group, and wherever else it asks for a decimal number."""
    pieces: list[str] = []
    capturing: list[bool] = []
    position = 0
    while piece := PIECE.match(pattern, position):
        if not capturing and (decimal := _DECIMAL.match(pattern, position)):
            piece = decimal
            pieces.append(f"(?:{_NAN}|{decimal[0]})")
        elif piece["open"] or piece["atom"] == "(":
            captures = piece["open"] not in (None, "(?:")
            is_value = captures and (not any(capturing) or piece[0] != "(")
            pieces.append(piece[0] + (rf"\x20{{0,20}}{_NAN}|" if is_value else ""))
            capturing.append(captures)
        else:
            pieces.append(piece[0])
            if piece["atom"] == ")":
                del capturing[-1:]
        position = piece.end()
    return "".join(pieces)


def _windows(log: Path) -> Iterator[tuple[str, int]]:
    """The script's own output in pieces, each with the length of its overlap with the last."""
    carried = ""
    for block in file_blocks(log):
        text = carried + _RECORD.sub("\n", printable(block.decode("utf-8", "replace")))
        yield text, len(carried)
        carried = text[-_OVERLAP:]
