"""Which jobs a test has on each target, and their tickets."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from seatrial.bundled import bundled
from seatrial.fixtures import Definition
from seatrial.jobs.job import Job
from seatrial.jobs.prepared import PreparedJob
from seatrial.jobs.script import key_for, render
from seatrial.run.settings import Context
from seatrial.site.cases import Case, cases
from seatrial.site.model import SiteError, Target


@dataclass(frozen=True, eq=False)
class Planned:
    """One job on one target."""

    definition: Definition
    base: Target
    """Before it was narrowed."""
    case: Case
    job: Job
    repeat: int = 0
    """Above 0 for a measurement that is made again."""

    @property
    def label(self) -> str:
        return f"{self.definition.name}[{self.case.id}]" + (f" again {self.repeat}" if self.repeat else "")

    @cached_property
    def key(self) -> str:
        function = self.definition.function
        return key_for(self.label, f"{function.__module__}:{self.definition.file.parts[-2:]}:{function.__qualname__}")

    @property
    def lacks_data(self) -> bool:
        return getattr(self.case.settings, "data", None) == ""


@dataclass(frozen=True, eq=False)
class Plan:
    """One test on one target."""

    id: str
    target: Target
    jobs: tuple[Planned, ...] = ()
    reference: Planned | None = None

    @property
    def fixtures(self) -> dict[str, Planned]:
        """The jobs to run, by fixture name."""
        if self.skip_reason:
            return {}
        named = {planned.definition.name: planned for planned in self.jobs}
        return named | {"reference": self.reference} if self.reference else named

    @property
    def skip_reason(self) -> str:
        lacking = [planned.definition.check for planned in self.jobs if planned.lacks_data]
        return f"the site gives no data for it: `data` of check {lacking[0]} is empty" if lacking else ""


class Planner:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._planned: dict[tuple[str, str], list[Planned]] = {}

    def plans(self, definitions: Sequence[Definition], *, scaling: bool) -> Iterator[Plan]:
        """With `scaling`, only those with a smaller node count to compare with."""
        for base in self._context.site.targets:
            for jobs in itertools.product(*(self.jobs(definition, base) for definition in definitions)):
                if len({planned.case.target.framework for planned in jobs} - {None}) > 1:
                    continue
                jobs = tuple(sorted(jobs, key=lambda planned: -len(planned.case.id)))
                parts = (planned.case.id.removeprefix(base.id) for planned in jobs)
                plan = Plan(base.id + "".join(parts), jobs[0].case.target if jobs else base, jobs)
                if not scaling:
                    yield plan
                elif reference := next(filter(None, map(self._reference, jobs)), None):
                    yield replace(plan, reference=reference)

    def jobs(self, definition: Definition, base: Target) -> list[Planned]:
        known = (definition.argument, base.id)
        if known not in self._planned:
            made = ((case, definition.function(case.target)) for case in cases(base, definition.check))
            self._planned[known] = [_planned(definition, base, case, job) for case, job in made if job is not None]
        return self._planned[known]

    def ticket(self, planned: Planned) -> PreparedJob:
        """Raises SiteError for a job that cannot be run."""
        job, settings = planned.job, planned.case.settings
        if settings is not None:
            job = replace(job, sbatch={**job.sbatch, **settings.sbatch})
        if job.workload is not None:
            job = replace(job, workload=_find_workload(planned, Path(job.workload)))
        return render(job, planned.case.target, self._context.site, self._context.run, planned.key, planned.label)

    def _reference(self, planned: Planned) -> Planned | None:
        others = self.jobs(planned.definition, planned.base)
        return next((other for other in others if other.case.id == planned.case.reference), None)


def _planned(definition: Definition, base: Target, case: Case, job: object) -> Planned:
    if not isinstance(job, Job):
        raise TypeError(f"job {definition.name} must return a Job or None, not {job!r}")
    return Planned(definition, base, case, job)


def _find_workload(planned: Planned, name: Path) -> Path:
    beside = planned.definition.file.resolve().parent / name
    if beside.is_file():
        return beside
    if (bundled("workloads") / name).is_file():
        return name
    raise SiteError(f"job {planned.definition.name}: there is no {beside}, and no bundled workload of that name")
