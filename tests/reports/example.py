"""A made-up site with three targets and weeks of history, whose last night is green or red."""

import random

from seatrial.history.recent_runs import RecentRuns
from seatrial.history.regression import regression, with_baselines
from seatrial.record import JobRecord, MetricRecord
from tests.history.runs import case, run

TARGETS = ("tf-2.15@a100", "tf-2.15@v100", "tf-2.19@a100")
JOB = JobRecord(id="4711", nodes=("g1", "g2"), seconds=41, script="/scratch/run/job.sh", logs=("/scratch/run/job.log",))


def last_night(red, nights=25):
    noise, records = random.Random(0), []
    for night in range(nights + 1):
        broken = red and night == nights
        stack = {"module tensorflow": "2.15", "version cudnn": "9.1.0" if night > 15 else "8.9.5"}
        stack["version numpy"] = "2.0.1" if broken else "1.26.4"
        past = RecentRuns(reversed(records))
        cases = [_judged(each, past, stack) for target in TARGETS for each in _cases(target, broken, noise)]
        records.append(run(*cases, night=night, fingerprints=dict.fromkeys(TARGETS, stack), description="Example"))
    return past.with_trends(records[-1])


def _judged(checked, past, stack):
    checked = checked.model_copy(update={"metrics": with_baselines(checked, past)})
    if finding := regression(checked.metrics, "mine"):
        checked = checked.model_copy(update={"outcome": "failure", **vars(finding)})
    return checked.model_copy(update={"changes": past.since(checked, stack)[1]}) if checked.red else checked


def _cases(target, broken, noise):
    if broken and target == TARGETS[2]:
        evidence = ["Traceback (most recent call last):", "  ImportError: numpy.core.umath failed to import"]
        root = case("test_imports", target, "abi-mismatch", evidence=evidence, advice="Pin numpy.", jobs=[JOB])
        return [root, case("test_mnist_converges", target, outcome="skipped", echo_of=root.id)]
    curves = {"loss": (0.9, 0.3, 0.2), "test_accuracy": (0.9, 0.95, 0.97)}
    accuracy = MetricRecord(name="accuracy", value=noise.gauss(0.97, 0.002))
    cases = [case("test_imports", target), case("test_mnist_converges", target, curves=curves, metrics=[accuracy])]
    for nodes in (1, 2, 4):
        each = 800 * noise.gauss(1, 0.01) * (0.7 if broken and target == TARGETS[0] and nodes == 4 else 1 - nodes / 50)
        metrics = [
            MetricRecord(name="images_per_second", value=each * 4 * nodes, unit="images/s"),
            MetricRecord(name="per_device", value=each, unit="images/s", better="higher"),
        ]
        name = f"tests_site/test_throughput.py::test_throughput[{target}/resnet/{nodes}n]"
        cases.append(case(target=target, id=name, variant="resnet", node_count=nodes, metrics=metrics, jobs=[JOB]))
    return cases
