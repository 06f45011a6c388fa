"""Jobs that succeed in the wrong way. This machine has no GPU or fabric, so their logs are stand-ins."""

import pytest

from seatrial.diagnosis.diagnose import diagnose
from tests.support.ended_job import ended_job, rank_log

ON_CPU = {"devices": [{"kind": "cpu"}]}
NO_CUDART = "W dso_loader.cc:1] Could not load dynamic library 'libcudart.so.12'; dlerror: libcudart.so.12: cannot open"
NO_DEVICE = "E cuda_driver.cc:1] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected"


def on_gpu(uuid="GPU-a", **more):
    return {"devices": [{"kind": "gpu", "uuid": uuid}], **more}


@pytest.fixture
def verdict(tmp_path):
    def judge(*ranks, **job):
        found = diagnose(ended_job(tmp_path, *ranks, **job))
        return found and f"[{found.cause}] {found.summary}"

    return judge


def test_missing_cuda_is_normal_on_a_cpu_node(verdict):
    assert verdict(rank_log(0, 1, start=ON_CPU, says=f"{NO_CUDART}\n{NO_DEVICE}")) is None


@pytest.mark.parametrize("ending", [{}, {"error": ("it ran on the CPU", "gpu-not-visible"), "status": 1}])
@pytest.mark.parametrize(
    ("says", "cause", "words"),
    [
        ("", "gpu-not-visible", "on the CPU"),
        (NO_DEVICE, "gpu-not-visible", "CUDA_ERROR_NO_DEVICE"),
        (NO_CUDART, "cuda-library-missing", "libcudart.so.12"),
        (f"{NO_CUDART}\nkernel driver does not appear to be running on this host", "gpu-not-visible", "no GPU driver"),
        (f"{NO_DEVICE}\nkernel version 550.1 does not match DSO version 560.2", "driver-mismatch", "550.1"),
        ("Ignoring visible gpu device (0) with Cuda compute capability 3.0.", "gpu-arch-unsupported", "3.0"),
    ],
)
def test_a_rank_on_the_cpu_of_a_gpu_job_gets_the_reason_from_its_log(verdict, says, cause, words, ending):
    found = verdict(rank_log(0, 1, start=ON_CPU, says=says, **ending), shape={"gpus": 1})
    assert found.startswith(f"[{cause}]")
    assert words in found


@pytest.mark.parametrize(
    ("expected", "line", "found"),
    [
        ("infiniband", "Using network IB", None),
        ("infiniband", "Using network IBext_v8", None),
        ("libfabric", "Using network AWS Libfabric", None),
        ("libfabric", "Channel 00/0 : 0[0] -> 1[0] [send] via NET/OFI/0/GDRDMA", None),
        ("infiniband", "Using network NCCL RDMA Plugin v10", None),
        ("infiniband", "Using network SPCX", None),
        ("infiniband", "Using network gIB", None),
        ("libfabric", "NET/OFI Selected provider is cxi\nNCCL INFO Using network Libfabric", None),
        (
            "libfabric",
            "NET/OFI Selected Provider is tcp;ofi_rxm\nNCCL INFO Using network Libfabric",
            "[slow-transport] NCCL used tcp, not libfabric, for rank 0 on n1",
        ),
        (None, "Using network Socket", None),
        ("infiniband", "Using network Socket", "[slow-transport] NCCL used Socket, not infiniband, for rank 0 on n1"),
        ("libfabric", "Using network IB", "[slow-transport] NCCL used IB, not libfabric, for rank 0 on n1"),
        (
            "libfabric",
            "Ring 00 : 1 -> 0 via NET/Socket/0",
            "[slow-transport] NCCL used Socket, not libfabric, for rank 0 on n1",
        ),
        ("libfabric", "", "[unknown] libfabric is expected, but NCCL did not say which network it used"),
    ],
)
@pytest.mark.parametrize("local", [False, True])
def test_transport(verdict, expected, line, found, local):
    start = on_gpu(build={"nccl_built": True})
    ranks = [rank_log(number, start=start, says=f"n:1:2 [0] NCCL INFO {line}") for number in (0, 1)]
    assert verdict(*ranks, shape={"gpus": 1, "local": local}, stack={"expect": {"transport": expected}}) == found


