"""Comparing imported versions with the site file, with the loaded modules, and between ranks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from seatrial.assertions.ranks import assert_alike
from seatrial.causes import Cause, Finding, NotReported, fail
from seatrial.criteria import asserted
from seatrial.jobs.result import JobResult


def satisfies(found: str, wanted: str) -> bool:
    """Tell whether a version is the wanted one. A bare 2.15 accepts 2.15.1, 2.15.0rc1 and 2.15.0+nv."""
    if wanted in ("any", "*") or found == wanted:
        return True
    version = parsed_version(found)
    if version is None:
        return False
    if re.fullmatch(r"v?\d+(\.\d+)*", wanted):
        wanted += ".*"
    try:
        return SpecifierSet(wanted if wanted[:1] in "<>=!~" else f"=={wanted}").contains(version, prereleases=True)
    except InvalidSpecifier:
        return False


def assert_versions(result: JobResult) -> None:
    """Fail unless every rank imported the same versions, and they are the ones that the stack promises."""
    __tracebackhide__ = True
    starts = [rank.start for rank in result.ranks if rank.start]
    if not starts or len(starts) < len(result.ranks):
        raise NotReported(Finding(Cause.WRONG_RESULT, "not every rank reported what it imported"))
    for name in sorted({name for start in starts for name in start.versions}):
        assert_alike(result, name, [start.versions.get(name) for start in starts], Cause.VERSION_MISMATCH)
    problems, paths = [], []
    for name, wanted, source in _promises(result):
        found = starts[0].versions.get(name)
        if found is None:
            fail(Cause.PYTHON_PACKAGE_MISSING, f"{name} was not imported")
        if not asserted(name, f"version {wanted}, by {source}", found or "no version", satisfies(found, wanted)):
            problems.append(f"{name} {f'is {found}' if found else 'tells no version'}, but {source} says {wanted}")
            paths.append(f"{name} was imported from {starts[0].paths.get(name, 'an unknown place')}")
    if problems:
        loaded = [f"loaded modules: {' '.join(result.modules)}"] if result.modules else []
        fail(Cause.VERSION_MISMATCH, "; ".join(problems), *dict.fromkeys(paths), *loaded)


def _promises(result: JobResult) -> Iterator[tuple[str, str, str]]:
    """List each package, the version that it should have, and who says so."""
    stack = result.target.stack
    for name, wanted in stack.packages.items():
        yield name, wanted, "the site file"
    for name, pattern in stack.module_versions.items():
        matches = [match for module in result.modules if (match := re.search(pattern, module))]
        if not matches:
            fail(
                Cause.VERSION_MISMATCH,
                f"no loaded module matches {pattern}, which should tell the version of {name}",
                f"loaded modules: {' '.join(result.modules) or 'none'}",
                advice="If the modules were renamed, correct the pattern under module_versions in the site file.",
            )
        for match in matches:
            yield name, match[match.lastindex or 0], f"the module {match.string}"


def parsed_version(text: str) -> Version | None:
    """Parse a version. Vendors' versions are not always valid; then the leading numbers count."""
    try:
        return Version(text)
    except InvalidVersion:
        numbers = re.match(r"\d+(\.\d+)*", text)
        return Version(numbers[0]) if numbers else None
