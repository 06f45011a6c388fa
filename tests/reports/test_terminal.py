from datetime import datetime

from seatrial.record import CaseRecord, RunRecord
from seatrial.reports.terminal import summary


def lines(*cases):
    records = [CaseRecord(id=f"t.py::{name}", **fields) for name, fields in cases]
    return summary(RunRecord(id="1", site="s", started=datetime(2030, 1, 1), cases=records))


def red(cause, text, outcome="failure", **more):
    return {"outcome": outcome, "cause": cause, "summary": text, **more}


def test_a_green_run_says_what_passed_and_what_was_skipped():
    assert lines(("a", {"outcome": "passed"}), ("b", {"outcome": "skipped", "summary": "no data"})) == [
        "other tests: 1 check passed, with 0 criteria met",
        "",
        "Not judged:",
        "  skipped: no data:",
        "    b",
    ]


def test_one_entry_a_root_cause_with_failures_first():
    assert lines(
        ("queued", red("never-started", "it waited 2h", "error")),
        ("imports[a]", red("filesystem", "it is full, for rank 0 on n1", advice="Make room.")),
        ("imports[b]", red("filesystem", "it is full, for rank 3 on n2")),
        ("mnist[a]", {"outcome": "skipped", "echo_of": "t.py::imports[a]"}),
        ("other", red("filesystem", "it is read-only")),
    ) == [
        "[filesystem] it is full, for rank 0 on n1",
        "  failed:",
        "    imports[a]",
        "    imports[b]",
        "  also took down:",
        "    mnist[a]",
        "  to do: Make room.",
        "",
        "[filesystem] it is read-only",
        "  failed:",
        "    other",
        "",
        "[never-started] it waited 2h",
        "  not checked:",
        "    queued",
    ]


def test_a_long_list_is_cut():
    found = lines(*((f"c{number}", red("interrupted", f"job {number}", "error")) for number in range(500)))
    assert len(found) == 15
    assert found[-1] == "    and 488 more"
