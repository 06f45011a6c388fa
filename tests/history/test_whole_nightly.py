"""A nightly that names the bundled checks and the site's own folder is a whole run."""

import pytest

from tests.support.own_checks import DISK, TEST_INTACT, TEST_SPEED, OwnChecks

pytestmark = pytest.mark.slow


@pytest.fixture
def own(admin):
    own = OwnChecks(admin, notify=["sh", "-c", 'echo "$$SEATRIAL_VERDICT" >>"$0"', str(admin.folder / "inbox")])
    own.write(DISK, TEST_SPEED, TEST_INTACT)
    own.will_measure(disk=100)
    return own


def nightly(own, *arguments, paths=("tests_site", ".")):
    return own.run("--site-nightly", *arguments, paths=paths, cwd=own.folder)


def notices(own):
    return (own.admin.folder / "inbox").read_text().split()


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_the_run_is_not_partial(own, workers):
    run = nightly(own, *workers).expect(0)
    assert len(run.cases) == 3
    assert run.record["partial"] is False


def test_a_red_check_that_is_fixed_and_renamed_gives_a_green_notice(own):
    own.will_measure(disk="100 damaged")
    nightly(own).expect(1)
    own.will_measure(disk=100)
    own.write(DISK, TEST_SPEED, TEST_INTACT.replace("test_intact", "test_data_comes_back"))
    nightly(own).expect(0)
    assert notices(own) == ["red", "green"]


def test_compare_is_red_when_a_passing_check_has_disappeared(own):
    nightly(own).expect(0)
    nightly(own).expect(0)
    own.admin.seatrial("compare", "previous", "latest").expect(0)
    own.write(DISK, TEST_SPEED)
    nightly(own).expect(0)
    assert "test_intact" in own.admin.seatrial("compare", "previous", "latest").expect(1).stdout


@pytest.mark.parametrize(
    "selection", [(".", "-k", "not intact"), ("test_mine.py::test_speed",)], ids=["keyword", "one test"]
)
def test_a_selection_stays_partial_and_clears_no_red_check(own, selection):
    own.will_measure(disk="100 damaged")
    nightly(own).expect(1)
    assert nightly(own, *selection, paths=["tests_site"]).expect(0).record["partial"] is True
    assert notices(own) == ["red"]
