"""Drafting stacks from the modules of frameworks, and of Horovod, that a fresh login can load."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from seatrial.frameworks import FRAMEWORKS, Framework
from seatrial.init.draft import Draft, StackDraft
from seatrial.init.module_families import (
    ModuleChoice,
    choose_in_hierarchy,
    choose_in_sight,
    families_in,
    family_of,
    listed,
)
from seatrial.init.pins import follow_module_names
from seatrial.site.model import Stack
from seatrial.site.modules import AvailableModules, ModulesUnavailable, available, hidden_modules, loaded_by
from seatrial.site.variables import escape

_HOROVOD_CLUE = r"horovod|(?<![a-z])hvd(?![a-z])"
_MPI_TYPES = ("pmix", "pmi2")
_CRAY = Path("/opt/cray/pe")
"""Every Slurm lists the MPI type cray_shasta, so only this shows a Cray."""


def packages_in(text: str) -> list[str]:
    """Name the frameworks that a text hints at, and then Horovod if it hints at that."""
    clues = {name: each.clue_pattern or name for name, each in FRAMEWORKS.items()} | {"horovod": _HOROVOD_CLUE}
    return [name for name, clue in clues.items() if re.search(clue, text, re.I)]


def likeliest_framework(*, with_horovod: bool = False) -> Framework:
    """Give the framework to guess where nothing hints at one."""
    if with_horovod:
        return next(each for each in FRAMEWORKS.values() if any(job.horovod for job in each.workloads.values()))
    return max(FRAMEWORKS.values(), key=lambda each: each.likeliest)


def name_after(packages: Collection[str]) -> str:
    """Name a stack after the first framework among its packages."""
    return next((each.title.lower() for name, each in FRAMEWORKS.items() if name in packages), "python")


def add_stacks(draft: Draft) -> None:
    """Give the draft a stack for each framework's module, or else one stack that is marked as a guess."""
    guess = likeliest_framework()
    draft.profile = "system"
    try:
        catalogue = available(Stack())
        draft.stacks = _stacks(catalogue, draft)
        draft.remark("stacks", f"The module system is {catalogue.system}.")
        why = f"{catalogue.system} shows no {', '.join(each.title for each in FRAMEWORKS.values())} or Horovod module"
    except ModulesUnavailable as error:
        why = f"No module could be listed: {error}"
    if not draft.stacks:
        stack = StackDraft("python", packages={guess.name: "any"})
        stack.todo("modules", f"{why}. Name `modules`, a `venv`, `conda` or a `container`, or draft with --from.")
        choices = ", or ".join(f"{other.name} for {other.title}" for other in FRAMEWORKS.values() if other is not guess)
        stack.todo("packages", f"{guess.name} is a guess. Declare {choices}.", until_probed=True)
        draft.stacks = [stack]
    for stack in draft.stacks:
        flavour = stack.name.partition("-")[2]
        nodes = [node.name for node in draft.node_types if bool(node.gpus) == (flavour != "cpu")]
        if flavour and 0 < len(nodes) < len(draft.node_types):
            stack.node_types = nodes
            stack.remark("node_types", f"Its module's name ends in {flavour}.")


def choose_launchers(draft: Draft, types: Sequence[str], default: str) -> None:
    """Give an MPI type to each stack that has Horovod. No other needs srun to set up MPI."""
    offered = f"srun offers the MPI types {', '.join(types)}" if types else "srun lists no MPI types"
    draft.remark("stacks", f"{offered}; its default is {default or 'none'}.")
    preferred = ("cray_shasta", *_MPI_TYPES) if _CRAY.is_dir() else _MPI_TYPES
    for stack in draft.stacks:
        if "horovod" not in stack.packages:
            continue
        if default not in ("", "none"):
            stack.launcher = ["srun", f"--mpi={default}"]
        elif guess := next((name for name in preferred if name in types), None):
            stack.launcher = ["srun", f"--mpi={guess}"]
            stack.todo("launcher", f"Slurm has no default MPI type, so {guess} is a guess. It must suit Horovod's MPI.")
        else:
            stack.todo("launcher", "srun has no MPI type to start Horovod with. Try mpirun or horovodrun.")


