"""A site's own tests may use pytest as any other tests do."""

import pytest

from tests.support.own_checks import DISK, TEST_SPEED, OwnChecks, by_function

pytestmark = pytest.mark.slow

SUBTESTS = """
    def test_parts(disk, subtests):
        with subtests.test("not here"):
            pytest.skip("no such device")
        with subtests.test("speed"):
            disk.metric("speed").assert_at_least(1)
"""
OWN_FIGURE = """
    def test_total(disk):
        disk.record(Metric("speed", 8 * disk.metric("speed").value, better="higher"))
"""
FACTORY = """
    def make(line):
        @job
        def made(target):
            return Job(run=line)
        return made

    one, other = make("true"), make({!r})
    def test_one(one): assert one.ranks
    def test_other(other): assert other.ranks
"""


def test_a_skipped_subtest_hides_neither_a_pass_nor_a_regression(admin):
    own = OwnChecks(admin)
    own.write(DISK, SUBTESTS)
    own.will_measure(disk=100)
    assert by_function(own.learn()) == {"test_parts": "passed"}
    own.will_measure(disk=10)
    assert by_function(own.run().expect(1)) == {"test_parts": "regression"}


def test_a_test_cannot_change_the_facts_that_the_next_one_sees(admin):
    own = OwnChecks(admin)
    meddle = (
        "def test_meddles(disk):\n    disk.ranks[0].facts['intact'] = True\n    assert disk.facts('intact') == [True]"
    )
    own.write(DISK, meddle, "def test_intact(disk):\n    assert all(disk.facts('intact'))")
    own.will_measure(disk="100 damaged")
    assert by_function(own.run().expect(1)) == {"test_meddles": "passed", "test_intact": "wrong-result"}


def test_a_figure_under_the_name_of_a_jobs_speed_is_no_baseline_for_that_speed(admin):
    own = OwnChecks(admin)
    own.write(DISK, OWN_FIGURE, TEST_SPEED)
    own.will_measure(disk=100)
    own.learn()
    own.run().expect(0)
    assert own.jobs_run("disk") == 2
    own.will_measure(disk=70)
    assert by_function(own.run().expect(1)) == {"test_total": "regression", "test_speed": "regression"}


@pytest.mark.parametrize(("line", "status"), [("exit 1", 4), ("true", 0)])
def test_two_different_jobs_from_one_function_are_refused(admin, line, status):
    own = OwnChecks(admin)
    own.write(FACTORY.format(line))
    assert ("functions called made" in own.run().expect(status).stderr) is bool(status)


def test_exitfirst_reports_a_module_fixture_that_fails_to_end(admin):
    own = OwnChecks(admin)
    fixture = "@pytest.fixture(scope='module')\ndef mount():\n    yield\n    raise OSError('still busy')"
    own.write(fixture, *(f"def test_{name}(target, mount):\n    assert not target" for name in "ab"))
    run = own.run("-x").expect(1)
    assert by_function(run) == {"test_a": "wrong-result", "test_b": "interrupted"}
    assert ("still busy" in run.stdout, run.stderr) == (True, "")
