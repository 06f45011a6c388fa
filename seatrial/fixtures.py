"""The `job` decorator, which makes a fixture from a function of the target."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, overload

import pytest

from seatrial.jobs.result import JobResult
from seatrial.run.plan import JobDefinition, JobFunction
from seatrial.site.checks import CHECKS

RESULTS = pytest.StashKey[Mapping[str, JobResult]]()
"""On a test while it runs: the results of its jobs, by fixture name."""

_CHOSEN_BY_NAME = ("imports", "gpus", "mnist", "imdb", "allreduce", "multi_worker", "throughput", "script")
"""A job function with one of these names belongs to that check. A name added here would capture users' jobs."""


@overload
def job(function: JobFunction, /) -> Any: ...
@overload
def job(*, needs: Sequence[Any] = (), check: str | None = None) -> Callable[[JobFunction], Any]: ...
def job(function: JobFunction | None = None, /, *, needs: Sequence[Any] = (), check: str | None = None) -> Any:
    """Make a fixture that gives the result of the Job which the function returns, once for each target.

    The function must be pure, and returns None where the job does not apply. `needs` lists other job fixtures: if one
    of them fails from the same cause, this job's checks are skipped as echoes. `check` names the bundled check whose
    settings, variants and node counts the job takes.
    """

    def decorate(function: JobFunction) -> Any:
        name = function.__name__
        if not all(hasattr(need, "definition") for need in needs):
            raise TypeError(f"job {name}: `needs` takes job fixtures, such as seatrial.checks.imports")
        if check and check not in CHECKS:
            raise ValueError(f"job {name}: there is no bundled check {check!r}; `check` takes {', '.join(CHECKS)}")
        own_check = check or (name if name in _CHOSEN_BY_NAME else None)

        def result(request: pytest.FixtureRequest) -> JobResult:
            results: Mapping[str, JobResult] = request.node.stash[RESULTS]
            if name not in results:
                raise LookupError(f"job {name} was not submitted: a test or its fixtures must take it as an argument")
            return results[name]

        result.__name__, result.__doc__ = name, function.__doc__
        result.__dict__["definition"] = JobDefinition(function, own_check, tuple(need.definition for need in needs))
        return pytest.fixture(result)

    return decorate if function is None else decorate(function)
