"""A slow job is measured again before any test sees it, and every test gets the value that stands."""

import pytest

from tests.support.own_checks import (
    DISK,
    TEST_INTACT,
    TEST_SPEED,
    OwnChecks,
    by_function,
    measuring_script,
    recorded_metric,
)

pytestmark = pytest.mark.slow

READERS = """
    def test_floor(disk):
        disk.metric("speed").assert_at_least(90)

    def test_assert(disk):
        assert disk.metric("speed").value > 90

    @pytest.fixture
    def speed(disk):
        return disk.metric("speed").value

    def test_derived(disk, speed):
        disk.record(Metric("seen", speed))
"""
SCALING = """
    @job(check="throughput")
    def training(target):
        return measuring(f"on_{target.nodes}", nodes=target.nodes)

    def test_speed(training):
        training.metric("speed").assert_at_least(1)

    def test_scaling(training, reference, target):
        ratio = training.metric("speed").value / reference.metric("speed").value
        efficiency = training.record(Metric("efficiency", ratio))
        efficiency.assert_at_least(target.checks.throughput.min_efficiency, Cause.POOR_SCALING)
"""


@pytest.mark.parametrize(
    ("readings", "workers"),
    [([99], ()), ([70, 99], ()), ([70, 71, 99], ("-n", "2"))],
    ids=["healthy", "slow once", "slow twice under xdist"],
)
def test_every_test_gets_the_value_that_stands(admin, readings, workers):
    own = OwnChecks(admin)
    own.write(DISK, READERS)
    own.will_measure(disk=100)
    own.learn()
    own.will_measure(disk=readings)
    run = own.run(*workers).expect(0)
    assert recorded_metric(run, "test_derived", "seen")["value"] == 99
    assert [recorded_metric(run, name, "speed")["value"] for name in by_function(run)] == [99, 99, 99]
    assert len({case.properties["job_id"] for case in run.cases}) == 1
    assert own.jobs_run("disk") == len(readings)


@pytest.mark.parametrize(
    ("readings", "verdict"),
    [
        ([70, 99], "passed"),
        (["70 damaged", 99], "wrong-result"),
        ([70, "71 damaged", 99], "wrong-result"),
        ([70, "99 damaged"], "wrong-result"),
    ],
    ids=["none", "the first", "the second of three", "the one that stands"],
)
def test_a_wrong_fact_in_any_measurement_fails_the_test(admin, readings, verdict):
    own = OwnChecks(admin)
    own.write(DISK, TEST_SPEED, TEST_INTACT)
    own.will_measure(disk=100)
    own.learn()
    own.will_measure(disk=readings)
    assert by_function(own.run()) == {"test_speed": "passed", "test_intact": verdict}


@pytest.mark.parametrize(
    ("on_1", "on_2", "verdict"),
    [
        ([100], [95], "passed"),
        ([100], [60], "poor-scaling"),
        ([50, 100], [60], "poor-scaling"),
        ([100], [50, 95], "passed"),
    ],
    ids=["good", "poor", "poor with a fluke on the smaller job", "good with a fluke on the larger job"],
)
def test_scaling_is_judged_on_the_values_that_stand(admin, on_1, on_2, verdict):
    own = OwnChecks(admin, stacks={"learning": {"packages": ["torch"]}})
    own.write(SCALING)
    own.will_measure(on_1=on_1[-1], on_2=on_2[-1])
    own.learn()
    own.configure(checks={"throughput": {"min_efficiency": 0.85}})
    own.will_measure(on_1=on_1, on_2=on_2)
    run = own.run()
    assert run.verdicts == {
        "test_speed[learning@default/1n]": "passed",
        "test_speed[learning@default/2n]": "passed",
        "test_scaling[learning@default/2n]": verdict,
    }
    assert recorded_metric(run, "test_scaling", "efficiency")["value"] == pytest.approx(on_2[-1] / on_1[-1])
    assert (own.jobs_run("on_1"), own.jobs_run("on_2")) == (len(on_1), len(on_2))


@pytest.mark.parametrize("on_1", [[100], [50, 100]], ids=["steady", "a fluke on the smaller job"])
def test_poor_scaling_is_found_when_it_is_run_alone(admin, on_1):
    """As with --lf, or the rerun command under the failure."""
    own = OwnChecks(admin, stacks={"learning": {"packages": ["torch"]}})
    own.write(SCALING)
    own.will_measure(on_1=100, on_2=60)
    own.learn()
    own.configure(checks={"throughput": {"min_efficiency": 0.85}})
    own.will_measure(on_1=on_1, on_2=60)
    assert by_function(own.run("-k", "test_scaling").expect(1)) == {"test_scaling": "poor-scaling"}


def test_second_measurements_are_in_the_queue_together(lab_admin):
    own = OwnChecks(lab_admin, scripts={name: measuring_script(name) for name in ("read", "write")})
    own.write(DISK, TEST_SPEED, (DISK + TEST_SPEED).replace("disk", "tape").replace("test_speed", "test_tape"))
    names, paths = ("read", "write", "disk", "tape"), ["tests_site", own.folder]
    own.will_measure(**dict.fromkeys(names, 100))
    own.learn(paths=paths)
    own.will_measure(**{name: [70, "99 held"] for name in names})
    going = own.start(paths=paths)
    again = going.until(lambda: own.gate.arrived(len(names)), "all second measurements to run at once")
    assert set(again) <= {job.id for job in lab_admin.lab.queue()}
    own.gate.open()
    assert {case.properties["job_id"] for case in going.wait().expect(0).cases} == set(again)
