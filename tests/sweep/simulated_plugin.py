"""`pytest -p tests.sweep.simulated_plugin` puts SIMULATED_NODES simulated nodes, 1% of them slow, in Slurm's place."""

import os
import time

import pytest

from seatrial.dispatch import runner as desk
from seatrial.schedulers.slurm.inventory import SlurmNodes
from tests.sweep.simulation import Hardware, SimulatedSlurm


def pytest_addoption():
    """The earliest hook: Seatrial lists the nodes while pytest is being configured."""
    hardware = Hardware.with_slow_nodes(int(os.environ["SIMULATED_NODES"]), seed=1)
    slurm, real = SimulatedSlurm(hardware, time.monotonic, seconds=0), desk.scheduler_named
    patch = pytest.MonkeyPatch()
    patch.setattr(desk, "scheduler_named", lambda name, *rest: slurm if name == "slurm" else real(name, *rest))
    patch.setattr(SlurmNodes, "inventory", lambda self: hardware.inventory())
    patch.setattr(SlurmNodes, "states", lambda self: slurm.states())
