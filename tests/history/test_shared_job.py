"""Which of the tests that share a job are red when its speed has regressed."""

import pytest

from tests.support.own_checks import DISK, TEST_INTACT, TEST_SPEED, OwnChecks, by_function, recorded_metric

pytestmark = pytest.mark.slow

WITH_AND_WITHOUT_WORKERS = pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])


def slowed(admin, *tests):
    """These tests share a job that has a baseline of 100, and now measures 70."""
    own = OwnChecks(admin)
    own.write(DISK, *tests)
    own.will_measure(disk=100)
    own.learn()
    own.will_measure(disk=70)
    return own


@WITH_AND_WITHOUT_WORKERS
def test_only_the_tests_that_read_the_speed_are_red(admin, workers):
    own = slowed(admin, TEST_INTACT, TEST_SPEED, TEST_SPEED.replace("test_speed", "test_floor"))
    assert by_function(own.run(*workers).expect(1)) == {
        "test_intact": "passed",
        "test_speed": "regression",
        "test_floor": "regression",
    }
    assert own.jobs_run("disk") == 3


@WITH_AND_WITHOUT_WORKERS
def test_one_test_is_red_if_none_reads_the_speed(admin, workers):
    own = slowed(admin, *(TEST_INTACT.replace("test_intact", f"test_{name}") for name in "abc"))
    assert sorted(own.run(*workers).expect(1).verdicts.values()) == ["passed", "passed", "regression"]


def test_all_pass_when_the_speed_is_back(admin):
    own = slowed(admin, TEST_INTACT, TEST_SPEED)
    own.run().expect(1)
    own.will_measure(disk=99)
    assert by_function(own.run().expect(0)) == {"test_intact": "passed", "test_speed": "passed"}


def test_the_slow_value_does_not_enter_the_baseline_through_the_test_that_passed(admin):
    own = slowed(admin, TEST_INTACT, TEST_SPEED)
    own.copy_record(own.run().expect(1), 15)
    for name in ("test_intact", "test_speed"):
        alone = own.run("-k", name).expect(1)
        assert by_function(alone) == {name: "regression"}
        baseline = recorded_metric(alone, name, "speed")["baseline"]
        assert (baseline["level"], baseline["runs"]) == (100, 10)


@pytest.mark.parametrize(
    "other", [TEST_SPEED, TEST_INTACT.replace("test_intact", "test_other")], ids=["one reads it", "none reads it"]
)
def test_accepting_clears_the_regression_for_every_test(admin, other):
    own = slowed(admin, TEST_INTACT, other)
    own.run().expect(1)
    assert "speed 70" in admin.seatrial("accept", own.site, "--reason=slower disks").expect(0).stdout
    assert list(own.run().expect(0).verdicts.values()) == ["passed", "passed"]
    assert by_function(own.run("-k", "test_intact").expect(0)) == {"test_intact": "passed"}
    assert own.jobs_run("disk") == 3 + 1 + 1


@pytest.mark.parametrize(("speed", "verdict"), [(70, "regression"), (99, "passed")])
def test_the_speed_of_a_tests_second_job_is_judged_although_nothing_reads_it(admin, speed, verdict):
    own = OwnChecks(admin)
    plain = "@job\ndef plain(target):\n    return Job(run='true')\n"
    own.write(DISK, plain, "def test_both(plain, disk):\n    assert plain.ranks and disk.ranks\n")
    own.will_measure(disk=100)
    own.learn()
    own.will_measure(disk=speed)
    assert by_function(own.run()) == {"test_both": verdict}


@pytest.mark.parametrize(("cause", "verdict"), [("too-slow", "passed"), ("not-converged", "not-converged")])
def test_only_a_bound_on_slowness_forgives_a_value_that_was_set_aside(admin, cause, verdict):
    own = OwnChecks(admin)
    own.write(DISK, f"def test_bound(disk):\n    disk.metric('speed').assert_at_least(80, {cause!r})\n")
    own.will_measure(disk=100)
    own.learn()
    own.will_measure(disk=[70, 99])
    assert by_function(own.run()) == {"test_bound": verdict}
