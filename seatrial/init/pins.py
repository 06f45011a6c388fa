"""Drafting the versions that packages must have, so that the file still holds after an upgrade of their modules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seatrial.assertions.versions import parsed_version, satisfies
from seatrial.init.draft import StackDraft
from seatrial.init.module_families import family_of

_NUMBER = r"([\d.]*\d)"
_FIRST_YEAR = 15
"""A name that starts with this number or a higher one, as in 24.03 or 2024a, is a date and no package's version."""


class _NamedVersion(NamedTuple):
    module: str
    version: str
    pattern: str
    """For `module_versions`."""
    leading: bool
    """Whether a part of the name starts with it, as in name/2.4-gcc or name/py3/v2.4. Only then is it a promise."""


def follow_module_names(stack: StackDraft, loaded: Sequence[str]) -> None:
    """Before any probe, demand of each package the version in its module's name."""
    for package in stack.packages:
        if named := next((each for each in _named_versions(package, loaded) if each.leading), None):
            stack.module_versions[package] = named.pattern


def pin(stack: StackDraft, package: str, found: str, loaded: Sequence[str]) -> bool:
    """Demand a version of a package that the probe imported. Returns False if its module's name promises another."""
    version = parsed_version(found)
    assert version is not None
    named = list(_named_versions(package, loaded))
    promised = next((each for each in named if each.leading), None)
    agreeing = [each for each in named if satisfies(found, each.version) and (each.leading or "." in each.version)]
    stack.module_versions.pop(package, None)
    if stack.venv or stack.conda or stack.container or not loaded:
        stack.packages[package] = version.base_version
        if promised and not agreeing:
            stack.todo("packages", f"{package} is {found}, so the stack does not use that of {promised.module}.")
    elif followed := next(iter(agreeing), promised):
        stack.packages[package], stack.module_versions[package] = "any", followed.pattern
        if not agreeing:
            fault = f"The module {followed.module} holds {package} {found}, so the check `imports` will fail."
            stack.todo("module_versions", f"{fault} Mend the module. If the name is meant, remove its pattern here.")
            return False
        stack.remark("module_versions", f"{package} must have the version in its module's name. Today it is {found}.")
    else:
        stack.packages[package] = f">={version.public}"
        stack.remark("packages", f"No module's name tells the version of {package}, so it must be today's or newer.")
    return True


def _named_versions(package: str, loaded: Sequence[str]) -> Iterator[_NamedVersion]:
    """List the numbers in the names of the package's own modules."""
    for module in loaded:
        family = family_of(module)
        if family is None or family.package != package:
            continue
        for number in re.compile(r"\d+(\.\d+)*").finditer(module, len(family.name)):
            before = module[: number.start()]
            # Other numbers, such as that of py3.11/, may change with the next build.
            pattern = r"[\d.]+".join(re.escape(part).replace(r"\-", "-") for part in re.split(r"\d[\d.]*", before))
            leading = before.endswith(("/", "/v")) and int(number[0].partition(".")[0]) < _FIRST_YEAR
            yield _NamedVersion(module, number[0], f"^{pattern}{_NUMBER}", leading)
