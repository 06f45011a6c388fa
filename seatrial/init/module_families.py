"""Telling the modules of frameworks by their names, and choosing the version that a user gets by default."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from seatrial.frameworks import FRAMEWORKS
from seatrial.init.draft import Note
from seatrial.site.model import Stack
from seatrial.site.modules import ModulesUnavailable, available, loaded_by, route_to

_FAMILY = r"(?:.*/)?(?:py-)?(?:{})(?:[-_](?P<flavour>cpu|gpu|rocm|cuda))?(?=/|$)"
_MOST_ASKED = 8
"""Of a family's names in Lmod's hierarchy. Without a cache, each question reads every modulefile."""


class Family(NamedTuple):
    """All versions of one module."""

    name: str
    package: str
    flavour: str


@dataclass(frozen=True)
class ModuleChoice:
    modules: tuple[str, ...]
    """The chosen module, after those that it needs first."""
    loaded: tuple[str, ...]
    """All that a login has after loading them. Empty if they do not load."""
    notes: tuple[Note, ...]
    by_extension: bool = False
    """Whether the package has no module of its own, and comes with this one."""


def family_of(module: str) -> Family | None:
    names = {name: each.module_pattern or name for name, each in FRAMEWORKS.items()} | {"horovod": "horovod"}
    matches = {package: re.match(_FAMILY.format(name), module, re.I) for package, name in names.items()}
    found = [Family(match[0], package, (match["flavour"] or "").lower()) for package, match in matches.items() if match]
    # In a name such as pytorch/2.1/horovod/0.28, the last package is the module's own.
    return max(found, key=lambda family: len(family.name), default=None)


def families_in(modules: Sequence[str]) -> dict[Family, list[str]]:
    families: dict[Family, list[str]] = {}
    for module in modules:
        if family := family_of(module):
            families.setdefault(family, []).append(module)
    return families


def choose_in_sight(family: Family, versions: Sequence[str]) -> ModuleChoice:
    """Choose among modules that a fresh login can load."""
    return _default_after((), family, versions, "is the default")


def choose_in_hierarchy(family: Family, names: Sequence[str]) -> ModuleChoice | None:
    """Choose among the names that Lmod's spider lists, which may be extensions. Raises ModulesUnavailable."""
    extension = None
    for name in reversed(names[-_MOST_ASKED:]):
        route = route_to(name)
        if route[-1:] == (name,):
            return _default_of_hierarchy(route[:-1], family, names)
        if route and extension is None:
            text = f"{name} is no module, but an extension that {route[-1]} provides. Is that the one to check?"
            extension = ModuleChoice(route, (), (Note("modules", text, todo=True),), by_extension=True)
    return extension


def listed(modules: Sequence[str]) -> str:
    return ", ".join(modules[-8:]) + (f" and {len(modules) - 8} older" if len(modules) > 8 else "")


def _default_of_hierarchy(parents: Sequence[str], family: Family, names: Sequence[str]) -> ModuleChoice:
    """Follow the defaults of the compiler and MPI if they lead to the family, and else take the newest's branch."""
    bare = [parent.rpartition("/")[0] or parent for parent in parents]
    with suppress(ModulesUnavailable):
        loaded = loaded_by([*bare, family.name])
        defaults = [module for name in bare for module in loaded if name in (module, module.rpartition("/")[0])]
        if len(defaults) == len(bare) and set(loaded) & set(names):
            return _default_after(defaults, family, names, f"is the default, after the default {' and '.join(bare)}")
    choice = _default_after(parents, family, names, f"is the default after {' '.join(parents)}")
    text = f"The default {' and '.join(bare)} offer no {family.name}, so this is the branch with the newest version."
    return ModuleChoice(choice.modules, choice.loaded, (*choice.notes, Note("modules", text, todo=True)))


def _default_after(parents: Sequence[str], family: Family, names: Sequence[str], praise: str) -> ModuleChoice:
    notes, offered, loaded = [], list(names), tuple[str, ...]()
    try:
        if parents:
            offered = families_in(available(Stack(), parents).modules).get(family, offered)
        loaded = loaded_by([*parents, family.name])
    except ModulesUnavailable as error:
        notes.append(Note("modules", f"On this login node, {error}", todo=True, until_probed=True))
    # The default may be a hidden module, which no listing shows.
    chosen = next((module for module in loaded if family_of(module) == family), None)
    if chosen:
        notes.append(Note("modules", f"{chosen} {praise}. To follow the default when it changes, write {family.name}."))
    else:
        chosen = offered[-1]
        text = f"{chosen} is the newest version, as the default could not be told. Is it the one to check?"
        notes.append(Note("modules", text, todo=True))
    if others := [module for module in offered if module != chosen]:
        pattern = ", ".join([*parents, f"{family.name}/*"])
        notes.append(Note("modules", f"A stack with the modules [{pattern}] would also check {listed(others)}."))
    if set(names) - {*offered, chosen}:
        text = f"A pattern does not reach other toolchains. `module spider {family.name}` shows what they have."
        notes.append(Note("modules", text))
    return ModuleChoice((*parents, chosen), loaded, tuple(notes))
