"""A Run in a plain Python program, and the one function that decides the exit status."""

import json
import sys

import pytest

from seatrial.record import CaseRecord, RunRecord
from seatrial.run.status import Circumstances, exit_status
from tests.faults.staging import scripts
from tests.support.outcome import read_junit

PROGRAM = """
    import json, sys
    from pathlib import Path

    from seatrial import Job
    from seatrial.jobs.run_folder import RunFolder, new_run_id
    from seatrial.record import CaseRecord
    from seatrial.run.judging import BodyOutcome, judge_test
    from seatrial.run.selection import JobRequest, SelectedTest, Selection
    from seatrial.run.session import Run
    from seatrial.run.settings import RunSettings
    from seatrial.site.loader import load_site

    site = load_site("mine.yaml")
    settings = RunSettings(site, new_run_id(), RunFolder(Path.cwd() / "run"))
    request = JobRequest(Job(run=sys.argv[1]), site.targets[0], "mine")
    test = SelectedTest(CaseRecord(id="program::mine", outcome="error"), {"mine": request.key})
    with Run.open(settings) as run:
        run.submit(Selection([request], [test]))
        run.add_verdict(judge_test(run, settings, test, lambda results, failure: BodyOutcome(failure)))
        record = run.finish()
    print(json.dumps([record.status, "pytest" in sys.modules]))
"""


@pytest.mark.parametrize(("line", "status", "outcome"), [("true", 0, "passed"), ("exit 3", 1, "failure")])
def test_a_program_submits_judges_and_reports(admin, line, status, outcome):
    scripts(admin, {"a": "true"}, scheduler="local")
    done = admin.start(sys.executable, admin.write("program.py", PROGRAM), line, env={"HOME": admin.folder}).wait()
    assert json.loads(done.expect(0).stdout) == [status, False]
    assert [case.outcome for case in read_junit(admin.folder / "run/junit.xml")] == [outcome]


@pytest.mark.parametrize(
    ("outcomes", "circumstances", "status"),
    [
        ("passed skipped", {}, 0),
        ("passed failure", {}, 1),
        ("passed error", {"callers_status": 5}, 1),
        ("skipped", {}, 5),
        ("", {"jobs_left": True}, 5),
        ("passed", {"callers_status": 1}, 1),
        ("passed", {"callers_status": 3}, 3),
        ("passed", {"signalled": True}, 2),
        ("failure", {"callers_status": 2}, 2),
        ("failure", {"callers_status": 2, "stopped_at_failure": True}, 1),
        ("passed", {"jobs_left": True}, 1),
        ("passed", {"history_lost": True}, 1),
        ("passed", {"report_lost": True}, 1),
    ],
)
def test_the_exit_status(outcomes, circumstances, status):
    cases = [CaseRecord(id=outcome, outcome=outcome) for outcome in outcomes.split()]
    record = RunRecord(id="1", site="mine", started="2026-01-01T00:00:00Z", cases=cases)
    assert exit_status(record, Circumstances(**circumstances)) == status
