from seatrial import JobResult, Target
from seatrial.assertions import assert_gpus


def test_gpus(gpus: JobResult, target: Target) -> None:
    """The vendor's tool sees the GPUs of the site file. A framework sees them too, and multiplies correctly on each."""
    assert target.node_type.gpus
    assert_gpus(gpus, target.node_type.gpus)
