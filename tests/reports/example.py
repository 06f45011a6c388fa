"""A made-up site with three targets and weeks of history, whose last night is green or red."""

import random

from seatrial.criteria import Criterion
from seatrial.history.recent_runs import RecentRuns
from seatrial.history.regression import amount, regression, with_baselines
from seatrial.record import JobRecord, MetricRecord
from tests.history.runs import case, run

TARGETS = ("tf-2.15@a100", "tf-2.15@v100", "tf-2.19@a100")
WHO = {"user": "admin", "host": "login1", "command": "pytest --site=mine.yaml"}


def resolved(*runs, targets=TARGETS, **settings):
    """A resolved site whose targets all have these runs and settings."""
    checks = {"imports": {"enabled": True, "login": False}, "mnist": {"enabled": True, "min_accuracy": 0.95}}

    def target(name):
        stack, node_type = name.split("@")
        own = {"stack": {"name": stack, "modules": [stack.replace("-", "/")]}, "node_type": {"name": node_type}}
        return {**own, "checks": checks, **settings, "id": name, "runs": list(runs)}

    return {"name": "mine", "scheduler": "slurm", "targets": [target(name) for name in targets]}


def last_night(red, nights=25):
    noise, records = random.Random(0), []
    for night in range(nights + 1):
        broken = red and night == nights
        stack = {"module cuDNN": "9.1.0" if night > 15 else "8.9.5", "system driver": "560.35" if broken else "550.54"}
        stack["version numpy"] = "2.0.1" if broken else "1.26.4"
        past = RecentRuns(reversed(records))
        stacks = {target: {**stack, "version tensorflow": f"{target[3:7]}.1"} for target in TARGETS}
        cases = [_judged(each, past, stacks[target]) for target in TARGETS for each in _cases(target, broken, noise)]
        records.append(run(*cases, night=night, fingerprints=stacks, description="Example", **WHO))
    site = resolved("imports", "mnist", *(f"throughput/resnet/{nodes}n" for nodes in (1, 2, 4)))
    return past.with_trends(records[-1]).model_copy(update={"resolved_site": site})


def _judged(checked, past, stack):
    checked = checked.model_copy(update={"metrics": with_baselines(checked, past)})
    if finding := regression(checked.metrics, "mine"):
        checked = checked.model_copy(update={"outcome": "failure", **vars(finding)})
    return checked.model_copy(update={"changes": past.since(checked, stack)[1]}) if checked.red else checked


def _cases(target, broken, noise):
    if broken and target == TARGETS[2]:
        evidence = ["Traceback (most recent call last):", "  ImportError: numpy.core.umath failed to import"]
        words = {"summary": "a package was built for another NumPy", "advice": "Install `numpy<2`."}
        root = case("test_imports", target, "abi-mismatch", evidence=evidence, jobs=_jobs(target, 1), **words)
        echo = {"outcome": "skipped", "echo_of": root.id}
        speeds = [case(target=target, id=_throughput(target, nodes), **echo) for nodes in (1, 2, 4)]
        return [root, case("test_mnist_converges", target, **echo), *speeds]
    curves = {"loss": (0.9, 0.3, 0.2), "test_accuracy": (0.9, 0.95, 0.97)}
    accuracy = MetricRecord(name="accuracy", value=noise.gauss(0.97, 0.002))
    imported = Criterion("tensorflow", f"version {target[3:7]}.*", f"{target[3:7]}.1", "met")
    learnt = Criterion("accuracy", "at least 0.95", amount(accuracy.value), "met")
    cases = [
        case("test_imports", target, criteria=[imported], jobs=_jobs(target, 1)),
        case(
            "test_mnist_converges", target, curves=curves, metrics=[accuracy], criteria=[learnt], jobs=_jobs(target, 1)
        ),
    ]
    for nodes in (1, 2, 4):
        each = 800 * noise.gauss(1, 0.01) * (0.7 if broken and target == TARGETS[0] and nodes == 4 else 1 - nodes / 50)
        metrics = [
            MetricRecord(name="images_per_second", value=each * 4 * nodes, unit="images/s"),
            MetricRecord(name="per_device", value=each, unit="images/s", better="higher"),
        ]
        fast = Criterion("per_device", "at least 500 images/s", amount(each, "images/s"), "met")
        fields = {
            "variant": "resnet",
            "node_count": nodes,
            "metrics": metrics,
            "criteria": [fast],
            "jobs": _jobs(target, nodes),
        }
        cases.append(case(target=target, id=_throughput(target, nodes), **fields))
    return cases


def _throughput(target, nodes):
    return f"tests_site/test_throughput.py::test_throughput[{target}/resnet/{nodes}n]"


def _jobs(target, nodes):
    folder, names = f"/scratch/run/{target}-{nodes}", [f"g{number + 1}" for number in range(nodes)]
    return [JobRecord(id=str(4710 + nodes), nodes=names, seconds=41, script=f"{folder}/job.sh", logs=[f"{folder}/log"])]
