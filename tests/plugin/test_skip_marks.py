"""A test that pytest will not run costs no job."""

import pytest

from tests.support.own_checks import DISK, TEST_SPEED, OwnChecks, by_function

pytestmark = pytest.mark.slow

NOT_RUN = {
    "skip": "skip(reason='no')",
    "true_condition": "skipif(True, reason='no')",
    "true_string": "skipif('os.sep == \"/\"')",
    "xfail_without_running": "xfail(run=False, reason='no')",
}
RUN = {
    "false_condition": "skipif(False, reason='no')",
    "false_string": "skipif('os.sep != \"/\"')",
    "xfail_that_does_not_apply": "xfail(False, run=False, reason='no')",
}


def marked(name, mark):
    return f"""
        @job
        def {name}(target):
            return measuring("{name}")

        @pytest.mark.{mark}
        def test_{name}({name}):
            assert all({name}.facts("intact"))
    """


def run_marked(admin, marks):
    """Returns the verdicts and the job count by name. A last test keeps the run going until earlier jobs have run."""
    own = OwnChecks(admin)
    own.write(*(marked(name, mark) for name, mark in marks.items()), DISK, TEST_SPEED)
    own.will_measure(disk=100, **dict.fromkeys(marks, 100))
    verdicts = by_function(own.run().expect(0))
    return {name: (verdicts[f"test_{name}"], own.jobs_run(name)) for name in marks}


def test_the_job_of_a_skipped_test_is_not_submitted(admin):
    assert run_marked(admin, NOT_RUN) == dict.fromkeys(NOT_RUN, ("skipped", 0))


def test_a_mark_that_does_not_apply_leaves_the_job_alone(admin):
    assert run_marked(admin, RUN) == dict.fromkeys(RUN, ("passed", 1))


def test_a_job_that_a_skipped_test_shares_still_runs_for_the_other(admin):
    own = OwnChecks(admin)
    own.write(DISK, "@pytest.mark.skipif(True, reason='no')\ndef test_never(disk):\n    assert False\n", TEST_SPEED)
    own.will_measure(disk=100)
    assert by_function(own.run().expect(0)) == {"test_never": "skipped", "test_speed": "passed"}
    assert own.jobs_run("disk") == 1
