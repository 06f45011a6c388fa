from seatrial import JobResult, Target
from seatrial.assertions import assert_script_metrics


def test_script(script: JobResult, target: Target) -> None:
    """The site's own program succeeds, and the numbers that it prints are within their bounds."""
    assert_script_metrics(script, target.scripts[target.variant or ""].metrics)
