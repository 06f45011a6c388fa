"""Real output of one NVIDIA H200, with driver 580.178.04, PyTorch 2.11.0+cu130 and NCCL 2.28.9.

The files in h200/ are shortened, and their host names, paths, UUIDs and serial numbers are replaced.
"""

import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from seatrial.assertions.gpu_tools import Gpu, pci_address, read_tool
from seatrial.assertions.gpus import assert_gpus
from seatrial.assertions.ranks import assert_collectives, assert_trained_together
from seatrial.diagnosis.diagnose import diagnose
from seatrial.site.model import Gpus
from tests.checks.results import verdict
from tests.support.ended_job import ended_job

SAMPLES = Path(__file__).with_name("h200")
H200 = {"count": 1, "model": "H200", "memory": 141 * 10**9, "capability": "9.0"}
SOCKETS = ("sockets-0.log", "sockets-1.log")


def sample(name):
    return (SAMPLES / name).read_text()


@pytest.fixture
def job(tmp_path):
    """`job(*logs)` is a local job with one GPU, and one "node" for each log."""

    def read(*logs, **more):
        return ended_job(tmp_path, *map(sample, logs), shape={"gpus": 1, "local": True}, **more)

    return read


def test_the_csv_of_nvidia_smi_gives_what_its_full_report_says():
    (gpu,) = read_tool("nvidia-smi", sample("nvidia-smi.csv"))
    assert gpu == Gpu("NVIDIA H200", 143771 * 2**20, "9.0", "0000:00:06.0")
    report = ElementTree.fromstring(sample("nvidia-smi-q.xml")).find("gpu")
    assert (gpu.name, gpu.pci) == (report.findtext("product_name"), pci_address(report.get("id")))
    assert f"{gpu.memory // 2**20} MiB" == report.findtext("fb_memory_usage/total")


@pytest.mark.parametrize("name", ["nvidia-smi-q.txt", "nvidia-smi-q.xml"])
def test_another_format_of_nvidia_smi_is_not_taken_for_a_list_of_no_gpus(name):
    with pytest.raises(ValueError, match="no header line"):
        read_tool("nvidia-smi", sample(name))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "passed"),
        ({"memory": 141 * 2**30}, "passed"),
        ({"model": "H100"}, "[gpu-mismatch] nvidia-smi gives the model of GPU 0 as NVIDIA H200"),
        ({"memory": 80 * 10**9}, "[gpu-mismatch] nvidia-smi gives the memory of GPU 0 as 140.40 GiB"),
        ({"capability": "8.0"}, "[gpu-mismatch] nvidia-smi gives the capability of GPU 0 as 9.0"),
        ({"count": 2}, "[gpu-mismatch] PyTorch sees 1 GPU, but the site file says 2"),
    ],
)
def test_the_records_of_the_gpus_job_are_compared_with_the_site_file(job, change, expected):
    result = job("gpus.log")
    result = replace(result, target=replace(result.target, framework="torch"))
    assert diagnose(result) is None
    assert verdict(assert_gpus, result, Gpus(**H200 | change)).startswith(expected)


def test_one_node_passes_although_nccl_names_sockets(job):
    result = job("throughput.log", stack={"expect": {"nccl": True, "transport": "infiniband"}})
    assert "Using network Socket" in sample("throughput.log")
    assert (diagnose(result), verdict(assert_trained_together, result)) == (None, "passed")


def test_two_local_nodes_on_one_gpu_pass_where_no_transport_is_expected(job):
    result = job(*SOCKETS, stack={"expect": {"nccl": True}})
    assert (diagnose(result), verdict(assert_collectives, result)) == (None, "passed")


@pytest.mark.parametrize("transport", ["infiniband", "libfabric"])
def test_sockets_between_local_nodes_fail_where_a_fabric_is_expected(job, transport):
    found = diagnose(job(*SOCKETS, stack={"expect": {"transport": transport}}))
    assert (found.cause, found.summary) == ("slow-transport", f"NCCL used Socket, not {transport}, for rank 0 on n1")


@pytest.mark.parametrize(
    ("logs", "cause", "words"),
    [
        (["duplicate-gpu-0.log", "duplicate-gpu-1.log"], "bad-binding", "both on CUDA device 60, for rank 1 on n1"),
        (["hidden.log"], "gpu-not-visible", "it sees no GPU with CUDA_VISIBLE_DEVICES='-1'"),
        (["out-of-memory.log"], "gpu-out-of-memory", "12.25 GiB more was needed, and 1.61 GiB of 139.80 GiB was free"),
    ],
)
def test_a_failed_job_gets_its_cause(job, logs, cause, words):
    found = diagnose(job(*logs, status=1))
    assert found.cause == cause
    assert found.summary.endswith(words)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nvidia-smi.csv", None),
        ("nvidia-smi-q.txt", None),
        ("nvidia-smi-q.xml", None),
        ("gpus.log", None),
        ("throughput.log", None),
        ("sockets-0.log", None),
        ("duplicate-gpu-0.log", "bad-binding"),
        ("out-of-memory.log", "gpu-out-of-memory"),
    ],
)
def test_the_diagnose_command_blames_only_the_failed_logs(admin, name, cause):
    told = admin.seatrial("diagnose", "--gpus", "--json", SAMPLES / name).expect(0)
    assert json.loads(told.stdout)["cause"] == cause
