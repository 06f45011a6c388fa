"""Break one thing that a healthy site declares: the run is red, or it says that this thing was not judged.

The framework, nvidia-smi and `module` are stand-ins. They show the machine that the test describes.
"""

import json
import random
import re
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from seatrial.site.checks import CHECKS
from seatrial.site.parsing.grammar import ListOf, MapOf, SectionRule, site_rule
from tests.support.own_checks import give_home

SEEDS = range(4)
ACCOUNT = Path(__file__).with_name("h200") / "nvidia-smi-q.xml"
HEALTHY = {
    "tool": "nvidia-smi",
    "gpus": 1,
    "model": "NVIDIA H200",
    "memory": 143771,
    "capability": "9.0",
    "modules": "arch/1 dummy/1.2",
    "version": "1.2",
    "nccl": True,
    "network": "IB",
    "mnist": 0.99,
    "imdb": 0.99,
    "multi_worker": 0.99,
    "training": 1.0,
    "tokens": 1000,
    "latency": 20,
    "bandwidth": 100,
    "allgather": 100,
    "reduce-scatter": 100,
    "all-to-all": 100,
    "speed": 1000,
    "efficiency": 0.95,
    "script": "echo rate 50 error 0.001",
    "test": "def test_mine():\n    assert True\n",
}
SITE = """
    scheduler: local
    tests: [checks]
    node_types:
      gpu:
        modules: [arch/1]
        gpus: {count: 1, vendor: nvidia, model: H200, memory: 141 GiB, capability: 9.0}
    stacks:
      one:
        modules: [dummy]
        python: $PYTHON
        env: {PATH: "$SEATRIAL_SITE_DIR/bin:$PATH", PYTHONPATH: $SEATRIAL_SITE_DIR/lib}
        packages: {dummy: "<2"}
        module_versions: {dummy: 'dummy/(.*)'}
        expect: {nccl: true, transport: infiniband}
    checks:
      mnist: {min_accuracy: 0.98}
      imdb: {min_accuracy: 0.98, data: reviews}
      multi_worker: {min_accuracy: 0.98}
      allreduce:
        min_bandwidth: 50 GB/s
        max_latency: 30 us
        collectives: [allgather, reduce-scatter, all-to-all]
        min_allgather_bandwidth: 40 GB/s
        min_reduce_scatter_bandwidth: 30 GB/s
        min_all_to_all_bandwidth: 20 GB/s
      throughput: {min_per_device: 500, min_efficiency: 80%}
      training: {min_accuracy: 0.98, min_per_device: 500}
    scripts:
      bench:
        run: bash "$SEATRIAL_SITE_DIR/bench.sh"
        metrics:
          rate: {pattern: 'rate (\\S+)', better: higher, min: 10}
          error: {pattern: 'error (\\S+)', min: 0, max: 0.01}
"""
PROFILE = """
    unset BASH_ENV
    module() {
        for name in %s; do
            if [[ $name == "$2"* ]]; then export LOADEDMODULES=$LOADEDMODULES:$name; return; fi
        done
        return 1
    }
"""


def off(*checks):
    return tuple(f"--site-set=stacks.one.checks.{check}=false" for check in checks)


class Fault(NamedTuple):
    machine: dict
    cause: str
    """Of the red case, while the site checks all that it can."""
    hidden_by: tuple = ()
    """Options with which nothing can find the fault."""
    subject: str = ""
    """What the run must then name as not judged."""


def of_gpus(cause="gpu-mismatch", **machine):
    return Fault(machine, cause, off("gpus"), "its GPUs")


def of_bound(key, cause, **machine):
    return {f"checks.{key}": Fault(machine, cause, off(key.partition(".")[0]), f"checks.{key}")}


