"""`pytest -p tests.sweep.simulated_plugin` puts SIMULATED_NODES simulated nodes, 1% of them slow, in Slurm's place."""

import os
import time

from seatrial.schedulers.registry import SCHEDULERS
from tests.sweep.simulation import Hardware, SimulatedSlurm


def pytest_addoption():
    """The earliest hook: Seatrial lists the nodes while pytest is being configured."""
    hardware = Hardware.with_slow_nodes(int(os.environ["SIMULATED_NODES"]), seed=1)
    slurm = SimulatedSlurm(hardware, time.monotonic, seconds=0)
    SCHEDULERS["slurm"] = lambda pass_env: slurm
