"""The statistics: from a speed's earlier values to the worst value that still passes."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median, median_high, median_low
from typing import Literal

from seatrial.record import Baseline

LEARNING_RUNS = 10
WINDOW = 30
REMEASUREMENTS = 2

MIN_TOLERANCE = 0.05
"""However steady a speed is, a loss smaller than this is not worth a red night."""
MIN_SLACK = 0.01
ASSUMED_NOISE = 0.05
"""Where there are too few values to tell."""
_DEVIATIONS = 2.3

Direction = Literal["higher", "lower"]


def learn(
    values: Sequence[float], better: Direction, *, best: float | None = None, accepted: int | None = None
) -> Baseline:
    """The baseline after these values, which are those of passing checks, oldest first.

    `best` is the previous baseline's. `accepted` counts the values at the end that stand for an accepted level.
    """
    recent = values[-WINDOW:]
    noise = noise_of(recent)
    if len(recent) < LEARNING_RUNS and not accepted:
        return Baseline(runs=len(recent), noise=noise)
    noise = ASSUMED_NOISE if noise is None else noise
    sign = 1 if better == "higher" else -1
    current = recent[-accepted:] if accepted else recent
    level = middle(current)
    if len(current) >= LEARNING_RUNS and (best is None or sign * level > sign * best):
        best = level
    if best is not None:
        # A median that followed its values all the way down would never notice a drift.
        lowest = best - sign * abs(best) * max(noise / 2, MIN_SLACK)
        level = sign * max(sign * level, sign * lowest)
    # The fewer the values, the less sure both the level and the noise are.
    tolerance = max(MIN_TOLERANCE, _DEVIATIONS * noise * math.sqrt(1 + 1.5 / len(current) + 3 / len(recent)))
    # Beyond this a noisy speed could fall to nothing and pass.
    tolerance = min(tolerance, 0.75) if better == "higher" else tolerance
    limit = max(-sys.float_info.max, min(level - sign * abs(level) * tolerance, sys.float_info.max))
    return Baseline(runs=len(recent), level=level, limit=limit, noise=noise, best=best)


def middle(values: Sequence[float]) -> float:
    """The median, also of values whose sum is too large for a float."""
    plain = median(values)
    return plain if math.isfinite(plain) else median_low(values) / 2 + median_high(values) / 2


def noise_of(values: Sequence[float]) -> float | None:
    """The relative standard deviation, from steps between neighbours, which a drift or a new level hardly alters."""
    steps = [_step(a, b) if a != b else 0.0 for a, b in pairwise(values)]
    if len(steps) < 2:
        return None
    # A mean is steadier than a median, once the median has set the outliers aside.
    outlier = 5 * median(steps)
    ordinary = [step for step in steps if step <= outlier]
    return fmean(ordinary) * math.sqrt(math.pi) / 2


def _step(a: float, b: float) -> float:
    """The difference as a share of the mean size. Both are scaled first, so that nothing overflows."""
    size = max(abs(a), abs(b))
    return 2 * abs(a / size - b / size) / (abs(a) / size + abs(b) / size)
