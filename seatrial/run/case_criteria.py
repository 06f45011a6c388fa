"""Completing a case's criteria: those of its jobs and its test, and those that its speeds' baselines give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from seatrial.criteria import FINITE, Criterion, Evidence
from seatrial.history.regression import amount, standing
from seatrial.record import CaseRecord, MetricRecord


def with_evidence(case: CaseRecord, parts: Sequence[Evidence]) -> CaseRecord:
    """The case with these criteria and warnings, each once."""
    criteria = dict.fromkeys([*case.criteria, *(each for part in parts for each in part.criteria)])
    warnings = dict.fromkeys([*case.warnings, *(each for part in parts for each in part.warnings)])
    return case.model_copy(update={"criteria": tuple(criteria), "warnings": tuple(warnings)})


def with_speed_criteria(case: CaseRecord) -> CaseRecord:
    """Add each speed's baseline as a criterion. A speed with neither a bound nor a baseline was not judged."""
    speeds = {metric.name: metric for metric in case.metrics if metric.better}
    bounded = {each.subject for each in case.criteria if each.state != "not judged" and each.demanded != FINITE}
    kept = [each for each in case.criteria if each.subject not in speeds or each.state != "not judged"]
    added = [each for speed in speeds.values() for each in _of_speed(speed, speed.name in bounded)]
    return case.model_copy(update={"criteria": (*kept, *added)})


def _of_speed(speed: MetricRecord, bounded: bool) -> Iterator[Criterion]:
    baseline, found = speed.baseline, amount(speed.value, speed.unit)
    if baseline is not None and baseline.limit is not None:
        side = "at least" if speed.better == "higher" else "at most"
        demanded = (
            f"{side} {amount(baseline.limit, speed.unit)}, by its baseline of {amount(baseline.level, speed.unit)}"
        )
        yield Criterion(speed.name, demanded, found, "failed" if speed.regressed else "met")
    elif not bounded:
        yield Criterion(
            speed.name, f"no bound is set, and {standing(speed) or 'there is no baseline'}", found, "not judged"
        )
