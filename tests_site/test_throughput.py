from seatrial import Cause, JobResult, Metric, Target
from seatrial.assertions import assert_trained_together


def test_throughput(throughput: JobResult, target: Target) -> None:
    """A CNN trains on all devices together, at the speed that the site expects of each."""
    assert_trained_together(throughput)
    floor = target.checks.throughput.min_per_device
    throughput.metric("per_device").assert_at_least(floor)
    throughput.metric("images_per_second").assert_at_least(floor and floor * throughput.facts("replicas")[0])


def test_scaling(throughput: JobResult, reference: JobResult, target: Target) -> None:
    """Each device keeps most of the speed that it has on the fewest nodes."""
    ratio = throughput.metric("per_device").value / reference.metric("per_device").value
    efficiency = throughput.record(Metric("efficiency", ratio))
    efficiency.assert_at_least(target.checks.throughput.min_efficiency, Cause.POOR_SCALING)