def _stacks(catalogue: AvailableModules, draft: Draft) -> list[StackDraft]:
    in_sight = families_in(catalogue.modules)
    hidden = families_in(_hidden(catalogue, [family.name for family in in_sight], draft))
    stacks: dict[str, StackDraft] = {}
    choices: dict[str, ModuleChoice] = {}
    for family in in_sight | hidden:
        name = "horovod" if family.package == "horovod" else name_after([family.package])
        if family.flavour:
            name += f"-{family.flavour}"
        if family in in_sight and name in stacks:
            stacks[name].remark("modules", f"There is also {listed(in_sight[family])}.")
            continue
        try:
            if family in in_sight:
                choice: ModuleChoice | None = choose_in_sight(family, in_sight[family])
            else:
                choice = choose_in_hierarchy(family, hidden[family])
        except ModulesUnavailable as error:
            draft.todo("stacks", f"{family.name} is not checked, as Lmod could not say how to load it: {error}")
            continue
        if choice is None:
            draft.todo("stacks", f"{family.name} is not checked: `module spider` names no way to load it.")
        elif name not in stacks or (choices[name].by_extension and not choice.by_extension):
            choices[name], notes = choice, list(choice.notes)
            stacks[name] = StackDraft(name, modules=list(choice.modules), packages={family.package: "any"}, notes=notes)
        elif not choice.by_extension:
            stacks[name].remark("modules", f"There is also {' '.join(choice.modules)}.")
    for name in [name for name in stacks if name.startswith("horovod")]:
        _join_horovod(stacks.pop(name), choices[name].loaded, stacks)
    for stack in stacks.values():
        follow_module_names(stack, [*stack.modules, *choices[stack.name].loaded])
        stack.modules = [escape(module) for module in stack.modules]
        advice = (
            "Nothing has tried these yet. --probe imports them, and compares their versions with the modules' names."
        )
        stack.todo("packages", advice, until_probed=True)
    return list(stacks.values())


def _hidden(catalogue: AvailableModules, families: Collection[str], draft: Draft) -> Sequence[str]:
    """List the modules in Lmod's hierarchy. That can take minutes, so it is done only if some are not in sight."""
    if catalogue.system != "Lmod" or {*packages_in(" ".join(families))} == {*FRAMEWORKS, "horovod"}:
        return ()
    try:
        return hidden_modules()
    except ModulesUnavailable as error:
        draft.todo("stacks", f"Lmod's hierarchy could not be searched: {error}")
        return ()


def _join_horovod(horovod: StackDraft, loaded: Sequence[str], stacks: dict[str, StackDraft]) -> None:
    """Add Horovod to the stack of the framework that it loads, or else keep it as a stack of its own."""
    own = horovod.modules[-1]
    brought = [module for module in loaded if family_of(module) and module != own]
    named = [name for name in packages_in(" ".join([*brought, own])) if name != "horovod"]
    partner = next((stack for stack in stacks.values() if stack.modules[-1] in brought), None)
    guess = likeliest_framework(with_horovod=True)
    if partner is None and not named:
        partner = next((stack for stack in stacks.values() if guess.name in stack.packages), None)
        horovod.todo("modules", f"{own} names no framework; that it is for {guess.title} is a guess.")
    joined = _together(partner.modules, horovod.modules) if partner and "horovod" not in partner.packages else None
    if partner is None or joined is None:
        horovod.packages = dict.fromkeys([*(named or [guess.name]), "horovod"], "any")
        stacks[horovod.name] = horovod
        return
    partner.modules = joined
    partner.packages["horovod"] = "any"
    partner.notes += horovod.notes


def _together(first: Sequence[str], second: Sequence[str]) -> list[str] | None:
    """Join two lists of modules, unless one would replace a module of the other, as another compiler does."""
    joined = list(dict.fromkeys([*first, *second]))
    try:
        return joined if set(joined) <= set(loaded_by(joined)) else None
    except ModulesUnavailable:
        # They may load only on compute nodes.
        return joined if len({module.rpartition("/")[0] or module for module in joined}) == len(joined) else None
