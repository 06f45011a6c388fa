"""The `job` decorator, which makes a fixture from a function of the target."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import pytest

from seatrial.jobs.job import Job
from seatrial.jobs.result import JobResult
from seatrial.site.model import Target

JobFunction = Callable[[Target], Job | None]

RESULTS = pytest.StashKey[dict[str, JobResult]]()
"""On a test, by fixture name."""


@dataclass(frozen=True, eq=False)
class Definition:
    function: JobFunction
    check: str
    needs: tuple[Definition, ...]
    argument: str
    """The fixture's hidden argument: a test that uses the fixture, however indirectly, has it among its names."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def file(self) -> Path:
        return Path(self.function.__code__.co_filename)


DEFINITIONS: dict[str, Definition] = {}
"""By hidden argument. pytest offers no public way from a test to its fixtures' functions."""


@overload
def job(function: JobFunction, /) -> Any: ...
@overload
def job(*, needs: Sequence[Any] = (), check: str | None = None) -> Callable[[JobFunction], Any]: ...
def job(function: JobFunction | None = None, /, *, needs: Sequence[Any] = (), check: str | None = None) -> Any:
    """Make a fixture that gives the result of the Job which the function returns, once for each target.

    The function must be pure, and returns None where the job does not apply. `needs` lists other job fixtures: if one
    of them fails from the same cause, this job's checks are skipped as echoes. `check` names the bundled check whose
    settings, variants and node counts the job takes; by default the function's name.
    """

    def decorate(function: JobFunction) -> Any:
        if not all(hasattr(need, "definition") for need in needs):
            raise TypeError(f"job {function.__name__}: `needs` takes job fixtures, such as seatrial.checks.imports")
        argument = f"_seatrial_job_{len(DEFINITIONS)}"
        definition = Definition(
            function, check or function.__name__, tuple(need.definition for need in needs), argument
        )
        DEFINITIONS[argument] = definition

        def result(request: pytest.FixtureRequest, **hidden: object) -> JobResult:
            return request.node.stash[RESULTS][definition.name]  # type: ignore[no-any-return]

        parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in ("request", argument)]
        result.__dict__.update(__signature__=inspect.Signature(parameters), definition=definition)
        result.__name__, result.__doc__ = function.__name__, function.__doc__
        return pytest.fixture(result)

    return decorate if function is None else decorate(function)
