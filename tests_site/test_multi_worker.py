from seatrial import JobResult, Target
from seatrial.assertions import assert_trained_together


def test_multi_worker_converges(multi_worker: JobResult, target: Target) -> None:
    """Keras's fit under MultiWorkerMirroredStrategy uses every device, learns, and keeps the workers' weights equal."""
    assert_trained_together(multi_worker)
    multi_worker.metric("accuracy").assert_at_least(target.checks.multi_worker.min_accuracy)
