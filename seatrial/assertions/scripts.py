"""The numbers that a site's own script prints, against their bounds."""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from seatrial.causes import Cause, Finding, NotReported, fail
from seatrial.jobs.rank_output import TAG, Metric
from seatrial.jobs.result import JobResult
from seatrial.logs import file_blocks, printable, tail
from seatrial.site.model import ScriptMetric

_OVERLAP = 8192
"""Characters: the longest match that is sure to be found."""

_RECORD = re.compile(rf"\n?^{TAG}.*\n?", re.M)
_EXPONENT = re.compile(r"[eE][-+]?\d+")
_GROUPED = re.compile(r"[-+]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})")


def assert_script_metrics(result: JobResult, rules: Mapping[str, ScriptMetric]) -> None:
    """Every number is printed, and within its bounds. Each rank's last match is judged, and the first is recorded."""
    __tracebackhide__ = True
    if result.retry is not None:
        _assert_cut_short(result, result.retry, rules)
        return
    texts = _last_texts(result, rules)
    for metric in _metrics(texts, rules).values():
        result.record(metric)
    for name, rule in rules.items():
        if not texts[name]:
            lines = [line for rank in result.ranks[:1] for line in tail(rank.log) if not line.startswith(TAG)]
            summary = f"nothing in the output matches the pattern of {name}: {rule.pattern}"
            advice = "Compare the pattern with the script's output, of which the last lines are shown."
            raise NotReported(Finding(Cause.WRONG_RESULT, summary, tuple(line[:300] for line in lines[-5:]), advice))
        for text in texts[name]:
            _assert_within(name, text, rule, result.standing)


def printed_metrics(result: JobResult, rules: Mapping[str, ScriptMetric]) -> dict[str, Metric]:
    """The metrics that `assert_script_metrics` would record."""
    return _metrics(_last_texts(result, rules), rules)


def _last_texts(result: JobResult, rules: Mapping[str, ScriptMetric]) -> dict[str, list[str]]:
    """For each metric, the last match of every rank that has one."""
    outputs = [last_matches(rank.log, _patterns(rules)) for rank in result.ranks] if rules else []
    return {name: [output[name] for output in outputs if name in output] for name in rules}


def _metrics(texts: Mapping[str, list[str]], rules: Mapping[str, ScriptMetric]) -> dict[str, Metric]:
    return {
        name: Metric(name, value, rule.unit, direction_of(rule))
        for name, rule in rules.items()
        if texts[name] and (value := number(texts[name][0])) is not None
    }


def _patterns(rules: Mapping[str, ScriptMetric]) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(rule.pattern, re.M) for name, rule in rules.items()}


def _assert_cut_short(cut: JobResult, retry: JobResult, rules: Mapping[str, ScriptMetric]) -> None:
    """Judge a preempted attempt's last figures. One may be a warm-up's: it counts if a whole run prints no more."""
    __tracebackhide__ = True
    patterns = _patterns(rules)
    whole = {rank.number: rank.log for rank in retry.ranks if rank.status == 0}
    for rank in cut.ranks:
        for name, text in last_matches(rank.log, patterns).items():
            value, pattern = number(text), patterns[name]
            if (
                rank.status == 0
                or (value is not None and not math.isfinite(value))
                or (rank.number in whole and _count(rank.log, pattern) >= _count(whole[rank.number], pattern))
            ):
                _assert_within(name, text, rules[name], {})


def _count(log: Path, pattern: re.Pattern[str]) -> int:
    return sum(match.end() > seen for text, seen in _windows(log) for match in pattern.finditer(text))


def _windows(log: Path) -> Iterator[tuple[str, int]]:
    """The script's own output in pieces, each with the length of its overlap with the last."""
    carried = ""
    for block in file_blocks(log):
        text = carried + _RECORD.sub("\n", printable(block.decode("utf-8", "replace")))
        yield text, len(carried)
        carried = text[-_OVERLAP:]


def last_matches(log: Path, patterns: Mapping[str, re.Pattern[str]]) -> dict[str, str]:
    """The first group of each pattern's last match.

    A pattern such as `rate: ([\\d.]+)` would read 9.5e-03 as 9.5, and not see that a later line has `rate: nan`.
    """
    found: dict[str, str] = {}
    labels: dict[str, str] = {}
    for text, seen in _windows(log):
        for name, pattern in patterns.items():
            last = deque(pattern.finditer(text), maxlen=1)
            if last and last[0].end() > seen:
                found[name], labels[name] = _value_and_label(last[0])
            if labels.get(name, "").strip():
                not_finite = re.compile(rf"{re.escape(labels[name])} *([-+]?(?i:nan|inf|infinity))\b")
                if later := not_finite.search(text, last[0].end() if last else 0):
                    found[name] = later[1]
    return found


def _value_and_label(match: re.Match[str]) -> tuple[str, str]:
    group = next((index for index, text in enumerate(match.groups(), 1) if text is not None), None)
    if group is None:
        return "", ""
    exponent = _EXPONENT.match(match.string, match.end(group))
    label = match.string[match.start() : match.start(group)].rstrip(" ")
    return match[group] + (exponent[0] if exponent else ""), label


def number(text: str) -> float | None:
    """None unless it is plainly one number: 1,234 may be a thousand times what it seems."""
    text = text.strip().rstrip(".,")
    try:
        return float(text.replace(",", "") if _GROUPED.fullmatch(text) else text)
    except ValueError:
        return None


def _assert_within(name: str, text: str, rule: ScriptMetric, standing: Mapping[str, float]) -> None:
    __tracebackhide__ = True
    value = number(text)
    if value is None or not math.isfinite(value):
        fail(Cause.WRONG_RESULT, f"{name} is {text[:60]!r}, which is not a plain, finite number")
    metric = Metric(name, value, rule.unit).standing(standing)
    metric.assert_at_least(rule.min, Cause.TOO_SLOW if rule.better == "higher" else Cause.OUT_OF_RANGE)
    metric.assert_at_most(rule.max, Cause.TOO_SLOW if rule.better == "lower" else Cause.OUT_OF_RANGE)


def direction_of(rule: ScriptMetric) -> Literal["higher", "lower"] | None:
    """Which way is better: as the site says, or away from the metric's only bound."""
    if rule.better or (rule.min is None) == (rule.max is None):
        return rule.better
    return "higher" if rule.max is None else "lower"
