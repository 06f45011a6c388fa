"""Which rank takes which GPU, from site file to verdict. The GPUs, the frameworks and NCCL are stand-ins."""

import contextlib
import json
import sys
from pathlib import Path

import pytest

from tests.checks.sites import LOCAL, only
from tests.checks.test_gpu_stand_ins import AMD_SMI
from tests.support.admin import Admin
from tests.support.machine import ROOT

STAND_INS = Path(__file__).with_name("stand_ins")
SMALL = {"size": "1 KiB", "rounds": 1}
CLAIM = """
import tf_devices, trial

def main():
    trial.fact("own", tf_devices.claim())
    trial.start()

trial.run(main)
"""


def stack(node_type, checks, env=None, **more):
    env = {"PYTHONPATH": str(STAND_INS), **(env or {})}
    return {
        "node_types": [node_type],
        "python": sys.executable,
        "packages": ["torch"],
        "env": env,
        "checks": checks,
    } | more


def gpus_of_ranks(run, name):
    """The last digit of each rank's PCI bus, which is the stand-in GPU's number."""
    logs = sorted(run.folder.glob(f"jobs/allreduce-{name}@*/*.rank-*.log"))
    lines = [line for log in logs for line in log.read_text().splitlines() if '"kind": "start"' in line]
    return [int(json.loads(line.partition(" ")[2])["devices"][0]["pci"][6]) for line in lines]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with contextlib.closing(Admin(tmp_path_factory.mktemp("ranks"))) as admin:
        admin.write("bin/amd-smi", f"#!/bin/sh\ncat <<END\n{AMD_SMI}\nEND\n").chmod(0o755)

        def bound(name, setting):
            """A Python that sees only some GPUs, as a launcher would arrange."""
            path = admin.write(f"bin/{name}", f'#!/bin/bash\n{setting} exec {sys.executable} "$@"\n')
            path.chmod(0o755)
            return str(path)

        one_node, two_nodes = only(allreduce=SMALL | {"nodes": 1}), only(allreduce=SMALL)
        one_gpu, four_gpus = {"GPUS_PRESENT": "1"}, {"GPUS_PRESENT": "4"}
        infiniband = {"transport": "infiniband"}
        stacks = {
            "single": stack("one", two_nodes, one_gpu),
            "workstation": stack("two", two_nodes),
            "spread": stack("one", two_nodes),
            "own-host": stack("one", two_nodes, one_gpu | {"NCCL_HOSTID": "mine"}),
            "alone": stack("one", one_node),
            "lost": stack("two", one_node | {"gpus": True}, one_gpu | {"PATH": f"{admin.folder}/bin:$PATH"}),
            "three": stack("four", one_node, {"GPUS_PRESENT": "3", "ROCR_VISIBLE_DEVICES": "0,1,2,3"}),
            "masked": stack("two", two_nodes, python=bound("mask", "ROCR_VISIBLE_DEVICES=$SEATRIAL_LOCAL_RANK")),
            "cgroup": stack("two", one_node, python=bound("cgroup", "CGROUP_GPUS=$SEATRIAL_LOCAL_RANK")),
            "closest": stack(
                "four",
                one_node,
                four_gpus,
                python=bound("pair", "CGROUP_GPUS=$((SEATRIAL_RANK & 2)),$((SEATRIAL_RANK | 1))"),
            ),
            "misbound": stack("four", one_node, four_gpus, python=bound("half", "CGROUP_GPUS=$((SEATRIAL_RANK / 2))")),
            "fabric": stack("one", two_nodes, {"NCCL_NET": "IB"}, expect=infiniband),
            "sockets": stack("one", two_nodes, expect=infiniband),
        }
        counts = {"one": 1, "two": 2, "four": 4}
        node_types = {name: {"gpus": {"count": count, "vendor": "amd"}} for name, count in counts.items()}
        yield admin.pytest(admin.site(LOCAL | {"node_types": node_types, "stacks": stacks}), timeout=900).expect(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "gpus"),
    [
        ("single", [0, 0]),
        ("workstation", [0, 1, 0, 1]),
        ("spread", [0, 1]),
        ("masked", [0, 1, 0, 1]),
        ("cgroup", [0, 1]),
        ("closest", [0, 1, 2, 3]),
        ("fabric", [0, 1]),
    ],
)
def test_a_healthy_machine_passes_whether_or_not_ranks_are_bound(run, name, gpus):
    case = run.case(f"allreduce[{name}@")
    assert case.outcome == "passed", case.text
    assert float(case.properties["bus_bandwidth"]) > 0
    assert gpus_of_ranks(run, name) == gpus


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause"), [("own-host", "bad-binding"), ("misbound", "bad-binding"), ("sockets", "slow-transport")]
)
def test_a_fault_between_ranks_keeps_its_cause(run, name, cause):
    assert run.case(f"allreduce[{name}@").cause == cause


