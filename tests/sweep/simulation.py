"""A seeded cluster of any size behind the Scheduler protocol. It stands in for Slurm, and for the nodes' hardware.

Its jobs leave the files that real ones do, so the dispatcher, the diagnosis and the sweep are all the product's own.
"""

import json
import math
import random
import re
from dataclasses import dataclass, field
from pathlib import Path

from seatrial.causes import Cause, Finding
from seatrial.dispatch.dispatcher import Dispatcher
from seatrial.hosts import expand_hosts
from seatrial.jobs.run_folder import RunFolder
from seatrial.jobs.script import JobRenderer
from seatrial.schedulers.protocol import Handle, LimitReached, Phase, Postmortem, QueueEntry, Rejected, Unreachable
from seatrial.schedulers.slurm.inventory import Inventory, SinfoNode, SlurmNodes
from seatrial.schedulers.slurm.parse import parse_queue
from seatrial.schedulers.slurm.scheduler import Slurm
from seatrial.site.loader import load_site
from seatrial.sweep.driver import SweepDriver
from seatrial.sweep.jobs import SweepJobs
from seatrial.sweep.measurements import Measurement, Speed
from seatrial.sweep.rounds import GroupSweep
from seatrial.sweep.selection import select_nodes
from seatrial.sweep.submission import SweepSubmitter
from seatrial.sweep.verdicts import judge

SITE = """
workdir: {folder}/runs
history: {folder}/history
node_types:
  gpu:
    gpus:
      count: {gpus}
stacks:
  tf:
    packages:
      tensorflow: any
      horovod: any
"""
GFLOPS, BANDWIDTH, JOB_SECONDS = 14000.0, 12.0, 30.0
BROKEN = "ModuleNotFoundError: No module named 'tensorflow'"
UNREACHABLE = "RuntimeError: the peer did not answer"


