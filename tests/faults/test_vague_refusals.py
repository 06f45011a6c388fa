"""Clusters whose sbatch prints one text both for a job that is too large and for a submit limit."""

import pytest

from tests.faults.staging import Gate, scripts, verdicts, wrap
from tests.support.own_checks import give_home

VAGUE = "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
GPU_NODES = {"gpu": {"sbatch": {"partition": "gpu"}, "gpus": {"count": 4}}}
REFUSE_FOUR_GPUS = f"""
if grep -qE '^#SBATCH --(gres=gpu:|gpus-per-node=)4$' "${{@: -1}}"; then
    echo "sbatch: error: Batch job submission failed: {VAGUE}" >&2
    exit 1
fi
exec $real "$@"
"""


def test_a_job_that_is_too_large_is_rejected_and_holds_up_no_other(lab_admin):
    """A wrapper stands in for the size limit. Like Slurm, it refuses the job with --test-only too."""
    gate = Gate(give_home(lab_admin))
    wrap(lab_admin, "sbatch", REFUSE_FOUR_GPUS)
    gpus = {"first": 1, "large": 4, "last": 1}
    runs = {name: {"run": gate.line, "ranks_per_node": count} for name, count in gpus.items()}
    going = lab_admin.start_pytest(scripts(lab_admin, runs, node_types=GPU_NODES, checks={"gpus": False}))
    going.until(lambda: gate.arrived(2), "the last job to run beside the first")
    gate.open()
    run = going.wait().expect(1)
    assert verdicts(run) == {"first": "passed", "large": "submit-rejected", "last": "passed"}
    assert VAGUE in run.case("large").message
    assert len(lab_admin.lab.history()) == 2


@pytest.fixture(scope="module")
def limited_lab(start_lab):
    with start_lab(accounting=True) as lab:
        lab.sacctmgr(f"modify user {lab.user} set MaxSubmitJobs=1")
        yield lab


@pytest.fixture
def limited(admin, limited_lab):
    """An admin who may have one job in the queue."""
    mark = limited_lab.begin_test()
    admin.lab = limited_lab
    yield give_home(admin)
    admin.close()
    limited_lab.end_test(mark)


def hide_the_limits_name(admin, on_refusal=":"):
    """Returns a function that gives the refusals so far. `on_refusal` runs before sbatch reports one."""
    refusals = admin.write("refusals", "")
    wrap(
        admin,
        "sbatch",
        f"""
        {{ words=$($real "$@" 2>&1 >&3); status=$?; }} 3>&1
        ((status == 0)) || {{ {on_refusal}; grep -v MaxSubmit <<<"$words" >>{refusals}; }}
        grep -v MaxSubmit <<<"$words" >&2
        exit $status
        """,
    )
    return lambda: refusals.read_text().count(VAGUE)


LATER_JOBS = pytest.mark.parametrize("later", [{}, {"nodes": 2, "sbatch": {"time": "7"}}], ids=["alike", "different"])


@LATER_JOBS
def test_a_submit_limit_only_makes_jobs_wait(limited, later):
    gate, refusals = Gate(limited), hide_the_limits_name(limited)
    runs = {"first": gate.line, "second": {"run": "true", **later}, "third": "true"}
    going = limited.start_pytest(scripts(limited, runs))
    going.until(lambda: refusals() >= 2, "two refusals")
    gate.open()
    assert verdicts(going.wait().expect(0)) == dict.fromkeys(runs, "passed")
    assert len(limited.lab.history()) == 3


@LATER_JOBS
def test_a_submit_limit_that_clears_right_after_the_refusal_rejects_no_job(limited, later):
    gate = Gate(limited)
    let_the_first_end = f"touch {gate.path}/open; while squeue --noheader | grep -q .; do sleep 0.2; done"
    refusals = hide_the_limits_name(limited, let_the_first_end)
    run = limited.pytest(scripts(limited, {"first": gate.line, "second": {"run": "true", **later}}))
    assert refusals() >= 1
    assert verdicts(run) == {"first": "passed", "second": "passed"}
    assert len(limited.lab.history()) == 2
