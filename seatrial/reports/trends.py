"""Placing the marks of a speed's trend line. The page has hundreds of these, too many for matplotlib."""

from __future__ import annotations

from dataclasses import dataclass

from seatrial.record import MetricRecord, TrendPoint

WIDTH, HEIGHT = 280, 56
_MARGIN = 6


@dataclass(frozen=True)
class TrendDot:
    x: float
    y: float
    point: TrendPoint


@dataclass(frozen=True)
class TrendLine:
    dots: list[TrendDot]
    level: float | None
    band: tuple[float, float] | None
    """Its top and its height."""
    scale: list[tuple[float, float]]
    """The place and the value of the highest and the lowest mark."""


def trend_line(metric: MetricRecord) -> TrendLine | None:
    """Place a dot for each run, the newest at the right. The band is as wide on the good side as on the bad."""
    if len(metric.trend) < 2:
        return None
    level, limit = (metric.baseline.level, metric.baseline.limit) if metric.baseline else (None, None)
    edges = [] if level is None or limit is None else sorted([limit, 2 * level - limit])
    values = [*(point.value for point in metric.trend), *edges]
    middle = min(values) / 2 + max(values) / 2
    # Stretched to the full height, a steady figure would look as if it jumped about.
    low, high = min(*values, middle - abs(middle) * 0.03), max(*values, middle + abs(middle) * 0.03)

    def y(value: float) -> float:
        share = (value - low) / (high - low) if high > low else 0.5
        return round(HEIGHT - _MARGIN - share * (HEIGHT - 2 * _MARGIN), 1)

    step = (WIDTH - 2 * _MARGIN) / (len(metric.trend) - 1)
    dots = [
        TrendDot(round(_MARGIN + index * step, 1), y(point.value), point) for index, point in enumerate(metric.trend)
    ]
    band = (y(edges[1]), round(y(edges[0]) - y(edges[1]), 1)) if edges else None
    return TrendLine(dots, None if level is None else y(level), band, [(y(end), end) for end in (high, low)])
