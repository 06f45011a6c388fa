"""A job's options decide which runs are comparable, and a secret among them is never stored."""

import json

import pytest

from tests.support.own_checks import TEST_SPEED, OwnChecks, by_function, recorded_metric

pytestmark = pytest.mark.slow

JOB = """
    import json

    @job
    def disk(target):
        return measuring("disk", **json.loads(os.environ["OPTIONS"]))
"""


def options(**values):
    return {"OPTIONS": json.dumps(values)}


@pytest.fixture
def own(admin):
    """A baseline of 100 for 512 tokens. The job now measures 10."""
    own = OwnChecks(admin)
    own.write(JOB, TEST_SPEED)
    own.will_measure(disk=100)
    own.learn(env=options(tokens=512, api_token="hunter1"))
    own.will_measure(disk=10)
    return own


def test_another_number_of_tokens_has_a_baseline_of_its_own(own):
    run = own.run(env=options(tokens=8192, api_token="hunter1")).expect(0)
    assert recorded_metric(run, "test_speed", "speed")["baseline"]["runs"] == 0


def test_a_new_secret_keeps_the_baseline_and_neither_is_stored(own):
    run = own.run(env=options(tokens=512, api_token="hunter2")).expect(1)
    assert by_function(run) == {"test_speed": "regression"}
    own.admin.seatrial("accept", own.site, "--reason=slower disks").expect(0)
    stored = [*own.admin.folder.glob("work/mine/*/run.json"), *own.history.rglob("*.json")]
    assert len(stored) > 12
    assert [path for path in stored if "hunter" in path.read_text()] == []
