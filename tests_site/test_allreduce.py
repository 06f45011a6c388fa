import pytest

from seatrial import JobResult, Target
from seatrial.assertions import assert_collectives


def test_allreduce(allreduce: JobResult, target: Target) -> None:
    """Allreduce, allgather and broadcast give every rank the exact result, at the speed that the site expects."""
    if allreduce.shape.ranks < 2:
        pytest.skip("one rank has no other to talk to: raise checks.allreduce.nodes or ranks_per_node")
    assert_collectives(allreduce)
    floor, ceiling = target.checks.allreduce.min_bandwidth, target.checks.allreduce.max_latency
    allreduce.metric("bus_bandwidth").assert_at_least(floor and floor / 1e9)
    allreduce.metric("latency").assert_at_most(ceiling and ceiling * 1e6)
