import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from seatrial.history import store
from seatrial.history.recent_runs import MAX_RUNS_READ, read_recent_runs
from seatrial.history.store import History
from seatrial.jobs.run_folder import RunFolder, new_claim
from seatrial.run.prune import prune
from tests.history.runs import FIRST, case, run


def test_runs_of_one_second_written_at_once_are_all_kept_in_order(tmp_path):
    ids = [f"20260301-020000-{suffix:04x}" for suffix in (9, 3, 7, 1, 8, 2)]
    runs = [run(case(), id=name, started=FIRST + timedelta(milliseconds=n)) for n, name in enumerate(ids)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(History(tmp_path / "new/site").add, runs))
    assert list(History(tmp_path / "new/site").newest_first()) == runs[::-1]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is damaged: it is not JSON"),
        (b'{"format": 1, "id": "2026', "is damaged: it is not JSON"),
        (b"\xff\x00\xfe", "is damaged"),
        (b"[" * 100_000, "is damaged"),
        (b"[]", "no format number"),
        (b'{"format": 1, "id": "x", "site": "s", "started": "soon"}', "is damaged: started"),
        (b'{"format": 2, "shape": "unknown"}', "has the newer format 2"),
    ],
    ids=range(7),
)
def test_a_bad_record_is_reported_and_passed_over_and_left_as_it_is(tmp_path, content, words):
    history = History(tmp_path)
    history.add(run(case()))
    bad = tmp_path / "20260302-020000-ffff.json"
    bad.write_bytes(content)
    assert list(history.newest_first()) == [run(case())]
    [problem] = history.problems
    assert str(bad) in problem
    assert words in problem
    assert bad.read_bytes() == content


def test_a_record_past_the_size_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "big.json", "wb") as stream:
        stream.truncate(store.MAX_RECORD_BYTES + 1)
    history = History(tmp_path)
    assert not list(history.newest_first())
    assert "larger than 100 MiB" in history.problems[0]


def test_a_path_that_is_not_utf8_survives(tmp_path):
    record = run(case(), folder=os.fsdecode(b"/scratch/caf\xe9"))
    History(tmp_path).add(record)
    assert History(tmp_path).get(record.id) == record


def test_ten_years_of_history_are_not_all_read(tmp_path):
    text = json.dumps(run(case(speed=100)).model_dump(mode="json"))
    for night in range(3650):
        (tmp_path / f"{FIRST + timedelta(days=night):%Y%m%d-%H%M%S}-abcd.json").write_text(text)
    history = History(tmp_path)
    read_recent_runs(history)
    assert history.bytes_read == MAX_RUNS_READ * len(text)


def test_pruning_takes_only_the_job_folders_of_old_finished_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr(RunFolder, "prepare", lambda run: run.workloads.mkdir())
    runs = tmp_path / "site"

    def make(day, parent=runs, *, finished=True, jobs_left=False):
        name = f"202603{day:02}-020000-abcd"
        folder = RunFolder(parent / name)
        claim = new_claim(name, "site", "", "local")
        folder.create(claim)
        folder.write_job("a", {"job.sh": ""})
        (folder.path / "report.html").touch()
        folder.release(claim, finished=finished, jobs_left=jobs_left)
        return folder

    old, marked, with_link = make(1), make(2), make(3)
    (old.path / "my-notes").touch()
    (marked.path / "keep").touch()
    elsewhere = make(4, tmp_path / "elsewhere")
    (runs / elsewhere.path.name).symlink_to(elsewhere.path)
    (with_link.jobs / "link").symlink_to(elsewhere.path)
    renamed = RunFolder(make(5).path.rename(runs / "20260305-020000-0000"))
    foreign = RunFolder(runs / "20260306-020000-abcd")
    foreign.jobs.mkdir(parents=True)
    spared = [marked, elsewhere, renamed, foreign, make(7, finished=False), make(8, jobs_left=True), make(9), make(10)]

    shutil.rmtree(make(11).jobs)  # As when a selection matches nothing.

    assert prune(runs, keep=2) == []
    assert [folder.path.name for folder in spared if not folder.jobs.exists()] == []
    assert not with_link.jobs.exists()
    assert {path.name for path in old.path.glob("[a-z]*")} == {"claim.json", "report.html", "my-notes"}