@pytest.mark.slow
def test_a_lost_gpu_is_a_mismatch_before_the_ranks_connect(run):
    message = run.case("allreduce[three@").message
    assert message.startswith(
        "[gpu-mismatch] the job asked for 4 GPUs a node, but sees only 3 with ROCR_VISIBLE_DEVICES='0,1,2,3'"
    )
    logs = [log.read_text() for log in run.folder.glob("jobs/allreduce-three@*/*.rank-*.log")]
    assert len(logs) == 4
    assert not any("connecting to the other ranks" in log for log in logs)


@pytest.mark.slow
def test_a_lost_gpu_is_reported_once(run):
    assert run.case("gpus[lost@").cause == "gpu-mismatch"
    echo = run.case("allreduce[lost@")
    assert echo.outcome == "skipped"
    assert "same cause as test_gpus[lost@two]" in echo.message


@pytest.mark.slow
def test_one_rank_records_no_speed(run):
    case = run.case("allreduce[alone@")
    assert case.outcome == "skipped"
    assert not {"latency", "bus_bandwidth"} & set(case.properties)


@pytest.mark.parametrize(("present", "cause", "own"), [(2, None, [[0, 1], [0, 1]]), (1, "gpu-mismatch", None)])
def test_a_tensorflow_worker_needs_all_the_gpus_of_its_local_node(admin, present, cause, own):
    admin.write("claim.py", CLAIM)
    admin.write(
        "test_claim.py",
        f"""
        from pathlib import Path
        from seatrial import Job, job

        @job
        def claim(target):
            return Job(str(Path(__file__).with_name("claim.py")), nodes=2, ranks_per_node=1, gpus=2)

        def test_claim(claim):
            assert claim.facts("own") == {own}
        """,
    )
    env = {"PYTHONPATH": f"{STAND_INS}:{ROOT / 'workloads'}", "GPUS_PRESENT": str(present)}
    stacks = {"tf": {"python": sys.executable, "packages": ["tensorflow"], "env": env}}
    site = admin.site(LOCAL | {"node_types": {"two": {"gpus": 2}}, "stacks": stacks})
    assert admin.pytest(site, "test_claim.py").verdicts == {"test_claim[tf@two]": cause or "passed"}


@pytest.mark.parametrize(
    ("gpus", "env", "expected"),
    [
        (2, {}, ["seatrial-node-0 lo 0", "seatrial-node-0 lo 1", "seatrial-node-1 lo 0", "seatrial-node-1 lo 1"]),
        (1, {"NCCL_HOSTID": "mine", "NCCL_SOCKET_IFNAME": "=lo"}, ["mine =lo 0", "mine =lo 0"]),
        (None, {}, ["unset unset 0", "unset unset 1"]),
    ],
)
def test_nccl_is_told_of_local_nodes_unless_the_stack_tells_it(admin, gpus, env, expected):
    script = {"nodes": 2, "run": 'echo "seen: ${NCCL_HOSTID-unset} ${NCCL_SOCKET_IFNAME-unset} $SEATRIAL_LOCAL_RANK"'}
    site = LOCAL | {"stacks": {"plain": {"env": env}}, "scripts": {"show": script}}
    if gpus:
        site |= {"node_types": {"gpu": {"gpus": gpus}}, "checks": {"gpus": False}}
    logs = sorted(admin.pytest(admin.site(site)).expect(0).folder.glob("jobs/*/*.rank-*.log"))
    assert [log.read_text().partition("seen: ")[2].partition("\n")[0] for log in logs] == expected


def test_a_stand_in_for_a_container_runtime_is_told_to_pass_the_local_node_on(admin):
    says = 'echo "seen: $APPTAINERENV_NCCL_HOSTID $SINGULARITYENV_NCCL_SOCKET_IFNAME"'
    runtime = admin.write("apptainer", f"#!/bin/sh\n{says}\n")
    runtime.chmod(0o755)
    stacks = {"image": {"container": {"image": str(admin.write("image.sif", "")), "runtime": str(runtime)}}}
    site = LOCAL | {"node_types": {"gpu": {"gpus": 1}}, "stacks": stacks, "scripts": {"s": {"nodes": 2, "run": "true"}}}
    site["checks"] = {"gpus": False}
    (log,) = admin.pytest(admin.site(site)).expect(0).folder.glob("jobs/*/*.rank-1.log")
    assert "seen: seatrial-node-1 lo\n" in log.read_text()
