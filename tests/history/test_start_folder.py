"""A user's test is the same test wherever pytest starts, although pytest's own id for it changes."""

import contextlib

import pytest

from tests.support.own_checks import DISK, TEST_INTACT, TEST_SPEED, OwnChecks, by_function, recorded_metric
from tests.support.released import released_version

pytestmark = pytest.mark.slow


@pytest.fixture
def own(admin):
    own = OwnChecks(admin)
    own.write(DISK, TEST_SPEED)
    own.will_measure(disk=100)
    return own


@pytest.fixture(params=["down", "up"])
def folders(own, request):
    """Where the first run starts, and where the later ones do."""
    pair = (own.admin.folder, own.folder)
    return pair if request.param == "down" else pair[::-1]


@pytest.fixture(params=["today", "released"])
def first_version(admin, request, tmp_path_factory):
    """A context for the first run."""
    return released_version(admin, tmp_path_factory) if request.param == "released" else contextlib.nullcontext()


def test_the_baseline_holds_in_another_folder(own, folders, first_version):
    first, second = folders
    with first_version:
        own.learn(cwd=first)
    own.will_measure(disk=10)
    assert by_function(own.run(cwd=second).expect(1)) == {"test_speed": "regression"}
    own.will_measure(disk=99)
    assert recorded_metric(own.run(cwd=second).expect(0), "test_speed", "speed")["baseline"]["level"] == 100


def test_compare_pairs_the_cases_of_runs_from_two_folders(own, folders, first_version):
    first, second = folders
    with first_version:
        before = own.run(cwd=first).expect(0).folder
    own.will_measure(disk=10)
    slower = own.run(cwd=second).expect(0).folder
    assert "-90.0%" in own.admin.seatrial("compare", before, slower).expect(1).stdout
    own.will_measure(disk=99)
    same = own.run(cwd=second).expect(0).folder
    assert "-1.0%" in own.admin.seatrial("compare", before, same).expect(0).stdout


def test_lf_finds_the_red_test_from_another_folder(own, folders):
    first, second = folders
    own.write(DISK, TEST_SPEED, TEST_INTACT)
    own.will_measure(disk="100 damaged")
    assert by_function(own.run(cwd=first).expect(1)) == {"test_speed": "passed", "test_intact": "wrong-result"}
    own.will_measure(disk=100)
    assert by_function(own.run("--lf", cwd=second).expect(0)) == {"test_intact": "passed"}
    assert len(own.run("--lf", cwd=first).expect(0).cases) == 2


def test_tests_of_one_name_in_two_folders_keep_their_own_baselines(admin):
    own = OwnChecks(admin)
    for name in ("flash", "tape"):
        own.write(DISK.replace('"disk"', f'"{name}"'), TEST_SPEED, name=f"{name}/test_mine.py")
    own.will_measure(flash=100, tape=10)
    own.learn("--import-mode=importlib")
    run = own.run("--import-mode=importlib").expect(0)
    assert [recorded_metric(run, f"{name}/", "speed")["baseline"]["level"] for name in ("flash", "tape")] == [100, 10]
