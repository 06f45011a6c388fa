"""Made-up run records, as the plugin would leave them."""

import itertools
from datetime import datetime, timedelta, timezone

from seatrial.causes import Cause
from seatrial.history.recent_runs import read_recent_runs
from seatrial.history.regression import with_baselines
from seatrial.history.store import History
from seatrial.record import CaseRecord, MetricRecord, RunRecord

FIRST = datetime(2026, 3, 1, 2, tzinfo=timezone.utc)


def case(name="test_a", target="tf@gpu", cause=None, speed=None, better="higher", **fields):
    if speed is not None:
        fields["metrics"] = [MetricRecord(name="speed", value=speed, unit="img/s", better=better)]
    if cause:
        fields = {"outcome": "error" if Cause(cause).is_error else "failure", "summary": "it broke", **fields}
    fields = {"id": f"tests_site/test_x.py::{name}[{target}]", "outcome": "passed", **fields}
    return CaseRecord(target=target, cause=cause, **fields)


def run(*cases, night=0, **fields):
    started = fields.pop("started", FIRST + timedelta(days=night))
    status = int(any(case.red for case in cases))
    defaults = {"id": f"{started:%Y%m%d-%H%M%S}-abcd", "site": "mine", "ended": started + timedelta(minutes=9)}
    return RunRecord(started=started, cases=cases, **{"status": status, **defaults, **fields})


class Site:
    """Judges one case a night against a real history folder, and adds it."""

    def __init__(self, folder):
        self.history = History(folder)
        self.nights = itertools.count()
        self.last = None

    def night(self, judged, fingerprint=None, **fields):
        past = read_recent_runs(History(self.history.folder))
        judged = judged.model_copy(update={"metrics": with_baselines(judged, past)})
        if not judged.red and any(metric.regressed for metric in judged.metrics):
            judged = judged.model_copy(update={"outcome": "failure", "cause": Cause.REGRESSION})
        if judged.red:
            last_passed, changes = past.since(judged, fingerprint or {})
            judged = judged.model_copy(update={"last_passed": last_passed, "changes": changes})
        self.last = run(judged, night=next(self.nights), fingerprints={judged.target: fingerprint or {}}, **fields)
        self.history.add(self.last)
        return judged

    def learn(self, nights=10, level=100, **fields):
        for night in range(nights):
            assert not self.night(case(speed=level * (1 + night % 3 / 200), **fields)).red
        return self
