"""The numbers that a site's own script prints, against their bounds."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from seatrial.assertions.printed_numbers import Reading, number, read_numbers
from seatrial.causes import Cause, Finding, NotReported, fail
from seatrial.criteria import criterion, not_judged, warn
from seatrial.jobs.rank_output import Metric
from seatrial.jobs.result import JobResult
from seatrial.logs import tail
from seatrial.site.model import ScriptMetric
from seatrial.site_patterns import TOO_SLOW


def assert_script_metrics(result: JobResult, rules: Mapping[str, ScriptMetric]) -> None:
    """Every number is printed, and within its bounds. Each rank's last match is judged, and the first is recorded."""
    __tracebackhide__ = True
    if result.retry is not None:
        _assert_cut_short(result, result.retry, rules)
        return
    readings = _readings(result, rules)
    for metric in _metrics(readings, rules).values():
        result.record(metric)
    for name, rule in rules.items():
        ranks = readings[name].values()
        if any(reading.timed_out for reading in ranks):
            advice = r"Simplify the pattern. A repeat inside a repeat, as in (\w+ ?)+, is the usual reason."
            summary = f"the pattern of {name} {TOO_SLOW}: {rule.pattern}"
            raise NotReported(Finding(Cause.WRONG_RESULT, summary, (), advice))
        if not ranks:
            lines = [line for rank in result.ranks[:1] for line in tail(rank.log) if not line.startswith("@seatrial")]
            summary = f"nothing in the output matches the pattern of {name}: {rule.pattern}"
            advice = "Compare the pattern with the script's output, of which the last lines are shown."
            raise NotReported(Finding(Cause.WRONG_RESULT, summary, tuple(line[:300] for line in lines[-5:]), advice))
        if any(reading.ambiguous for reading in ranks):
            warn(f"the pattern of {name} has several groups, and the first was read; name the right one (?P<{name}>…)")
        _assert_within(name, [reading.text for reading in ranks], rule, result.standing)


def printed_metrics(result: JobResult, rules: Mapping[str, ScriptMetric]) -> dict[str, Metric]:
    """The metrics that `assert_script_metrics` would record."""
    return _metrics(_readings(result, rules), rules)


def _readings(result: JobResult, rules: Mapping[str, ScriptMetric]) -> dict[str, dict[int, Reading]]:
    """For each metric, what was read from every rank that has a match."""
    patterns = {name: rule.pattern for name, rule in rules.items()}
    readings: dict[str, dict[int, Reading]] = {name: {} for name in rules}
    for rank in result.ranks:
        for name, reading in read_numbers(rank.log, patterns).items():
            readings[name][rank.number] = reading
            if reading.timed_out:
                del patterns[name]
    return readings


def _metrics(readings: Mapping[str, Mapping[int, Reading]], rules: Mapping[str, ScriptMetric]) -> dict[str, Metric]:
    return {
        name: Metric(name, value, rules[name].unit, direction_of(rules[name]))
        for name, ranks in readings.items()
        if ranks and (value := number(ranks[min(ranks)].text)) is not None
    }


def _assert_cut_short(cut: JobResult, retry: JobResult, rules: Mapping[str, ScriptMetric]) -> None:
    """Judge a preempted attempt's last figures. One may be a warm-up's: it counts if a whole run prints no more."""
    __tracebackhide__ = True
    ended = {rank.number for rank in cut.ranks if rank.status == 0}
    whole = {rank.number for rank in retry.ranks if rank.status == 0}
    again = _readings(retry, rules)
    for name, ranks in _readings(cut, rules).items():
        for rank, reading in ranks.items():
            value = number(reading.text)
            if (
                rank in ended
                or (value is not None and not math.isfinite(value))
                or (rank in whole and reading.count >= again[name].get(rank, Reading()).count)
            ):
                _assert_within(name, [reading.text], rules[name], {})


def _assert_within(name: str, texts: Sequence[str], rule: ScriptMetric, standing: Mapping[str, float]) -> None:
    """Hold the rank that is worst for each bound to that bound."""
    __tracebackhide__ = True
    values = []
    for text in texts:
        value = number(text)
        if value is None or not math.isfinite(value):
            criterion(name, "a plain, finite number", text[:60], met=False)
            fail(Cause.WRONG_RESULT, f"{name} is {text[:60]!r}, which is not a plain, finite number")
        values.append(value)
    lowest, highest = (Metric(name, value, rule.unit).standing(standing) for value in (min(values), max(values)))
    if rule.min is not None:
        lowest.assert_at_least(rule.min, Cause.TOO_SLOW if rule.better == "higher" else Cause.OUT_OF_RANGE)
    if rule.max is not None:
        highest.assert_at_most(rule.max, Cause.TOO_SLOW if rule.better == "lower" else Cause.OUT_OF_RANGE)
    if rule.min is None and rule.max is None:
        not_judged(name, "it has no bound", f"{values[0]:.6g} {rule.unit}")


def direction_of(rule: ScriptMetric) -> Literal["higher", "lower"] | None:
    """Which way is better: as the site says, or away from the metric's only bound."""
    if rule.better or (rule.min is None) == (rule.max is None):
        return rule.better
    return "higher" if rule.max is None else "lower"