@pytest.mark.parametrize(
    ("build", "cause"), [({"cuda_build": True}, "[unknown]"), ({"nccl_built": False}, "[slow-transport]"), ({}, None)]
)
def test_a_framework_must_show_the_expected_transport(verdict, build, cause):
    ranks = [rank_log(number, start=on_gpu(build=build)) for number in (0, 1)]
    found = verdict(*ranks, shape={"gpus": 1}, stack={"expect": {"transport": "infiniband"}})
    assert (found and found.split()[0]) == cause


def test_local_nodes_without_gpus_need_no_fabric(verdict):
    ranks = [rank_log(number, start=ON_CPU | {"build": {"nccl_built": False}}) for number in (0, 1)]
    assert verdict(*ranks, shape={"local": True}, stack={"expect": {"transport": "infiniband"}}) is None


def test_a_newer_nccl_refuses_two_ranks_on_one_gpu_in_other_words(verdict):
    rank = rank_log(0, 1, says="NCCL WARN Multiple Ranks are using the same GPU/Partition", status=1)
    assert verdict(rank, shape={"gpus": 1}, status=1).startswith("[bad-binding] two ranks were given the same GPU")


def test_one_node_needs_no_fabric(verdict):
    rank = rank_log(0, 1, start=on_gpu(), says="NCCL INFO Using network Socket")
    assert verdict(rank, shape={"gpus": 1}, stack={"expect": {"transport": "infiniband"}}) is None


def test_horovod_without_nccl(verdict):
    rank = rank_log(0, 1, start={"build": {"nccl_built": False}})
    assert verdict(rank) is None
    assert verdict(rank, stack={"expect": {"nccl": True}}).startswith("[horovod-build] Horovod was built without NCCL")


def test_two_ranks_on_one_gpu(verdict):
    def pair(second, gpus):
        ranks = [rank_log(number, host="n1", start=on_gpu(uuid)) for number, uuid in enumerate(["GPU-a", second])]
        return verdict(*ranks, shape={"nodes": 1, "ranks_per_node": 2, "gpus": gpus})

    assert pair("GPU-a", gpus=2) == "[bad-binding] ranks 0 and 1 share GPU GPU-a on n1"
    assert pair("GPU-b", gpus=2) is None
    assert pair("GPU-a", gpus=1) is None


@pytest.mark.parametrize(("bound", "present", "blamed"), [(1, 64, True), (10, 64, False), (2, 2, False), (1, 2, True)])
def test_fewer_cpus_than_were_asked_for(verdict, bound, present, blamed):
    found = verdict(rank_log(0, 1, machine={"cpus": bound, "machine_cpus": present}), shape={"cpus": 10})
    assert found == ("[bad-binding] rank 0 on n1 may use 1 CPU(s), but 10 were asked for" if blamed else None)


def test_a_package_from_the_users_own_folder(verdict):
    folder = "/home/a/.local/lib/python3.9/site-packages"
    rank = rank_log(0, 1, machine={"user_site": folder}, start={"paths": {"numpy": f"{folder}/numpy/__init__.py"}})
    stack = {"modules": ["tf/2"]}
    assert verdict(rank, stack=stack) == f"[version-mismatch] numpy came from {folder}, not from the stack"
    assert verdict(rank, stack={**stack, "env": {"PYTHONUSERBASE": "~/.local"}}) is None
    assert verdict(rank, stack={"setup": ["source /apps/env.sh"]}) == verdict(rank) == verdict(rank, stack=stack)


def test_ranks_that_differ(verdict):
    drivers = [rank_log(n, machine={"driver": version}, start=on_gpu()) for n, version in enumerate(["550.1", "535.2"])]
    found = verdict(*drivers, shape={"gpus": 1})
    assert found == "[driver-mismatch] the ranks differ in their driver version: 550.1 on n1; 535.2 on n2"
    versions = [rank_log(n, start={"versions": {"numpy": version}}) for n, version in enumerate(["1.26", "1.24"])]
    assert verdict(*versions) == "[version-mismatch] the ranks differ in their numpy version: 1.26 on n1; 1.24 on n2"
