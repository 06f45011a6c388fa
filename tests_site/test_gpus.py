from seatrial import JobResult, Target
from seatrial.assertions import assert_gpus


def test_gpus(gpus: JobResult, target: Target) -> None:
    """The framework and the vendor's tool see the GPUs of the site file, and each multiplies correctly."""
    assert target.node_type.gpus
    assert_gpus(gpus, target.node_type.gpus)