@dataclass
class Hardware:
    """What is wrong, and where. A speed is a share of a healthy one."""

    size: int
    gpus: int = 4
    seed: int = 0
    noise: float = 0.03
    """The standard deviation of each measurement."""
    slow: dict = field(default_factory=dict)
    """For (node, GPU)."""
    hiccups: dict = field(default_factory=dict)
    """For a node or a pair, its first job alone."""
    slow_network: dict = field(default_factory=dict)
    """For a node or a pair; 0 makes the job fail."""
    broken: set = field(default_factory=set)
    wrong: set = field(default_factory=set)
    traits: dict = field(default_factory=dict)
    """For a node: its driver, kernel, model, gpus as the job sees them, and gres."""
    busy: dict = field(default_factory=dict)
    """For a node, from when and until when somebody else has it."""
    drained: dict = field(default_factory=dict)
    """For a node, from when."""

    def __post_init__(self):
        self.names = [f"n{number}" for number in range(1, self.size + 1)]
        self._runs = {}

    @classmethod
    def with_slow_nodes(cls, size, seed, **options):
        """One GPU is 20% slow on 1% of the nodes."""
        hardware, dice = cls(size, seed=seed, **options), random.Random(seed)
        hardware.slow = {
            (name, dice.randrange(hardware.gpus)): 0.8 for name in dice.sample(hardware.names, size // 100)
        }
        return hardware

    def measure(self, nodes):
        """An exception's text, or the speeds. They depend on the seed, and not on the order of jobs."""
        number = self._runs[nodes] = self._runs.get(nodes, 0) + 1
        dice = random.Random(f"{self.seed} {nodes} {number}")
        name = nodes[0]
        hiccup = self.hiccups.get(name if len(nodes) == 1 else nodes, 1) if number == 1 else 1
        if self.broken.intersection(nodes):
            return BROKEN
        if len(nodes) == 2:
            share = hiccup * min(self.slow_network.get(key, 1) for key in (nodes, *nodes))
            return [BANDWIDTH * share * dice.gauss(1, self.noise)] if share else UNREACHABLE
        return [
            GFLOPS * hiccup * self.slow.get((name, gpu), 1) * dice.gauss(1, self.noise)
            for gpu in range(self.trait(name, "gpus"))
        ]

    def trait(self, name, which):
        usual = {"driver": "550.54", "kernel": "5.14.0", "model": "V100", "gpus": self.gpus, "gres": self.gpus}
        return self.traits.get(name, usual).get(which, usual[which])

    def is_busy(self, name, now):
        since, until = self.busy.get(name, (0, 0))
        return since <= now < until

    def is_drained(self, name, now):
        return now >= self.drained.get(name, math.inf)

    def inventory(self, now=0.0):
        def node(name):
            state = "drained" if self.is_drained(name, now) else "allocated" if self.is_busy(name, now) else "idle"
            reason = "fan" if state == "drained" else ""
            return SinfoNode(name, state, reason, ("gpu",), (), f"gpu:v100:{self.trait(name, 'gres')}")

        return Inventory({name: node(name) for name in self.names}, {"gpu": "up"}, "gpu")


@dataclass
class _Job:
    id: str
    name: str
    folder: Path
    nodes: tuple
    submitted: float
    started: float | None = None


class ListedNodes(SlurmNodes):
    """Slurm's choice of nodes, from an inventory that `look()` gives in place of sinfo."""

    def __init__(self, look):
        super().__init__(None, {})
        self._look, self.listings = look, 0

    def read(self, cluster):
        return self._look()

    def _routed(self, needs):
        return ""

    def read_nodes(self, cluster, timeout):
        self.listings += 1
        return self._look()


class SimulatedSlurm(Slurm):
    def __init__(self, hardware, clock, *, seconds=JOB_SECONDS, submit_limit=math.inf):
        self.hardware, self._clock, self._seconds, self._submit_limit = hardware, clock, seconds, submit_limit
        super().__init__()
        self.inventory = ListedNodes(lambda: hardware.inventory(clock()))
        self.queue = {}
        self.submitted = []
        self.most_queued = 0
        self.rejects = lambda nodes: False
        self.silent_from = math.inf
        self.pending_reason = ""
        """With one, no job starts."""

    def submit(self, name, script, request):
        self._answer()
        nodes = expand_hosts(re.search(r"^#SBATCH --nodelist=(.*)", script.read_text(), re.M)[1])
        if self.rejects(nodes):
            raise Rejected("sbatch: error: Requested node configuration is not available")
        if len(self.queue) >= self._submit_limit:
            raise LimitReached("sbatch: error: QOSMaxSubmitJobPerUserLimit")
        job = _Job(str(len(self.submitted) + 1), name, script.parent, nodes, self._clock())
        self.submitted.append(job)
        self.queue[job.id] = job
        self.most_queued = max(self.most_queued, len(self.queue))
        if not self._seconds:
            self.advance()
        return Handle(job.id)

    def poll(self, prefix, clusters):
        self._answer()
        return [self._sighting(job) for job in self.queue.values()]

    def cancel(self, handles):
        self._answer()
        for handle in handles:
            self.queue.pop(handle.id, None)

    def obstacle(self, sighting, request):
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

    def advance(self):
        now, hardware = self._clock(), self.hardware
        taken = {name for job in self.queue.values() if job.started is not None for name in job.nodes}
        for job in list(self.queue.values()):
            if job.started is None and not self.pending_reason and taken.isdisjoint(job.nodes):
                if any(hardware.is_busy(name, now) or hardware.is_drained(name, now) for name in job.nodes):
                    continue
                job.started = now
                taken.update(job.nodes)
                self._post(job, "start", "")
            if job.started is not None and now >= job.started + self._seconds:
                self._post(job, "exit", self._write_logs(job))
                del self.queue[job.id]

    def _answer(self):
        if self._clock() >= self.silent_from:
            raise Unreachable("Unable to contact slurm controller")

    def _sighting(self, job):
        if job.started is None:
            return parse_queue(f"{job.id}|PENDING||gpu|{job.name}|{self.pending_reason or 'Resources'}", job.name)[0]
        return QueueEntry(Handle(job.id), job.name, Phase.RUNNING, "RUNNING", ",".join(job.nodes))

    def _post(self, job, kind, status):
        text = f"{job.name}\n{','.join(job.nodes)}\n0 {JOB_SECONDS}\n{status}\n"
        (job.folder.parent.parent / "events" / f"{job.id}.{kind}").write_text(text)

    def _write_logs(self, job):
        measured = self.hardware.measure(job.nodes)
        status = int(isinstance(measured, str))
        hosts = [name for name in job.nodes for _ in range(self.hardware.gpus if len(job.nodes) == 2 else 1)]
        for rank, name in enumerate(hosts):
            records = [*self._records(name, rank, len(hosts), measured), {"kind": "exit", "status": status, "time": 1}]
            lines = [measured] * status + [f"@seatrial {json.dumps(record)}" for record in records]
            (job.folder / f"job-{job.id}.rank-{rank}.log").write_text("\n".join(lines) + "\n")
        (job.folder / f"job-{job.id}.log").write_text(f"@seatrial-job stage launch\n@seatrial-job end {status}\n")
        return status

    def _records(self, name, rank, world, measured):
        hardware = self.hardware
        model = hardware.trait(name, "model")
        yield {"kind": "launch", "host": name, "node": name}
        yield {"kind": "machine", **{which: hardware.trait(name, which) for which in ("kernel", "driver")}}
        if isinstance(measured, str):
            yield {"kind": "error", "message": measured, "time": 0}
            return
        yield {"kind": "start", "rank": rank, "world": world, "versions": {"tensorflow": "2.15", "horovod": "0.28"}}
        if world > 1:
            yield {"kind": "metric", "name": "bus_bandwidth", "value": measured[0]}
            facts = {"allreduce": [world * (world + 1) // 2], "allgather": list(range(world)), "broadcast": [world]}
        else:
            rows = "".join(f"\n{gpu}, {model}, 16384 MiB, 0000:0{gpu}:00.0" for gpu in range(len(measured)))
            listing = "index, name, memory.total [MiB], pci.bus_id" + rows
            facts = {
                "tool": {"tool": "nvidia-smi", "status": 0, "output": listing, "errors": ""},
                "gpus": [{"name": model, "memory": None, "capability": None, "pci": None, "error": 0}] * len(measured),
                "products": [
                    {"device": f"GPU {gpu}", "model": model, "gflops": speed, "wrong": int(name in hardware.wrong)}
                    for gpu, speed in enumerate(measured)
                ],
            }
        yield from ({"kind": "fact", "name": fact, "value": value} for fact, value in facts.items())
        yield {"kind": "end"}


def write_site(folder, gpus):
    path = Path(folder) / "simulated.yaml"
    path.write_text(SITE.format(folder=folder, gpus=gpus))
    return path


class Simulation:
    """One sweep on a clock of its own. `sets` are as for --site-set."""

    def __init__(self, hardware, folder, *sets, selected=None, last_failed=False, **slurm):
        self.hardware, self.now = hardware, 0.0
        self.site = load_site(write_site(folder, hardware.gpus), sets=sets)
        self.folder = RunFolder(Path(folder) / "run")
        self.slurm = SimulatedSlurm(hardware, lambda: self.now, **slurm)
        (fleet,) = select_nodes(self.site, None, self.slurm)
        probes = SweepJobs(self.site, JobRenderer(self.site, self.folder), fleet.target)
        self.survey = GroupSweep(self.site, fleet, probes, set(selected or hardware.names), last_failed=last_failed)
        self.verdicts = None

    def run(self, *, stop_at=math.inf, tick=5.0):
        """Through the real dispatcher."""
        self.folder.events.mkdir(parents=True, exist_ok=True)
        clock = lambda: self.now  # noqa: E731
        limits = self.site.limits
        dispatcher = Dispatcher(
            self.folder, "seatrial-0-", {"slurm": self.slurm}, limits, lambda _: None, clock, self._pass
        )
        ended = []
        driver = SweepDriver(
            [self.survey],
            SweepSubmitter(self.site, self.folder, dispatcher, self.slurm.inventory.states, clock),
            ended.append,
        )
        while not driver.done and self.now < stop_at:
            assert self.now < 10**6, "the sweep does not end"
            driver.step()
            dispatcher.step()
            self._pass(tick)
        stop = Finding(Cause.INTERRUPTED, "the run was stopped")
        self.trouble = dispatcher.close(stop)
        driver.close(stop)
        assert ended == [self.survey]
        self.verdicts = judge(self.survey)
        return self

    def run_without_jobs(self):
        """The same measurements and judgement without dispatcher or files, which is a hundred times as fast."""
        for round in self.survey.rounds():
            for nodes in round.jobs:
                self.survey.measurements.setdefault(nodes, []).append(self._reading(nodes))
        self.verdicts = judge(self.survey)
        return self

    @property
    def red(self):
        """Each red node's cause; under "all", that of the node type."""
        verdicts = {"all": self.verdicts.group, **self.verdicts.nodes}
        return {name: v.finding.cause.value for name, v in verdicts.items() if v.finding and not v.skipped}

    @property
    def skipped(self):
        return {name: verdict.skipped for name, verdict in self.verdicts.nodes.items() if verdict.skipped}

    @property
    def suspects(self):
        return {name for name, verdict in self.verdicts.nodes.items() if verdict.suspect}

    @property
    def notes(self):
        return "\n".join(self.verdicts.group.notes)

    def summary(self, name):
        return self.verdicts.nodes.get(name, self.verdicts.group).finding.summary

    def _reading(self, nodes):
        measured = self.hardware.measure(nodes)
        if isinstance(measured, str):
            return Measurement(Finding(Cause.PYTHON_PACKAGE_MISSING if measured == BROKEN else Cause.UNKNOWN, measured))
        return Measurement(speeds=tuple(Speed(f"GPU {gpu}", "V100", speed) for gpu, speed in enumerate(measured)))

    def _pass(self, seconds):
        self.now += seconds
        self.slurm.advance()