COLLECTIVES = ("allreduce", "throughput", "multi_worker", "training")
FAULTS = {
    "node_types.gpus.count": of_gpus(gpus=2),
    "node_types.gpus.vendor": of_gpus("gpu-fault", tool="amd-smi"),
    "node_types.gpus.model": of_gpus(model="NVIDIA H100"),
    "node_types.gpus.memory": of_gpus(memory=81559),
    "node_types.gpus.capability": of_gpus(capability="8.0"),
    "node_types.modules": Fault({"modules": "dummy/1.2"}, "module-missing"),
    "stacks.modules": Fault({"modules": "arch/1"}, "module-missing"),
    "stacks.packages": Fault(
        {"version": "2.0", "modules": "arch/1 dummy/2.0"}, "version-mismatch", off("imports"), "packages (dummy)"
    ),
    "stacks.module_versions": Fault({"version": "1.3"}, "version-mismatch", off("imports"), "module_versions (dummy)"),
    "stacks.expect.nccl": Fault(
        {"nccl": False}, "slow-transport", off("gpus", "mnist", "imdb", *COLLECTIVES), "expect.nccl"
    ),
    "stacks.expect.transport": Fault({"network": "Socket"}, "slow-transport", off(*COLLECTIVES), "expect.transport"),
    **of_bound("mnist.min_accuracy", "not-converged", mnist=0.97),
    **of_bound("imdb.min_accuracy", "not-converged", imdb=0.97),
    **of_bound("multi_worker.min_accuracy", "not-converged", multi_worker=0.97),
    **of_bound("allreduce.min_bandwidth", "too-slow", bandwidth=49),
    **of_bound("allreduce.max_latency", "too-slow", latency=31),
    "checks.allreduce.min_allgather_bandwidth": Fault({"allgather": 39}, "too-slow"),
    "checks.allreduce.min_reduce_scatter_bandwidth": Fault({"reduce-scatter": 29}, "too-slow"),
    "checks.allreduce.min_all_to_all_bandwidth": Fault({"all-to-all": 19}, "too-slow"),
    **of_bound("throughput.min_per_device", "too-slow", speed=499),
    **of_bound("throughput.min_efficiency", "poor-scaling", efficiency=0.79),
    **of_bound("training.min_accuracy", "not-converged", training=0.97),
    **of_bound("training.min_per_device", "too-slow", tokens=499),
    "scripts.run": Fault(
        {"script": "echo rate 50 error 0; exit 1"}, "unknown", ("--ignore-glob=/*/test_scripts.py",), "one@gpu/bench"
    ),
    "scripts.metrics.pattern": Fault({"script": "echo error 0"}, "wrong-result"),
    "scripts.metrics.min": Fault({"script": "echo rate 9 error 0"}, "too-slow"),
    "scripts.metrics.max": Fault({"script": "echo rate 50 error 0.02"}, "out-of-range"),
    "scripts.metrics.better": Fault(
        {"script": "echo rate 1 error 0"}, "too-slow", ("--site-set=scripts.bench.metrics.rate.min=null",), "rate (1)"
    ),
    "tests": Fault(
        {"test": "def test_mine():\n    assert False\n"}, "wrong-result", ("--ignore-glob=*/test_mine.py",), "tests: "
    ),
}
"""For each key that states an expectation, a machine that does not meet it."""

NO_EXPECTATION = {
    "": "description extends scheduler workdir history keep_runs metrics_file notify pack pass_env profile sbatch",
    "limits.": "queue_wait stall start jobs retries gpu_hours scheduler_outage results_grace",
    "node_types.": "cpus sbatch gpus.request gpus.type gpus.ignore",
    "stacks.": "node_types sbatch purge module_paths venv conda python env unset setup launcher expect.transport_names",
    "stacks.container.": "image binds options runtime command",
    "checks.imports.": "nodes ranks_per_node login",
    "checks.mnist.": "model data epochs batch learning_rate seed",
    "checks.imdb.": "data epochs batch learning_rate seed",
    "checks.multi_worker.": "nodes ranks_per_node resolver epochs batch learning_rate seed",
    "checks.allreduce.": "nodes ranks_per_node size sizes collectives rounds",
    "checks.throughput.": "nodes ranks_per_node strategy model batch image_size data warmup rounds steps precision",
    "checks.compile.": "nodes ranks_per_node",
    "checks.training.": "nodes ranks_per_node size precision checkpoint workers steps seed",
    "checks.hardware.": "load memory rails",
    "checks.CHECK.": "enabled sbatch",
    "scripts.": "stacks node_types nodes ranks_per_node sbatch stall metrics.unit markers",
    "known.": "check cause ticket until",
    "signatures.": "cause pattern summary advice",
    "sweep.": "budget wait pairs power_up sbatch",
}
"""These say what to run, where and how. A job that cannot do as they say fails by itself."""
OF_A_SWEEP = {"sweep.min_coverage", "sweep.tolerance"}
"""These count only with --site-sweep, which needs Slurm's nodes. tests/sweep/ breaks them."""
OF_HARDWARE = {f"checks.hardware.{key}" for key in ("agreement", *CHECKS["hardware"].speeds.values())}
"""These need several GPUs. tests/hardware/ breaks them."""
OF_OUTPUT = {"scripts.forbid", "scripts.format", "scripts.metrics.take"}
"""test_take_and_forbid.py and test_benchmark_tables.py break these."""


