"""Time limits as site files and batch systems write them: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S."""

from __future__ import annotations

import math
import re

_TIME_LIMIT = re.compile(r"(?:([0-9]+)-)?([0-9]+)(?::([0-9]+))?(?::([0-9]+))?")


def parse_seconds(text: str) -> int | None:
    """The length of a time limit. None for any other text, such as UNLIMITED."""
    match = _TIME_LIMIT.fullmatch(text)
    if match is None:
        return None
    days, *rest = match.groups()
    parts = [int(part) for part in rest if part is not None]
    units = (3600, 60, 1) if days is not None or len(parts) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))


def parse_minutes(text: str) -> int | None:
    """The same, rounded up to whole minutes."""
    seconds = parse_seconds(text)
    return None if seconds is None else math.ceil(seconds / 60)
