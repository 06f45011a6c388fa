"""Which jobs a test has on each target."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from seatrial.bundled import bundled
from seatrial.jobs.job import Job
from seatrial.jobs.script import key_for, plain_data
from seatrial.record import CaseRecord
from seatrial.run.selection import REFERENCE, JobRequest
from seatrial.site.cases import Case, cases
from seatrial.site.checks import CHECKS, Check
from seatrial.site.model import Site, SiteError, Target

JobFunction = Callable[[Target], Job | None]


@dataclass(frozen=True, eq=False)
class JobDefinition:
    """A function with the `job` decorator."""

    function: JobFunction
    check: str | None
    """The bundled check whose cases it takes."""
    needs: tuple[JobDefinition, ...]

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def file(self) -> Path:
        return Path(self.function.__code__.co_filename)

    @cached_property
    def identity(self) -> str:
        return f"{self.function.__module__}:{self.file.parts[-2:]}:{self.function.__qualname__}"


@dataclass(frozen=True, eq=False)
class PlannedJob:
    """What a job function returned for one case."""

    definition: JobDefinition
    base: Target
    """Before it was narrowed."""
    case: Case
    job: Job

    @property
    def label(self) -> str:
        return f"{self.definition.name}[{self.case.id}]"

    @cached_property
    def key(self) -> str:
        return key_for(self.label, self.definition.identity)


@dataclass(frozen=True, eq=False)
class Plan:
    """The jobs of one test on one target."""

    id: str
    target: Target
    jobs: tuple[PlannedJob, ...] = ()
    reference: PlannedJob | None = None

    @property
    def fixtures(self) -> dict[str, PlannedJob]:
        """The jobs by fixture name."""
        named = {planned.definition.name: planned for planned in self.jobs}
        return named | {REFERENCE: self.reference} if self.reference else named

    @property
    def skip_reason(self) -> str:
        lacking = [each.definition.check for each in self.jobs if getattr(each.case.settings, "data", None) == ""]
        return f"the site gives no data for it: `data` of check {lacking[0]} is empty" if lacking else ""


class Planner:
    """Calls each job function once for each of its cases."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._planned: dict[tuple[JobDefinition, str], list[PlannedJob]] = {}
        self._declined: set[JobDefinition] = set()
        """Those that have returned None."""

    def plans(self, definitions: Sequence[JobDefinition], *, scaling: bool) -> list[Plan]:
        """A plan for each case of a test. With `scaling`, only those that have a smaller node count to compare with."""
        return [plan for base in self._site.targets for plan in self._plans_on(base, definitions, scaling)]

    def why_nowhere(self, definitions: Sequence[JobDefinition], *, scaling: bool) -> str:
        """Why a test has no case. Empty if its job function chose that, or if its cases are on other stacks."""
        elsewhere = [plan for base in self._site.other_targets for plan in self._plans_on(base, definitions, scaling)]
        if elsewhere or self._declined.intersection(definitions):
            return ""
        for each in definitions:
            if each.check and not any(self._jobs(each, base) for base in self._site.targets):
                spec = CHECKS[each.check]
                needs = f"must be on, and needs {spec.needs(each.check)}" if spec.settings else "needs `scripts`"
                return (
                    f"its job {each.name} runs only where the bundled check {each.check} does, which {needs}. "
                    "If the job is not meant to belong to that check, give it another name"
                )
        if scaling:
            return "it takes `reference`, and none of its jobs has two or more node counts"
        return "its jobs have no target and framework in common"

    def request(self, planned: PlannedJob, recorded_in: Sequence[tuple[CaseRecord, str]]) -> JobRequest:
        """The job as a run takes it. Raises SiteError for one that cannot be run."""
        job, settings, target = planned.job, planned.case.settings, planned.case.target
        options = job.options
        if not isinstance(options, Check):
            # Only plain data can go from xdist's workers to the process that runs the jobs.
            try:
                plain = json.loads(json.dumps(dict(options), default=plain_data if job.workload else str))
            except (SiteError, TypeError, ValueError) as error:
                raise SiteError(f"job {planned.definition.name}: {error}") from None
            options = plain | {name: value for name, value in options.items() if isinstance(value, Path)}
        job = replace(
            job,
            workload=job.workload and _find_workload(planned.definition, Path(job.workload)),
            options=options,
            sbatch={**job.sbatch, **(settings.sbatch if settings else {})},
            metrics=dict(job.metrics),
        )
        needs = tuple(
            other.key
            for need in planned.definition.needs
            for other in self._jobs(need, planned.base)
            if not target.framework or other.case.target.framework in (None, target.framework)
        )
        return JobRequest(job, target, planned.label, planned.definition.identity, needs, tuple(recorded_in))

    def _plans_on(self, base: Target, definitions: Sequence[JobDefinition], scaling: bool) -> Iterator[Plan]:
        for jobs in itertools.product(*(self._jobs(definition, base) for definition in definitions)):
            if len({planned.case.target.framework for planned in jobs} - {None}) > 1:
                continue
            jobs = tuple(sorted(jobs, key=lambda planned: -len(planned.case.id)))
            parts = (planned.case.id.removeprefix(base.id) for planned in jobs)
            plan = Plan(base.id + "".join(parts), jobs[0].case.target if jobs else base, jobs)
            if not scaling:
                yield plan
            elif reference := next(filter(None, map(self._reference, jobs)), None):
                yield replace(plan, reference=reference)

    def _jobs(self, definition: JobDefinition, base: Target) -> list[PlannedJob]:
        if (definition, base.id) not in self._planned:
            found = []
            for case in cases(base, definition.check):
                job = definition.function(case.target)
                if job is None:
                    self._declined.add(definition)
                elif isinstance(job, Job):
                    found.append(PlannedJob(definition, base, case, job))
                else:
                    raise TypeError(f"job {definition.name} must return a Job or None, not {job!r}")
            self._planned[definition, base.id] = found
        return self._planned[definition, base.id]

    def _reference(self, planned: PlannedJob) -> PlannedJob | None:
        others = self._jobs(planned.definition, planned.base)
        return next((other for other in others if other.case.id == planned.case.reference), None)


def _find_workload(definition: JobDefinition, name: Path) -> Path:
    beside = definition.file.resolve().parent / name
    if beside.is_file():
        return beside
    if (bundled("workloads") / name).is_file():
        return name
    raise SiteError(f"job {definition.name}: there is no {beside}, and no bundled workload of that name")
