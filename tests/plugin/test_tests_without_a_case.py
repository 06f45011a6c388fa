"""A user's test that would run nowhere is refused, so that it cannot vanish from a green run."""

import re

import pytest

from tests.support.own_checks import DISK, TEST_SPEED, OwnChecks, by_function

pytestmark = pytest.mark.slow

NAMED_LIKE_A_BUNDLED_CHECK = """
    @job
    def throughput(target):
        return measuring("files")

    def test_file_system(throughput):
        assert all(throughput.facts("intact"))
"""
WITH_A_FRAMEWORK = {"plain": {"packages": ["json"]}, "learning": {"packages": ["torch"]}}


@pytest.fixture
def own(admin):
    own = OwnChecks(admin)
    own.will_measure(disk=100, files=100)
    return own


@pytest.mark.parametrize("arguments", [(), ("-n", "2"), ("--collect-only",)], ids=["alone", "xdist", "collect only"])
def test_a_test_that_has_no_case_is_refused_with_the_reason(own, arguments):
    own.write(DISK, TEST_SPEED, NAMED_LIKE_A_BUNDLED_CHECK)
    refusal = own.run(*arguments).expect(4).stderr
    assert "test_file_system" in refusal
    assert "throughput" in refusal
    assert re.search("framework|tensorflow|torch", refusal, re.I)
    assert "test_speed" not in refusal
    assert own.jobs_run("disk") == 0


@pytest.mark.parametrize(
    "fixtures", ["mnist", "disk, mnist", "disk, reference"], ids=["bundled job", "one job of two", "nothing to scale"]
)
def test_every_way_to_have_no_case_is_refused(own, fixtures):
    own.write(DISK, TEST_SPEED, f"def test_lost({fixtures}):\n    assert False\n")
    assert "test_lost" in own.run().expect(4).stderr
    assert own.jobs_run("disk") == 0


def test_a_case_on_one_stack_is_enough(own):
    own.configure(stacks=WITH_A_FRAMEWORK, checks={"throughput": {"nodes": [1]}})
    own.write(NAMED_LIKE_A_BUNDLED_CHECK)
    assert own.run().expect(0).verdicts == {"test_file_system[learning@default/1n]": "passed"}


def test_the_stack_that_has_the_case_may_be_left_out(own):
    own.configure(stacks=WITH_A_FRAMEWORK)
    own.write(DISK, TEST_SPEED, NAMED_LIKE_A_BUNDLED_CHECK)
    assert own.run("--site-stack=plain").expect(0).verdicts == {"test_speed[plain@default]": "passed"}


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_a_test_that_has_no_case_may_be_deselected(own, workers):
    own.write(DISK, TEST_SPEED, NAMED_LIKE_A_BUNDLED_CHECK)
    assert by_function(own.run("-k", "not file_system", *workers).expect(0)) == {"test_speed": "passed"}


def test_a_job_function_may_say_that_it_applies_nowhere(own):
    nowhere = """
        @job
        def tape(target):
            return None

        def test_tape(tape):
            assert False
    """
    own.write(DISK, TEST_SPEED, nowhere)
    own.write('pytest.importorskip("absent_library")', name="test_skipped.py")
    run = own.run(paths=["tests_site", own.folder]).expect(0)
    assert by_function(run) == {"test_script": "passed", "test_speed": "passed"}
    tape, skipped = run.record["not_judged"]
    assert tape == "checks/test_mine.py::test_tape: it has no case, as its job returned None"
    assert skipped.startswith("checks/test_skipped.py: it was skipped whole: could not import 'absent_library'")
    assert "This run is partial" not in run.stdout
    partial = own.run("-k", "speed").expect(0)
    assert partial.record["not_judged"] == []
    assert "This run is partial" in partial.stdout


def test_a_job_that_names_an_unknown_check_is_refused(own):
    own.write(DISK.replace("@job", '@job(check="typo")'), TEST_SPEED)
    run = own.run()
    assert run.status != 0, run.output
    assert "typo" in run.output
    assert own.jobs_run("disk") == 0


def test_a_job_that_names_a_bundled_check_runs(own):
    own.configure(stacks={"plain": {"packages": ["json"]}})
    own.write(DISK.replace("@job", '@job(check="imports")'), TEST_SPEED)
    assert by_function(own.run().expect(0)) == {"test_speed": "passed"}


def test_a_users_own_fixture_may_be_called_reference(own):
    tests = """
        @pytest.fixture
        def reference():
            return 100

        def test_equal(disk, reference):
            assert disk.metric("speed").value == reference

        def test_greater(disk, reference):
            assert disk.metric("speed").value > reference

        def test_without_a_job(reference):
            assert reference == 100
    """
    own.write(DISK, tests)
    assert by_function(own.run().expect(1)) == {
        "test_equal": "passed",
        "test_greater": "wrong-result",
        "test_without_a_job": "passed",
    }
