"""Judging a check's speeds against their baselines, measuring again where one looks slow."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from seatrial.causes import Cause, Finding
from seatrial.history.baseline import LEARNING_RUNS, REMEASUREMENTS
from seatrial.history.recent_runs import RecentRuns
from seatrial.record import CaseRecord, MetricRecord


def with_baselines(case: CaseRecord, past: RecentRuns) -> tuple[MetricRecord, ...]:
    return tuple(
        metric.model_copy(update={"baseline": past.baseline(case, metric)}) if metric.better else metric
        for metric in case.metrics
    )


def confirm(
    metrics: Sequence[MetricRecord], measure_again: Callable[[], Sequence[MetricRecord]]
) -> tuple[MetricRecord, ...]:
    """A suspect speed takes each new measurement until one passes. The others keep their first."""
    judged = tuple(metrics)
    for _ in range(REMEASUREMENTS):
        if not any(metric.regressed for metric in judged):
            break
        again = {metric.name: metric.value for metric in measure_again()}
        judged = tuple(
            metric.model_copy(update={"value": again[metric.name], "earlier": (*metric.earlier, metric.value)})
            if metric.regressed and again.get(metric.name) is not None
            else metric
            for metric in judged
        )
    return judged


def regression(metrics: Sequence[MetricRecord], accept_command: str) -> Finding | None:
    slow = [metric for metric in metrics if metric.regressed]
    if not slow:
        return None
    evidence = [
        f"{metric.name}: measured {', '.join(amount(value) for value in (*metric.earlier, metric.value))};"
        f" {standing(metric)}"
        for metric in slow
    ]
    first = slow[0]
    assert first.baseline is not None
    others = f" ({len(slow) - 1} more {'is' if len(slow) == 2 else 'are'} slow too)" if len(slow) > 1 else ""
    change = relative_change(first.baseline.level, first.value)
    extent = "" if change is None else f"{abs(change):.0%} "
    return Finding(
        Cause.REGRESSION,
        f"{first.name} is {amount(first.value, first.unit)}, {extent}{'below' if first.better == 'higher' else 'above'}"
        f" its baseline of {amount(first.baseline.level, first.unit)}{others}",
        tuple(evidence),
        "Look at what changed, and at whether other checks slowed down with it (a busy network or file system)."
        f" If the new level is expected, adopt it: {accept_command}",
    )


def remarks(metrics: Sequence[MetricRecord]) -> tuple[str, ...]:
    """What a check's report should say about speeds that did not fail."""
    return tuple(
        f"{metric.name}: {standing(metric)}"
        if metric.baseline.level is None
        else f"{metric.name} was slow at first ({', '.join(map(amount, metric.earlier))}), but not when measured again"
        for metric in metrics
        if metric.baseline and (metric.baseline.level is None or (metric.earlier and not metric.regressed))
    )


def standing(metric: MetricRecord) -> str:
    """A speed's baseline in words."""
    baseline = metric.baseline
    if baseline is None:
        return ""
    if baseline.level is None:
        return f"the baseline is still learning ({baseline.runs} of {LEARNING_RUNS} runs)"
    source = f" of {baseline.borrowed_from}" if baseline.borrowed_from else ""
    return (
        f"baseline {amount(baseline.level, metric.unit)} from {baseline.runs} runs{source},"
        f" noise {baseline.noise or 0:.1%}, limit {amount(baseline.limit)}"
    )


def relative_change(before: float | None, after: float | None) -> float | None:
    return None if not before or after is None else (after - before) / abs(before)


def amount(value: float | None, unit: str = "") -> str:
    if value is None:
        return "not a number"
    return f"{f'{value:,.0f}' if 999.95 <= abs(value) < 1e12 else f'{value:.4g}'} {unit}".rstrip()
