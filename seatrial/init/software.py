"""Stacks from the TensorFlow, Horovod and PyTorch modules that a fresh login can load."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from seatrial.init.draft import Draft, StackDraft
from seatrial.site.model import Stack
from seatrial.site.modules import Catalogue, ModulesUnavailable, available, hidden_modules, loaded_by, parents_of
from seatrial.site.variables import escape

_FAMILY = re.compile(r"(?:.*/)?(?:py-)?(tensorflow2?|horovod|(?:py)?torch)(?:[-_](cpu|gpu|rocm|cuda))?(?=/|$)", re.I)
_CLUES = {
    "tensorflow": re.compile(r"tensorflow|keras|(?<![a-z])tf(?![a-z])", re.I),
    "torch": re.compile(r"torch|(?<![a-z])pt(?=[-_\d])", re.I),
    "horovod": re.compile(r"horovod|(?<![a-z])hvd(?![a-z])", re.I),
}
_MPI_TYPES = ("cray_shasta", "pmix", "pmi2")


def frameworks_in(text: str) -> list[str]:
    return [name for name, clue in _CLUES.items() if clue.search(text)]


def name_after(packages: Collection[str]) -> str:
    return "tensorflow" if "tensorflow" in packages else "pytorch" if "torch" in packages else "python"


def add_stacks(draft: Draft) -> None:
    try:
        catalogue = available(Stack())
        draft.stacks = _stacks(catalogue, draft)
        draft.remark("stacks", f"The module system is {catalogue.system}.")
        why = f"{catalogue.system} shows no TensorFlow, Horovod or PyTorch module"
    except ModulesUnavailable as error:
        why = f"No module could be listed: {error}"
    if not draft.stacks:
        stack = StackDraft("python", packages={"tensorflow": "any"})
        stack.todo("modules", f"{why}. Name `modules`, a `venv`, `conda` or a `container`, or draft with --from.")
        stack.todo("packages", "tensorflow is a guess. Declare torch for PyTorch.", until_probed=True)
        draft.stacks = [stack]
    for stack in draft.stacks:
        flavour = stack.name.partition("-")[2]
        nodes = [node.name for node in draft.node_types if bool(node.gpus) == (flavour != "cpu")]
        if flavour and 0 < len(nodes) < len(draft.node_types):
            stack.node_types = nodes
            stack.remark("node_types", f"Its module's name ends in {flavour}.")


def choose_launchers(draft: Draft, types: Sequence[str], default: str) -> None:
    """Only Horovod needs srun to set up MPI."""
    offered = f"srun offers the MPI types {', '.join(types)}" if types else "srun lists no MPI types"
    draft.remark("stacks", f"{offered}; its default is {default or 'none'}.")
    for stack in draft.stacks:
        if "horovod" not in stack.packages:
            continue
        if default not in ("", "none"):
            stack.launcher = ["srun", f"--mpi={default}"]
        elif guess := next((name for name in _MPI_TYPES if name in types), None):
            stack.launcher = ["srun", f"--mpi={guess}"]
            stack.todo("launcher", f"Slurm has no default MPI type, so {guess} is a guess. It must suit Horovod's MPI.")
        else:
            stack.todo("launcher", "srun has no MPI type to start Horovod with. Try mpirun or horovodrun.")


def _stacks(catalogue: Catalogue, draft: Draft) -> list[StackDraft]:
    families = _families(catalogue.modules)
    hidden = _families(_hidden(catalogue, families, draft))
    stacks: dict[str, StackDraft] = {}
    loads: dict[str, tuple[str, ...]] = {}
    for family, versions in (hidden | families).items():
        match = _FAMILY.fullmatch(family)
        assert match is not None
        (package,) = frameworks_in(match[1])
        name = ("horovod" if package == "horovod" else name_after([package])) + f"-{match[2]}".lower() * bool(match[2])
        if name in stacks:
            stacks[name].remark("modules", f"There is also {_some(versions)}.")
            continue
        stack = stacks[name] = StackDraft(name, packages={package: "any"})
        loads[name] = _choose_module(stack, family, versions, hidden=family not in families)
    for name in [name for name in stacks if name.startswith("horovod")]:
        _join_horovod(stacks.pop(name), loads[name], stacks)
    for stack in stacks.values():
        stack.modules = [escape(module) for module in stack.modules]
        stack.todo("packages", "Give the versions that they must have, or let --probe find them.", until_probed=True)
    return list(stacks.values())


def _hidden(catalogue: Catalogue, families: Collection[str], draft: Draft) -> Sequence[str]:
    """Searching a hierarchy can take minutes, so it is done only for what is not in sight."""
    if catalogue.system != "Lmod" or len(frameworks_in(" ".join(families))) == len(_CLUES):
        return ()
    try:
        return hidden_modules()
    except ModulesUnavailable as error:
        draft.todo("stacks", f"Lmod's hierarchy could not be searched: {error}")
        return ()


def _families(modules: Sequence[str]) -> dict[str, list[str]]:
    families: dict[str, list[str]] = {}
    for module in modules:
        if match := _FAMILY.match(module):
            families.setdefault(match[0], []).append(module)
    return families


def _choose_module(stack: StackDraft, family: str, versions: list[str], *, hidden: bool) -> tuple[str, ...]:
    """The default version, as a user gets it. Returns all that it loads."""
    parents: tuple[str, ...] = ()
    try:
        parents = parents_of(versions[-1]) if hidden else ()
        loaded = loaded_by([*parents, versions[-1] if hidden else family])
    except ModulesUnavailable as error:
        loaded = ()
        stack.todo("modules", f"On this login node, {error}", until_probed=True)
    chosen = next((module for module in loaded if module in versions), None)
    if chosen is None or hidden:
        chosen = versions[-1]
        how = "with the modules that it needs first" if hidden else "as the default could not be told"
        stack.todo("modules", f"{chosen} is the newest version, {how}. Is it the one to check?")
    stack.modules = [*parents, chosen]
    if others := [version for version in versions if version != chosen]:
        stack.remark("modules", f"Also installed: {_some(others)}. The pattern {family}/* checks every version.")
    return loaded


def _join_horovod(horovod: StackDraft, loaded: Sequence[str], stacks: dict[str, StackDraft]) -> None:
    """Horovod shares a stack with the framework's module that it loads, and else has one of its own."""
    brought = [module for module in loaded if _FAMILY.match(module) and module not in horovod.modules]
    named = [name for name in frameworks_in(" ".join([*brought, horovod.modules[-1]])) if name != "horovod"]
    partner = next((stack for stack in stacks.values() if stack.modules[-1] in brought), None)
    if partner is None and not named:
        partner = next((stack for stack in stacks.values() if "tensorflow" in stack.packages), None)
        horovod.todo("modules", f"{horovod.modules[-1]} names no framework; that it is for TensorFlow is a guess.")
    if partner is None or "horovod" in partner.packages:
        horovod.packages = dict.fromkeys([*(named or ["tensorflow"]), "horovod"], "any")
        stacks[horovod.name] = horovod
        return
    partner.modules += [module for module in horovod.modules if module not in partner.modules]
    partner.packages["horovod"] = "any"
    partner.notes += horovod.notes


def _some(modules: Sequence[str]) -> str:
    return ", ".join(modules[-8:]) + (f" and {len(modules) - 8} older" if len(modules) > 8 else "")
