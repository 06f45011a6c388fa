"""The drills that take real TensorFlow jobs, most of them a whole suite.

`make test` has room for about two CPU-minutes of these. The others are marked `long`, and `make drills` runs them too.
"""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.drills.drill import link_packages
from tests.support.machine import ROOT, mpi_stack_path, program

pytestmark = pytest.mark.stack

FIREWALL = """
table inet drill {
  chain input {
    type filter hook input priority 0;
    ct state established,related accept
    tcp dport { 6817-6818, 61001-63000 } accept
    ip saddr PEER reject with icmp type host-prohibited
  }
}
"""

FAULTY_MPI = """
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

int MPI_Allreduce(const void *own, void *sum, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  int status = PMPI_Allreduce(own, sum, count, type, op, comm), size, world;
  PMPI_Type_size(type, &size);
  PMPI_Comm_size(comm, &world);
  /* One bit of one float that reaches n2. Horovod's own short messages are spared. */
  if (size == 4 && count > 1000 && world > 1 && !strcmp(getenv("SLURMD_NODENAME"), "n2"))
    ((int *)sum)[count / 2] ^= 1 << 22;
  return status;
}
"""


@pytest.fixture(autouse=True)
def local():
    return mpi_stack_path()


@pytest.mark.long
def test_healthy_five_times_running(drill):
    for _ in range(5):
        assert len(drill.expect(None).cases) >= 6


def test_numpy_2_under_an_old_tensorflow(drill, local, stack):
    link_packages(drill.install("tensorflow/2.15", local), stack("newest"), "numpy*")
    drill.expect("abi-mismatch", "NumPy 2.")


@pytest.mark.long
def test_protobuf_4_under_an_old_tensorflow(drill, local, stack):
    link_packages(drill.install("tensorflow/2.9", stack("tf2.9")), local, "google", "protobuf*")
    drill.without_horovod("2.9")
    drill.expect("abi-mismatch", "protobuf")


@pytest.mark.long
def test_horovod_built_for_another_tensorflow(drill, local, stack):
    link_packages(drill.install("tensorflow/2.15", stack("newest")), local, "horovod*", "psutil*", "cloudpickle*")
    drill.stack(packages={"tensorflow": "any"})
    drill.expect("horovod-build", "built for tensorflow 2.15")


@pytest.mark.long
def test_keras_3_multi_worker(drill, stack):
    link_packages(drill.install("tensorflow/2.22", stack("newest")), stack("tf2.1"), "tf_keras*")
    drill.without_horovod("2.22")
    drill.check("multi_worker", enabled=True)
    drill.expect("keras-mismatch", "Keras 3")


@pytest.mark.long
def test_wrong_mpi_plugin(drill):
    drill.stack(launcher="srun --mpi=pmi2")
    drill.expect("mpi-launch")


@pytest.mark.long
def test_firewall_between_two_nodes(drill):
    for node, peer in (("n1", "10.77.0.2"), ("n2", "10.77.0.1")):
        drill.lab.on(node, program("nft"), "--file", "-", input=FIREWALL.replace("PEER", peer))
    drill.expect("network", "could not connect")


@pytest.mark.long
def test_proxy_variable_left_set(drill):
    drill.lab.add_profile("proxy", "export http_proxy=http://login:3128")
    drill.without_horovod("2.15")
    drill.check("multi_worker", enabled=True)
    drill.site["limits"] = {"stall": "3m"}
    drill.expect("stalled", "http_proxy is set")


def test_data_missing(drill):
    drill.without_horovod("2.15")
    drill.check("mnist", data=str(drill.admin.folder / "purged.npz"))
    drill.expect("data-missing", "purged.npz")


@pytest.mark.long
def test_data_truncated(drill):
    half = drill.admin.folder / "half.npz"
    half.write_bytes((ROOT / "workloads/data/mnist-12k.npz").read_bytes()[:1_000_000])
    drill.without_horovod("2.15")
    drill.check("mnist", data=str(half))
    drill.expect("data-missing", "half.npz", "truncated")


@pytest.mark.long
def test_rank_killed(drill):
    drill.check("allreduce", rounds=1_000_000)
    run = drill.start()
    run.until(lambda: any("allreduce of" in log.read_text() for log in run.folder.glob("**/*.rank-1.log")), "a sum")
    os.kill(rank_process(run.folder, "hvd_allreduce.py", 1), signal.SIGKILL)
    # Nothing in a log tells `kill -9` from the kernel's out-of-memory killer, so the cause must not be guessed.
    drill.expect("unknown", "rank 1 on n2 was killed by SIGKILL", run=run)


def test_allreduce_result_corrupted(drill):
    folder = drill.admin.write("faulty.c", FAULTY_MPI).parent
    subprocess.run("mpicc -fPIC -c faulty.c && cc -shared -o faulty.so faulty.o", shell=True, cwd=folder, check=True)
    drill.lab.add_module("horovod/0.28", f"setenv LD_PRELOAD {{{folder}/faulty.so}}")
    drill.expect("wrong-result", "allreduce gave", "rank 1 (n2)")


def rank_process(folder, workload, rank):
    """The id of a rank's Python, in the run that has this folder."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            command = (process / "cmdline").read_text(errors="replace")
            ours = str(folder) in command and workload in command
            if ours and f"\0SEATRIAL_RANK={rank}\0" in "\0" + (process / "environ").read_text(errors="replace"):
                return int(process.name)
    pytest.fail(f"rank {rank} of {workload} is not running")
