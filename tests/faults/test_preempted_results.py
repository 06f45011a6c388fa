"""A wrong result in a preempted attempt fails a user's test, whatever other fixtures the test takes."""

import pytest

from tests.faults.test_endings import PREEMPTION, preempt
from tests.support.own_checks import DISK, TEST_INTACT, OwnChecks, by_function

WITH_OTHER_FIXTURES = """
    def test_with_tmp_path(disk, tmp_path):
        (tmp_path / "note").write_text(disk.job_id)
        assert all(disk.facts("intact"))

    @pytest.fixture
    def intact(disk):
        return all(disk.facts("intact"))

    def test_through_a_fixture(intact):
        assert intact

    def test_with_both(disk, intact):
        assert intact

    def test_in_subtests(disk, subtests):
        with subtests.test("reported before the preemption"):
            assert all(disk.facts("intact"))
        with subtests.test("not reported by then"):
            assert disk.ranks[0].ended or disk.facts("a later fact")
"""
NAMES = ("test_intact", "test_with_tmp_path", "test_through_a_fixture", "test_with_both", "test_in_subtests")


def run_preempted(admin, new_lab, first_reading, *arguments):
    """The first attempt reports this and is preempted. The second is right. Returns the run and the first job's id."""
    admin.lab = new_lab(nodes=1, conf=PREEMPTION)
    own = OwnChecks(admin)
    own.write(DISK, TEST_INTACT, WITH_OTHER_FIXTURES)
    own.will_measure(disk=[f"{first_reading} held", 100])
    going = own.start(*arguments)
    (first,) = going.until(own.gate.arrived)
    preempt(admin.lab)
    run = going.wait()
    assert own.jobs_run("disk") == 2
    return run, first


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_a_wrong_result_is_not_retried_into_a_pass(admin, new_lab, workers):
    run, first = run_preempted(admin, new_lab, "100 damaged", *workers)
    assert by_function(run.expect(1)) == dict.fromkeys(NAMES, "wrong-result")
    assert all(f"in job {first} before it was preempted" in case.message for case in run.cases)


def test_a_right_result_passes_with_the_second_attempt(admin, new_lab):
    run, first = run_preempted(admin, new_lab, 100)
    assert by_function(run.expect(0)) == dict.fromkeys(NAMES, "passed")
    assert first not in {case.properties["job_id"] for case in run.cases}
