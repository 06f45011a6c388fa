"""sites/lab.yaml: real Horovod across two nodes under srun, mpirun or horovodrun, with and without xdist's workers."""

import contextlib
import re

import pytest

from tests.support.admin import Admin
from tests.support.machine import mpi_stack_path

METRICS = {
    "test_imports[tensorflow@cpu]": (),
    "test_mnist_converges[tensorflow@cpu]": ("accuracy", "loss"),
    "test_allreduce[tensorflow@cpu]": ("latency", "bus_bandwidth"),
    "test_throughput[tensorflow@cpu/1n]": ("images_per_second", "per_device"),
    "test_throughput[tensorflow@cpu/2n]": ("images_per_second", "per_device"),
    "test_scaling[tensorflow@cpu/2n]": ("efficiency",),
}


@pytest.fixture(scope="module")
def run_lab(start_lab, tmp_path_factory, stack):
    """Gives a run's outcome, and the jobs that Slurm saw in it. Each run has a history of its own."""
    mpi_stack_path()
    with start_lab(nodes=2, ssh=True) as lab:

        def run(*arguments):
            lab.begin_test()
            with contextlib.closing(Admin(tmp_path_factory.mktemp("admin"), lab)) as admin:
                outcome = admin.pytest("lab", *arguments, timeout=1500).expect(0)
            lab.wait_until_empty()
            return outcome, lab.history()

        yield run


@pytest.fixture(scope="module")
def alone(run_lab):
    return run_lab()


def names_of(jobs):
    """Without seatrial-RUN-ATTEMPT-, in front."""
    return sorted(job.name.split("-", 3)[3] for job in jobs)


def assert_reported_as_slurm_saw(run, jobs):
    assert run.verdicts == dict.fromkeys(METRICS, "passed")
    assert [job.state for job in jobs] == ["COMPLETED"] * 5
    reported = {(case.properties["job_id"], case.properties["nodes"]) for case in run.cases}
    assert reported == {(job.id, job.nodes) for job in jobs}
    for case in run.cases:
        assert all(float(case.properties[name]) > 0 for name in METRICS[case.name]), case.properties
        assert case.time > 0
    assert (
        run.case("allreduce").properties["nodes"] == run.case("test_throughput", "2n").properties["nodes"] == "n[1-2]"
    )


def test_every_check_passes_and_junit_has_its_job_nodes_and_metrics(alone):
    run, jobs = alone
    assert_reported_as_slurm_saw(run, jobs)
    one, two = (float(run.case("test_throughput", count).properties["per_device"]) for count in ("1n", "2n"))
    assert float(run.case("scaling").properties["efficiency"]) == pytest.approx(two / one)
    assert float(run.case("mnist").properties["accuracy"]) >= 0.95


@pytest.mark.long
def test_two_workers_submit_the_same_jobs_once(alone, run_lab):
    run, jobs = run_lab("-n", "2")
    assert "2 workers" in run.stdout
    assert_reported_as_slurm_saw(run, jobs)
    assert names_of(jobs) == names_of(alone[1])


def test_mpirun_starts_the_ranks_on_both_nodes(run_lab):
    # Debian's Open MPI 5 puts /usr/bin first on the other nodes, unless it is told to pass PATH on.
    run, _ = run_lab("--site-set=stacks.tensorflow.launcher=mpirun -x PATH", "-k", "allreduce")
    assert run.case("allreduce").properties["nodes"] == "n[1-2]"
    assert "mpirun -np 2 " in next(run.folder.glob("jobs/*/job.sh")).read_text()


def test_horovodrun_reaches_the_other_node_through_ssh(run_lab):
    run, _ = run_lab("--site-set=stacks.tensorflow.launcher=horovodrun --gloo", "-k", "allreduce")
    hosts = [
        re.search(r'"host": "(\w+)"', log.read_text())[1] for log in sorted(run.folder.glob("jobs/*/*.rank-*.log"))
    ]
    assert hosts == ["n1", "n2"]
