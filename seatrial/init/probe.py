"""Running one short job on each node type of a draft. The engine runs them, so none is left behind."""

from __future__ import annotations

import shlex
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from seatrial.causes import Cause, Finding
from seatrial.diagnosis.diagnose import diagnose
from seatrial.dispatch.runner import Service
from seatrial.jobs.evidence import read_result
from seatrial.jobs.job import Job
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.result import JobResult
from seatrial.jobs.run_folder import RunFolder, new_claim, new_run_id
from seatrial.jobs.script import key_for, render
from seatrial.logs import tail
from seatrial.schedulers.slurm.parse import parse_minutes
from seatrial.site.model import Site, Stack, Target
from seatrial.site.modules import FIND_MODULE

MINUTES = 10
_FAILED = "@seatrial-probe-failed"


@dataclass(frozen=True)
class ProbeReport:
    """What the probe of one node type found."""

    node_type: str
    stacks: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What probe_stack.py reported, for each stack in which it ran."""
    failures: dict[str, str] = field(default_factory=dict)
    """For each other stack, why it did not."""
    trouble: str = ""
    """Why the job itself went wrong."""


class Interrupted(Exception):
    pass


def probe(site: Site, queue_wait: float, say: Callable[[str], None]) -> list[ProbeReport]:
    """Raises Interrupted after a signal, once the jobs are cancelled, and OSError if the workdir is unusable."""
    run_id = new_run_id()
    run = RunFolder(site.workdir / site.name / "probes" / run_id)
    claim = new_claim(run_id, site.name, "probe", site.scheduler)
    groups: dict[str, list[Target]] = {}
    for target in site.targets:
        groups.setdefault(target.node_type.name, []).append(target)
    tickets = {name: _ticket(targets, site, run, queue_wait) for name, targets in groups.items()}
    service = Service(site, run, claim)
    with _stopping_on_signals(service):
        run.create(claim)
        try:
            say(f"Probing {', '.join(tickets)}: one job each, which may wait {queue_wait / 60:g} min for a node.")
            service.request(list(tickets.values()))
            service.start()
            outcomes = {name: service.wait(ticket.key) for name, ticket in tickets.items()}
            stop = service.stopped_by
        finally:
            service.close()
            run.release(claim, finished=not service.trouble, jobs_left=bool(service.trouble))
    if service.trouble:
        say(f"Jobs may be left ({service.trouble}): run `seatrial cancel {shlex.quote(str(run.path))}`.")
    if stop:
        raise Interrupted(stop.summary)
    reports = [
        _report(read_result(run, tickets[name], targets[0], outcomes[name]), targets)
        for name, targets in groups.items()
    ]
    if not service.trouble and not any(report.trouble or report.failures for report in reports):
        shutil.rmtree(run.path, ignore_errors=True)
    return reports


def _ticket(targets: Sequence[Target], site: Site, run: RunFolder, queue_wait: float) -> PreparedJob:
    """A lone stack is set up by the job script. Several are only modules, and each gets a subshell."""
    target, script = targets[0], str(run.workloads / "probe_stack.py")
    commands = [shlex.join([each.stack.python, "-u", script, each.stack.name]) for each in targets]
    lines = commands
    if len(targets) > 1:
        target, lines = replace(target, stack=Stack()), [FIND_MODULE]
        for number, (each, command) in enumerate(zip(targets, commands, strict=True)):
            loads = [f"module load {shlex.quote(module)}" for module in each.stack.modules]
            lines.append(f"( {' && '.join([*loads, command])} ) || printf '\\n{_FAILED} {number}\\n'")
        lines = ["exec /bin/bash -l -c " + shlex.quote("\n".join(lines))]
    minutes = min(MINUTES, parse_minutes(str(target.sbatch.get("time", MINUTES))) or MINUTES)
    gpus = target.node_type.gpus
    job = Job(run="\n".join(lines), gpus=gpus.count if gpus else None, sbatch={"time": str(minutes)})
    label = f"probe {target.node_type.name}"
    return render(job, target, site, run, key_for(label), label, queue_wait=queue_wait)


def _report(result: JobResult, targets: Sequence[Target]) -> ProbeReport:
    facts = result.ranks[0].facts if result.ranks else {}
    stacks = {each.stack.name: facts[each.stack.name] for each in targets if each.stack.name in facts}
    name = targets[0].node_type.name
    if finding := diagnose(result):
        log = f" (see {result.log.parent})" if result.job_id else ""
        return ProbeReport(name, stacks, trouble=f"[{finding.cause}] {finding.summary}{log}")
    log_path = result.ranks[0].log
    lines = [line for line in tail(log_path, 2**20) if not line.startswith("@seatrial ")]
    failures = {}
    for number, each in enumerate(targets):
        if each.stack.name not in stacks:
            end = lines.index(f"{_FAILED} {number}") if f"{_FAILED} {number}" in lines else 0
            start = max((n + 1 for n in range(end) if lines[n].startswith(_FAILED)), default=0)
            said = " ".join(" ".join(lines[max(start, end - 12) : end]).split())
            failures[each.stack.name] = f"{said[:300] or 'no output'} (see {log_path})"
    return ProbeReport(name, stacks, failures)


@contextmanager
def _stopping_on_signals(service: Service) -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        service.stop(Finding(Cause.INTERRUPTED, f"the probe was stopped by {signal.Signals(number).name}"))

    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    numbers = (signal.SIGINT, signal.SIGTERM, *(() if under_nohup else (signal.SIGHUP,)))
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
