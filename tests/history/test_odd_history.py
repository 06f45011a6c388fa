"""Histories that are unreadable, long, misdated or full of huge numbers."""

import json
import sys

import pytest

from seatrial.criteria import Criterion
from seatrial.history import recent_runs
from seatrial.history.baseline import learn
from seatrial.history.recent_runs import read_recent_runs
from seatrial.history.store import History
from tests.history.runs import Site, case, run
from tests.history.watched import Watched, run_warnings


@pytest.fixture
def site(admin):
    return Watched(admin)


@pytest.mark.slow
def test_a_nightly_is_red_when_it_cannot_read_enough_history_to_judge(site):
    files = site.repeat(site.check(100).expect(0), 11)
    good = files[0].read_text()

    def night(speed, unreadable):
        for file in site.history.glob("*.json"):
            file.unlink()
        for number, file in enumerate(files):
            file.write_text(("", '{"format": 2}')[number % 2] if number < unreadable else good)
        return site.nightly(speed)

    assert files[-1].name in run_warnings(night(40, unreadable=11).expect(1))
    assert site.news().startswith("red\n**Seatrial: The run ended with exit status 1: too much of the history")
    assert site.gauge("last_run_passed") == 0
    assert "is damaged" in run_warnings(site.check(40).expect(0))

    assert "could not be read to judge by it" in night(40, unreadable=2).expect(1).output
    assert files[0].name in run_warnings(night(100, unreadable=1).expect(0))
    assert (site.gauge("last_run_passed"), site.gauge("warnings")) == (1, 1)


@pytest.mark.slow
def test_a_check_that_was_red_without_a_figure_for_years_keeps_its_baseline(site):
    site.repeat(site.check(100).expect(0), 10)
    site.repeat(site.check("none").expect(1), 700)
    slow = site.check(40)
    assert slow.case("bench").cause == "regression"
    site.repeat(slow, 0)
    site.check(99).expect(0)


@pytest.mark.parametrize("pause", ["skipped", "left out", "empty"])
def test_a_baseline_outlasts_any_pause_and_few_records_are_read(tmp_path, monkeypatch, pause):
    monkeypatch.setattr(recent_runs, "MAX_RUNS_READ", 15)
    site = Site(tmp_path).learn()
    fields = {
        "skipped": {"cases": (case(outcome="skipped", last_passed=site.last.id),)},
        "left out": {"cases": (case("test_b"),), "partial": True, "last_whole_run": site.last.id},
        "empty": {"partial": True, "last_whole_run": site.last.id},
    }[pause]
    for night in range(10, 110):
        site.history.add(run(night=night).model_copy(update=fields))
    history, slow = History(tmp_path), case(speed=40)
    recent = read_recent_runs(history)
    new = case("test_new", speed=40)
    assert recent.baseline(slow, slow.metrics[0]).level == pytest.approx(100, rel=0.01)
    assert history.bytes_read <= 25 * max(file.stat().st_size for file in tmp_path.iterdir())
    read = history.bytes_read
    assert (recent.baseline(new, new.metrics[0]).level, history.bytes_read) == (None, read)


@pytest.mark.slow
def test_a_record_from_the_future_does_not_stay_the_latest(site):
    files = site.repeat(site.check(100).expect(0), 10)
    future = json.loads(files[0].read_text()) | {"id": "20990101-020000-abcd", "started": "2099-01-01T02:00:00Z"}
    (site.history / f"{future['id']}.json").write_text(json.dumps(future))
    slow = site.check(40).expect(1)
    compared = site.admin.seatrial("compare", "previous", "latest").expect(1)
    assert f"A: mine, {future['id']}" in compared.stdout
    assert f"B: mine, {slow.record['id']}" in compared.stdout
    assert "is dated in the future" in compared.stderr
    assert f"{future['id']}.json is dated in the future" in run_warnings(slow)
    assert "speed 40" in site.admin.seatrial("accept", site.site, "--reason=slower").expect(0).stdout
    site.nightly(40).expect(0)


@pytest.mark.slow
def test_a_history_of_the_largest_numbers_still_judges(site):
    site.repeat(site.check("1.7e308").expect(0), 10)
    assert "could not" not in site.check("1.7e308").expect(0).output
    assert site.check("1e308").expect(1).case("bench").cause == "regression"


@pytest.mark.parametrize("better", ["higher", "lower"])
@pytest.mark.parametrize("values", [[sys.float_info.max] * 2, [-1.7e308] * 2, [1.7e308, -1.7e308], [5e-324, 0]])
def test_any_finite_values_give_a_baseline(values, better):
    assert min(values) <= learn(values * 5, better).level <= max(values)


def test_the_history_keeps_only_the_criteria_that_were_not_met(tmp_path):
    criteria = [Criterion("speed", "a floor", "1", state) for state in ("met", "failed", "not judged")]
    History(tmp_path).add(run(case(criteria=criteria)))
    [stored] = History(tmp_path).newest_first()
    assert list(stored.cases[0].criteria) == criteria[1:]
