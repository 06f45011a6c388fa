"""A short pass of the fault tests on this machine's own Slurm, as root. Outside their folder they get that cluster."""

from tests.faults.test_endings import test_a_dead_node_is_named, test_an_exit_status_or_a_lost_rank_is_no_pass
from tests.faults.test_queue import (
    test_a_job_that_can_never_start_is_cancelled_with_the_reason,
    test_a_refused_job_is_an_error_in_sbatchs_own_words,
)
from tests.faults.test_stopping import test_the_next_run_warns_of_leftovers_and_cancel_clears_them

__all__ = [
    "test_a_dead_node_is_named",
    "test_a_job_that_can_never_start_is_cancelled_with_the_reason",
    "test_a_refused_job_is_an_error_in_sbatchs_own_words",
    "test_an_exit_status_or_a_lost_rank_is_no_pass",
    "test_the_next_run_warns_of_leftovers_and_cancel_clears_them",
]
