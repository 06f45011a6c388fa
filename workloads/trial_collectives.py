"""The allreduce check's procedure, the same for every framework."""

import statistics
import time
from typing import Any, Callable, List, NamedTuple

import numpy as np
import trial

_LATENCY_ROUNDS = 50


class Collectives(NamedTuple):
    """A framework's operations, on its own tensors. Each returns only when the device has the result."""

    rank: int
    world: int
    tensor: Callable[[Any], Any]
    array: Callable[[Any], Any]
    allreduce: Callable[[Any], Any]
    allgather: Callable[[Any], Any]
    broadcast: Callable[[Any, int], Any]


def measure(ops: Collectives, size: int, rounds: int) -> None:
    trial.progress("allgather")
    own = np.array([ops.rank], "float32")
    trial.fact("allgather", ops.array(ops.allgather(ops.tensor(own))).tolist())
    trial.progress("broadcast")
    trial.fact("broadcast", ops.array(ops.broadcast(ops.tensor(own + 1), ops.world - 1)).tolist())

    sums: List[float] = []
    latency = _time_allreduce(ops, 1, _LATENCY_ROUNDS, sums)
    length = max(1, size // 4)
    seconds = _time_allreduce(ops, length, rounds, sums)
    trial.fact("allreduce", sums)
    # One rank sends nothing, so it has no speed to report.
    if ops.world > 1:
        trial.metric("latency", latency * 1e6, "us", "lower")
        trial.metric("bus_bandwidth", bus_bandwidth(length * 4, seconds, ops.world) / 1e9, "GB/s", "higher")


def bus_bandwidth(size: int, seconds: float, world: int) -> float:
    """Bytes a second that each link carried, as nccl-tests define it."""
    return size / seconds * 2 * (world - 1) / world


def _time_allreduce(ops: Collectives, length: int, rounds: int, sums: List[float]) -> float:
    """The median time after one warm-up. Adds the distinct sums of every round to `sums`, up to five.

    A rank adds its number (1 to 1024, so that float32 stays exact) to a ramp. With the ramps taken away, every
    element of the result is the same sum; one that was dropped or moved is not.
    """
    ramp = np.resize(np.arange(251, dtype="float32"), length)
    own = ramp + np.float32(ops.rank % 1024 + 1)
    ramp *= ops.world
    times = []
    for number in range(rounds + 1):
        trial.pulse("allreduce of {} bytes, round {}".format(length * 4, number))
        tensor = ops.tensor(own)
        # Ranks leave the checking below at different times, which must not count.
        ops.allreduce(ops.tensor(own[:1]))
        began = time.perf_counter()
        result = ops.allreduce(tensor)
        times.append(time.perf_counter() - began)
        rest = ops.array(result) - ramp
        for value in (float(rest.min()), float(rest.max())):
            if value not in sums and len(sums) < 5:
                sums.append(value)
    return statistics.median(times[1:])
