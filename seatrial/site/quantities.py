"""Numbers, sizes, rates and times as people write them. Each function raises ValueError for anything else."""

from __future__ import annotations

import math
import re

from seatrial.time_limits import parse_seconds

_NUMBER = r"(?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_AMOUNT = re.compile(rf"({_NUMBER})\s*(?:([kmgt])(i?))?(b|bits?|bytes?)?", re.I)
_SPAN = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*([a-z]+)\s*")
_SECONDS = {
    unit: seconds
    for units, seconds in (
        ("ms", 0.001),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
    )
    for unit in units.split()
}
_YEAR = 365 * 86400
# Below this, a bare number was meant as gigabytes or megabytes, and as bytes it would be a floor that never fails.
_LEAST_BARE = 10**6


def number(text: str) -> float:
    text = text.replace("\u2212", "-")
    if re.fullmatch(r"[-+]?[0-9.]+,[0-9,.]+\s*%?", text):
        raise ValueError("write decimals with a point, and thousands with no separator")
    if not re.fullmatch(rf"[-+]?{_NUMBER}", text) or not math.isfinite(value := float(text)):
        raise ValueError
    return value


def fraction(text: str) -> float:
    value = round(number(text[:-1].rstrip()) / 100, 12) if text.endswith("%") else number(text)
    if not 0 <= value <= 1:
        raise ValueError(f"did you mean {text}%?" if 1 < value <= 100 and "%" not in text else "")
    return value


def size(text: str, *, needs_unit: bool = False) -> int:
    """Read a size in bytes. GB is decimal; GiB, and Slurm's bare G, are binary."""
    amount, _ = _amount(text, needs_unit)
    if amount < 1:
        raise ValueError
    return round(amount)


def bandwidth(text: str) -> float:
    """Read a bandwidth in bytes a second. Gb/s, Gbit/s and Gbps are bits."""
    stem = re.sub(r"(?i)(/s|/sec|ps)$", "", text).rstrip()
    amount, unit = _amount(stem, needs_unit=True)
    bits = unit.lower().startswith("bit") or (unit == "b" and (not stem.islower() or text.endswith("ps")))
    return amount / 8 if bits else amount


def duration(text: str) -> float:
    """Read a time in seconds, from 90, 90s, 1h30m or a Slurm time with a colon or a dash."""
    if re.fullmatch(_NUMBER, text):
        seconds = number(text)
    elif (limit := parse_seconds(text)) is not None:
        seconds = limit
    else:
        spans = _SPAN.findall(text.lower())
        if not spans or _SPAN.sub("", text.lower()) or any(unit not in _SECONDS for _, unit in spans):
            raise ValueError
        seconds = sum(float(count) * _SECONDS[unit] for count, unit in spans)
    if seconds > _YEAR:
        raise ValueError("the most is a year")
    return float(seconds)


def latency(text: str) -> float:
    """Read a short time in seconds. It needs a unit, since 50 would be meant as microseconds."""
    match = re.fullmatch(rf"({_NUMBER})\s*([nu\u00b5\u03bcm]?)s(?:ecs?)?", text.lower())
    if match is None:
        raise ValueError("give it a unit" if re.fullmatch(_NUMBER, text) else "")
    return number(match[1]) / {"": 1, "m": 1e3, "n": 1e9}.get(match[2], 1e6)


def time_limit(text: str) -> str:
    """A time limit as a scheduler takes it: as typed, if it was typed so."""
    native = parse_seconds(text)
    if native is None and re.fullmatch(_NUMBER, text):
        raise ValueError("give it a unit")
    unlimited = text.lower() in ("unlimited", "infinite", "-1")
    seconds = 0 if unlimited else math.ceil(duration(text)) if native is None else native
    if not 0 < seconds <= _YEAR:
        raise ValueError("a job needs a limit of at most a year, and Slurm takes 0 as unlimited")
    return text if native else f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _amount(text: str, needs_unit: bool) -> tuple[float, str]:
    match = _AMOUNT.fullmatch(text)
    if match is None:
        raise ValueError("write decimals with a point" if "," in text else "")
    digits, prefix, binary, unit = match.groups("")
    amount = number(digits)
    if needs_unit and not prefix and not unit and amount < _LEAST_BARE:
        raise ValueError("give it a unit")
    if prefix:
        amount *= (1024 if binary or not unit else 1000) ** ("kmgt".index(prefix.lower()) + 1)
    if amount > 1e30:
        raise ValueError
    return amount, unit
