"""A large sweep in the page and in the history."""

import re
from datetime import datetime, timezone

from seatrial.causes import Cause
from seatrial.history.store import History
from seatrial.record import CaseRecord, JobRecord, RunRecord
from seatrial.reports import nodes
from seatrial.reports.html import html_report


def record(size, bad):
    def case(number):
        fields = {"id": f"t.py::test_node[a@b/n{number}]", "target": "a@b", "node": f"n{number}"}
        verdict = {"outcome": "failure", "cause": Cause.SLOW_NODE, "suspect": True} if number in bad else {}
        return CaseRecord(**{"outcome": "passed", **fields, **verdict}, jobs=(JobRecord(id=str(number)),))

    started = datetime(2026, 3, 2, tzinfo=timezone.utc)
    return RunRecord(id="20260302-000000-ab", site="s", started=started, cases=tuple(map(case, range(size))))


def test_a_map_past_its_limit_keeps_the_red_nodes_and_says_what_it_left_out(monkeypatch):
    monkeypatch.setattr(nodes, "MAX_CELLS", 50)
    page = html_report(record(60, {7, 59}))
    assert re.findall(r'<a class="(\w+)" title="(n\d+)[^>]* href="#failure-', page) == [
        ("failure", "n7"),
        ("failure", "n59"),
    ]
    assert '<a class="passed"' not in page and "Not shown here: 58 more nodes" in page


def test_a_long_list_of_suspects_is_not_cut():
    swept = record(2400, set(range(0, 2400, 2)))
    hosts = dict(nodes.suspects(swept))["Suspects"]
    assert len(hosts) > 5000 and html_report(swept).count(hosts) == 3


def test_the_history_keeps_every_node_and_the_jobs_of_the_red_ones(tmp_path):
    History(tmp_path).add(record(3, {1}))
    (kept,) = History(tmp_path).newest_first()
    assert [(case.node, len(case.jobs)) for case in kept.cases] == [("n0", 0), ("n1", 1), ("n2", 0)]
