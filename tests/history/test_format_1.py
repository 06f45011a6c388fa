"""Files that users hold. They come from real runs, with the paths renamed. Never make them again: add a folder."""

import json
import shutil
from pathlib import Path

from seatrial.history.recent_runs import read_recent_runs
from seatrial.history.store import History, read_record, record_text

STORED = Path(__file__).with_name("format-1")


def lost(stored, read, where=""):
    """What was stored and is not read back. A later release may add fields."""
    if isinstance(stored, dict) and isinstance(read, dict):
        return [place for key in stored for place in lost(stored[key], read.get(key, ...), f"{where}/{key}")]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        return [place for index, item in enumerate(stored) for place in lost(item, read[index], f"{where}/{index}")]
    return [] if stored == read else [where]


def test_a_run_and_an_acceptance_are_read_whole():
    [accepted], [acceptance] = STORED.glob("accepted/*.json"), History(STORED).acceptances()
    for path, read in ((STORED / "run.json", read_record(STORED / "run.json")), (accepted, acceptance)):
        assert lost(json.loads(path.read_text()), json.loads(record_text(read))) == []


def test_it_still_gives_a_report_and_a_comparison(admin):
    shutil.copytree(STORED, admin.folder / "old")
    admin.seatrial("report", "old").expect(0)
    page = (admin.folder / "old/report.html").read_text()
    assert "numpy 1.26.4 -&gt; 2.4.6" in page
    assert page.count("<img ") == 2
    assert "gflops: " in admin.seatrial("compare", "old", "old/run.json").expect(0).stdout


def test_it_still_gives_its_baseline_to_the_next_run():
    record, history = read_record(STORED / "run.json"), History(STORED)
    [case] = [case for case in record.cases if case.name == "test_script[horovod@cpu/matmul]"]
    [acceptance] = history.acceptances()
    [level] = acceptance.levels
    assert read_recent_runs(history).baseline(case, case.metrics[0]).level == level.values[0]
    assert history.problems == []
