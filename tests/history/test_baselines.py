from datetime import datetime, timezone

import pytest

from seatrial.history import recent_runs
from seatrial.history.acceptance import acceptance_of
from seatrial.history.regression import confirm, regression, remarks
from seatrial.history.store import RecordError
from seatrial.record import Baseline, MetricRecord
from tests.history import simulation
from tests.history.runs import Site, case


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def short_memory(monkeypatch):
    monkeypatch.setattr(recent_runs, "MAX_RUNS_READ", 15)


def accept(site, **options):
    now = datetime.now(timezone.utc)
    site.history.accept(acceptance_of(site.last, reason="new firmware", user="me", time=now, **options))


@pytest.mark.long
@pytest.mark.slow
def test_under_one_percent_of_healthy_nights_are_red_with_50_speeds():
    assert simulation.red_nights(sites=8, nights=75) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_drop_of_10_percent_is_caught_on_its_first_night(better):
    assert simulation.drops_caught(600, better=better) >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_drift_of_half_a_percent_a_night_is_caught_before_12_percent(better):
    assert max(simulation.losses_when_drift_is_caught(150, 0.005, better)) < 0.12


def test_a_drift_that_outlasts_what_is_read_is_caught_too(site, short_memory):
    site.learn()
    first_red = next(n for n in range(100) if site.night(case(speed=100 - n / 5)).red)
    assert first_red / 5 < 8


def test_it_learns_for_ten_runs_and_says_so(site):
    early = site.learn(9).night(case(speed=100))
    assert remarks(early.metrics) == ("speed: the baseline is still learning (9 of 10 runs)",)
    assert not remarks(site.night(case(speed=97)).metrics)
    assert site.night(case(speed=90)).cause == "regression"


@pytest.mark.parametrize(
    ("better", "level", "fine", "slow"),
    [("higher", 100, 500, 0), ("lower", 100, 1, 110), ("higher", -100, -50, -110), ("lower", 0, 0, 1)],
)
def test_direction_zero_and_negative_levels(site, better, level, fine, slow):
    site.learn(level=level, better=better)
    assert not site.night(case(speed=fine, better=better)).red
    assert site.night(case(speed=slow, better=better)).red


def test_a_wildly_noisy_speed_can_still_fail(site):
    for speed in [40, 160] * 5:
        site.night(case(speed=speed))
    assert site.night(case(speed=5)).red


def test_a_regression_stays_red_however_long_it_lasts(site, short_memory):
    site.learn()
    passed = site.last.started.date()
    nights = [site.night(case(speed=80)) for _ in range(40)]
    assert all(night.red for night in nights)
    assert nights[-1].changes.startswith(f"since {passed}:")
    assert not site.night(case(speed=100)).red


def test_runs_that_failed_otherwise_and_trials_do_not_enter(site):
    site.learn()
    for _ in range(12):
        site.night(case(speed=50, cause="too-slow"))
        site.night(case(speed=200), overrides=["--site-swap=a=b"])
    baseline = site.night(case(speed=100)).metrics[0].baseline
    assert (baseline.runs, round(baseline.level)) == (10, 100)


def test_a_lasting_gain_becomes_the_level(site):
    site.learn().learn(20, level=150)
    assert site.night(case(speed=100)).red


def test_other_work_has_its_own_baseline_and_a_setting_new_to_this_release_does_not(site):
    site.learn(work={"batch": "64"})
    assert site.night(case(speed=50, work={"batch": "8"})).metrics[0].baseline == Baseline(runs=0)
    assert site.night(case(speed=50, work={"batch": "64", "new": "1"})).red


def test_a_stack_that_a_module_pattern_renamed_is_judged_against_its_predecessor(site):
    site.learn(target="tf-2.4@gpu", level=50, family="tf").learn(target="tf-2.9@gpu", family="tf")
    slow = site.night(case(target="tf-2.15@gpu", speed=80, family="tf"))
    assert slow.red
    assert slow.metrics[0].baseline.borrowed_from == "tf-2.9@gpu"
    assert "when tf-2.9@gpu passed" in slow.changes
    assert not site.night(case(target="tf-2.1@gpu", speed=10, family="tf")).red
    accept_this = site.night(case(target="tf-2.15@gpu", speed=80, family="tf"))
    accept(site)
    assert accept_this.red
    assert not site.night(case(target="tf-2.15@gpu", speed=80, family="tf")).red


def test_an_accepted_level_is_judged_from_the_next_run_on(site, short_memory):
    site.learn().night(case(speed=80))
    accept(site)
    assert site.night(case(speed=70)).red
    site.learn(25, level=80)
    assert site.night(case(speed=70)).red


def test_accept_takes_only_regressions_of_real_runs(site):
    site.learn()
    with pytest.raises(RecordError, match="has no regression"):
        accept(site)
    site.night(case(speed=80, cause="wrong-result"))
    with pytest.raises(RecordError, match="has no speed"):
        accept(site, every_speed=True)
    site.night(case(speed=80), overrides=["--site-set=a=b"])
    with pytest.raises(RecordError, match="was a trial"):
        accept(site)
    site.night(case(speed=130))
    accept(site, every_speed=True)
    assert site.night(case(speed=100)).red


def speeds(*values):
    baseline = Baseline(runs=10, level=100, limit=95, noise=0.01)
    return [
        MetricRecord(name=n, value=v, better="higher", baseline=baseline) for n, v in zip("ab", values, strict=True)
    ]


@pytest.mark.parametrize(
    ("measurements", "slow"),
    [
        ([(99, 99)], None),
        ([(80, 99), (99, 80)], None),
        ([(80, 99), (80, 99), (96, 99)], None),
        ([(80, 99), (81, 50), (82, 50)], "a is 82, 18% below its baseline of 100"),
        ([(80, 99), (None, 99), (None, 99)], "a is 80, 20% below its baseline of 100"),
    ],
)
def test_only_a_suspect_is_measured_again_and_at_most_twice(measurements, slow):
    first, *rest = measurements
    finding = regression(confirm(speeds(*first), lambda: speeds(*rest.pop(0))), "mine")
    assert not rest
    assert (finding and finding.summary) == slow
