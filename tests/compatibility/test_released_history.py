"""Today's code on the history and the run folders that the released version wrote."""

import pytest

from tests.support.own_checks import DISK, TEST_SPEED, OwnChecks, by_function, measuring_script, recorded_metric
from tests.support.released import released_version

pytestmark = pytest.mark.slow

CHECKS = ("test_script", "test_speed")


@pytest.fixture
def own(admin):
    """A script's speed and a workload's."""
    own = OwnChecks(admin, scripts={"bench": measuring_script("bench")})
    own.write(DISK.replace('"disk")', '"disk", mib=8, api_token="hunter1")'), TEST_SPEED)
    return own


def night(own, speed):
    own.will_measure(bench=speed, disk=speed)
    return own.run(paths=["tests_site", own.folder])


def levels(run):
    return [recorded_metric(run, check, "speed")["baseline"]["level"] for check in CHECKS]


def test_speeds_are_judged_against_the_released_baseline(own, tmp_path_factory):
    with released_version(own.admin, tmp_path_factory):
        own.copy_record(night(own, 100).expect(0), 9)
    slow = night(own, 70).expect(1)
    assert by_function(slow) == dict.fromkeys(CHECKS, "regression")
    assert all("30% below its baseline of 100" in case.message for case in slow.cases)
    assert levels(night(own, 99).expect(0)) == [100, 100]


def test_a_released_acceptance_sets_the_level(own, tmp_path_factory):
    with released_version(own.admin, tmp_path_factory):
        own.copy_record(night(own, 100).expect(0), 9)
        night(own, 70).expect(1)
        own.admin.seatrial("accept", own.site, "--reason=power cap of 300 W").expect(0)
    accepted = night(own, 70).expect(0)
    assert levels(accepted) == [70, 70]
    assert "accepted: power cap of 300 W" in (accepted.folder / "report.html").read_text()
    assert by_function(night(own, 50).expect(1)) == dict.fromkeys(CHECKS, "regression")


def test_a_released_regression_can_be_rerun_and_accepted(own, tmp_path_factory):
    with released_version(own.admin, tmp_path_factory):
        own.copy_record(night(own, 100).expect(0), 9)
        own.will_measure(bench=100, disk=70)
        own.run(paths=["tests_site", own.folder]).expect(1)
    assert "speed 70" in own.admin.seatrial("accept", own.site, "--reason=slower disks").expect(0).stdout
    assert by_function(own.run("--lf", paths=["tests_site", own.folder]).expect(0)) == {"test_speed": "passed"}


def test_a_released_run_can_be_reported_and_compared(own, tmp_path_factory):
    with released_version(own.admin, tmp_path_factory):
        old = night(own, 100).expect(0)
    (old.folder / "report.html").unlink()
    own.admin.seatrial("report", old.folder).expect(0)
    page = (old.folder / "report.html").read_text()
    assert all(words in page for words in (old.record["id"], *CHECKS))

    same = night(own, 99).expect(0)
    assert own.admin.seatrial("compare", "previous", "latest").expect(0).stdout.count("-1.0%") == 2
    own.admin.seatrial("compare", old.folder / "junit.xml", same.folder).expect(0)
    slower = night(own, 10).expect(0)
    assert own.admin.seatrial("compare", old.folder, slower.folder).expect(1).stdout.count("-90.0%") == 2
