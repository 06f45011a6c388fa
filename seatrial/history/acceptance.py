"""Choosing the speeds of a run that become the new level."""

from __future__ import annotations

from datetime import datetime

from seatrial.causes import Cause
from seatrial.history.store import Acceptance, AcceptedLevel, RecordError
from seatrial.record import RunRecord


def acceptance_of(
    record: RunRecord, *, reason: str, user: str, time: datetime, only: str = "", every_speed: bool = False
) -> Acceptance:
    """Accept a run's regressions, or all its speeds, but never those of a check that is red for another reason."""
    if record.trial:
        raise RecordError(f"run {record.id} was a trial ({' '.join(record.overrides)}), and trials set no baseline")
    levels = tuple(
        AcceptedLevel(
            case=case.id,
            metric=metric.name,
            values=(*metric.earlier, metric.value) if metric.regressed else (metric.value,),
            unit=metric.unit,
            work=case.work,
        )
        for case in record.cases
        if only in case.id and (case.outcome == "passed" or case.cause is Cause.REGRESSION)
        for metric in case.metrics
        if metric.better and metric.value is not None and (every_speed or metric.regressed)
    )
    if not levels:
        what = "speed" if every_speed else "regression"
        where = f" in a check whose id holds {only!r}" if only else ""
        hint = "" if every_speed else "; --all adopts speeds that passed"
        raise RecordError(f"nothing to accept: run {record.id} has no {what}{where}{hint}")
    return Acceptance(run=record.id, started=record.started, time=time, user=user, reason=reason, levels=levels)