def leaves(rule, path=""):
    if isinstance(rule, SectionRule):
        return {leaf for name, inner in rule.fields.items() for leaf in leaves(inner, f"{path}.{name}")}
    if isinstance(rule, MapOf | ListOf):
        return leaves(rule.value if isinstance(rule, MapOf) else rule.item, path)
    key = re.sub(r"^(stacks|node_types)\.(?=checks\.)|variants\.", "", path[1:])
    return {re.sub(r"^checks\.\w+(?=\.(enabled|sbatch)$)", "checks.CHECK", key)}


def test_every_key_is_broken_here_or_states_no_expectation():
    others = [prefix + name for prefix, names in NO_EXPECTATION.items() for name in names.split()]
    assert sorted(leaves(site_rule())) == sorted([*FAULTS, *OF_A_SWEEP, *OF_HARDWARE, *OF_OUTPUT, *others])


def run_on(admin, changes, *options):
    machine = HEALTHY | changes
    give_home(admin).write("home/.bash_profile", PROFILE % machine["modules"])
    row = "{model}, {memory} MiB, GPU-1, 00000000:00:06.0, {capability}".format(**machine)
    header = (Path(__file__).with_name("h200") / "nvidia-smi.csv").read_text().splitlines()[0]
    listing = "\n".join([header, *(f"{number}, {row}" for number in range(machine["gpus"]))])
    admin.write(
        f"bin/{machine['tool']}", f"#!/bin/sh\n[ x$1 != x-q ] || exec cat '{ACCOUNT}'\necho '{listing}'\n"
    ).chmod(0o755)
    admin.write("lib/dummy.py", f"__version__ = {machine['version']!r}\n")
    admin.write("bench.sh", machine["script"])
    admin.write("checks/test_mine.py", machine["test"])
    admin.write("machine.json", json.dumps(machine))
    env = {"PYTHON": sys.executable, "PYTHONPATH": Path(__file__).with_name("stand_ins") / "dummy"}
    return admin.pytest(admin.site(SITE), "-p", "dummy_row", *options, env=env)


def caveats(run):
    return [*run.record["not_judged"], *(case.properties.get("not_judged", "") for case in run.cases)]


def assert_not_silently_green(admin, key, hidden):
    fault = FAULTS[key]
    if hidden:
        run = run_on(admin, fault.machine, *fault.hidden_by).expect(0)
        assert any(fault.subject in line for line in caveats(run)), (key, caveats(run))
    else:
        run = run_on(admin, fault.machine).expect(1)
        assert set(run.verdicts.values()) - {"passed", "skipped"} == {fault.cause}, key


WAYS = [(key, hidden) for key, fault in FAULTS.items() for hidden in (False, True) if fault.hidden_by or not hidden]


@pytest.mark.slow
def test_the_healthy_site_passes_strictly_on_its_first_day(admin):
    run = run_on(admin, {}, "--site-strict").expect(0)
    assert list(run.verdicts.values()) == ["passed"] * 12
    proved = {(each["subject"], each["demanded"]) for case in run.record["cases"] for each in case["criteria"]}
    assert {
        ("images_per_second", "at least 1000 images/s"),
        ("latency", "at most 30 us"),
        ("per_device", "at least 500 tokens/s"),
        ("GPU count", "1"),
        ("GPU model", "H200"),
        ("GPU memory", "141.00 GiB"),
        ("GPU capability", "9.0"),
        ("GPU product", "exactly numpy's"),
    } <= proved


@pytest.mark.slow
def test_speeds_and_scaling_without_a_bound_are_said_not_to_be_judged(admin):
    keys = "allreduce.min_bandwidth allreduce.max_latency throughput.min_per_device throughput.min_efficiency"
    options = [f"--site-set=checks.{key}=null" for key in keys.split()]
    slow = {"bandwidth": 1, "efficiency": 0.1}
    run = run_on(admin, slow, *options, "-k", "allreduce or throughput", "--site-strict").expect(1)
    assert set(run.verdicts.values()) == {"passed"}
    for name, subjects in {
        "test_allreduce": ("bus_bandwidth", "latency"),
        "test_throughput[one@gpu/2n]": ("per_device", "images_per_second"),
        "test_scaling": ("efficiency",),
    }.items():
        assert all(subject in run.case(name).properties["not_judged"] for subject in subjects)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_fault_is_never_silently_green(admin, seed):
    assert_not_silently_green(admin, *random.Random(seed).choice(WAYS))


@pytest.mark.long
@pytest.mark.parametrize(("key", "hidden"), WAYS)
def test_no_fault_is_silently_green(admin, key, hidden):
    assert_not_silently_green(admin, key, hidden)
