"""A stand-in for a third scheduler, with its own ids (f2Xk9aB), words and launcher. `pytest -p` registers it.

It has one node, and runs what it is given at once.
"""

import os
import random
import signal
import string
import subprocess

from seatrial.environment import job_environment
from seatrial.schedulers.protocol import Ending, Handle, Launcher, Phase, Postmortem, QueueEntry, Rejected, Resources
from seatrial.schedulers.registry import SCHEDULERS

ENDINGS = {"done": Ending.COMPLETED, "broke": Ending.FAILED, "withdrawn": Ending.CANCELLED}


class StandIn:
    title, on_this_machine, capacity, longest_pause, log_lines, inventory = "Toy", False, None, 1.0, None, None

    sharing = None

    def __init__(self, pass_env=()):
        self._environment = job_environment(pass_env)
        self._jobs = {}

    def resources(self, needs):
        if needs.nodes * needs.ranks_per_node > 1:
            raise Rejected("Toy runs one rank")
        return Resources(minutes=needs.minutes)

    def launcher(self, typed, resources, run, folder):
        return Launcher(("env", "TOY_TASK=0"), "$TOY_TASK", "$TOY_TASK", "toy1"), resources

    def header(self, resources, name, run, folder):
        return (
            f"#TOY minutes={resources.minutes}\n"
            "seatrial_id=$TOY_ID seatrial_name=$TOY_NAME seatrial_nodes=toy1 seatrial_restarts=0\n"
            "seatrial_hosts() { echo toy1; }; seatrial_version() { echo toy 0.7; }"
        )

    def ending_of(self, state):
        return ENDINGS.get(state, Ending.LOST)

    def cluster_name(self):
        return "toybox"

    def validate(self, script, resources):
        return None

    def submit(self, name, script, resources):
        handle = Handle("f2" + "".join(random.choices(string.ascii_letters + string.digits, k=5)))
        with open(script.with_name(f"job-{handle.id}.log"), "ab") as log:
            environment = self._environment | {"TOY_ID": handle.id, "TOY_NAME": name}
            process = subprocess.Popen(
                ["bash", "-l", script], env=environment, stdout=log, stderr=log, start_new_session=True
            )
        self._jobs[handle] = name, process
        return handle

    def poll(self, prefix, clusters):
        words = {None: "busy", 0: "done", -signal.SIGKILL: "withdrawn"}
        states = ((handle, name, words.get(process.poll(), "broke")) for handle, (name, process) in self._jobs.items())
        return [
            QueueEntry(handle, name, Phase.RUNNING if state == "busy" else Phase.ENDED, state, "toy1")
            for handle, name, state in states
            if name.startswith(prefix)
        ]

    def cancel(self, handles):
        for _, process in (self._jobs[handle] for handle in handles):
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def obstacle(self, entry, resources):
        return None

    def postmortem(self, handle):
        return Postmortem()

    def recognise(self, name, script, handle):
        pass

    def closed_nodes(self, nodes, cluster):
        return {}

    def dead_nodes(self, nodes, cluster):
        return []

    def hurry(self):
        """Every answer is immediate."""


def pytest_addoption():
    SCHEDULERS["toy"] = StandIn
