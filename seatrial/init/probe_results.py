"""Filling a draft in with what its probes found. What is broken stays in the file, marked, for the checks to fail."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from seatrial.assertions.gpu_tools import Gpu, read_tool
from seatrial.assertions.versions import parsed_version
from seatrial.frameworks import FRAMEWORKS
from seatrial.init.draft import Draft, GpusDraft, NodeDraft, StackDraft
from seatrial.init.pins import pin
from seatrial.init.probe import ProbeReport
from seatrial.init.software import name_after
from seatrial.site.variables import escape

Found = dict[str, Any]


def fill_in(draft: Draft, reports: Sequence[ProbeReport]) -> bool:
    """Write what the probes found into the draft. Returns whether every probe told all that it was asked."""
    by_name = {report.node_type: report for report in reports}
    complete = True
    for node in draft.node_types:
        report = by_name.get(node.name)
        if report and report.trouble:
            node.todo("sbatch", f"The probe failed: {report.trouble}")
            complete = False
        if report and report.stacks:
            draft.probed()
            complete &= _fill_node(node, list(report.stacks.values()))
    _keep_a_node_type_for_each_stack(draft)
    for stack in draft.stacks:
        complete &= _fill_stack(stack, [by_name[node.name] for node in draft.node_types if stack.runs_on(node)])
    if len(draft.stacks) == 1 and (draft.geometry or draft.stacks[0].name == "python"):
        draft.stacks[0].name = name_after(draft.stacks[0].packages)
    return complete


def _fill_node(node: NodeDraft, found: Sequence[Found]) -> bool:
    usable = max(each["cpus"] for each in found)
    if node.cpus and usable < node.cpus:
        node.remark("cpus", f"Slurm hands out {node.cpus}, but the probe could run on only {usable}.")
        node.cpus = usable
    answers = [(vendor, answer) for each in found for vendor, answer in each["tools"].items()]
    for vendor, answer in answers:
        with suppress(ValueError):
            if answer["status"] == 0 and (gpus := read_tool(answer["tool"], answer["output"])):
                node.probed()
                _fill_gpus(node, vendor, gpus)
                return True
    failed = [answer for _, answer in answers if answer["status"] is not None]
    cards = max(each["cards"] for each in found)
    if node.gpus is None:
        if not cards:
            node.probed()
        return True
    node.probed()
    if failed or cards:
        said = f"{failed[0]['tool']} says: {(failed[0]['errors'] or failed[0]['output'])[:200]}" if failed else ""
        node.todo("gpus", f"The probe could not list the GPUs: {said or 'neither nvidia-smi nor amd-smi is on PATH'}")
        return False
    if node.gpus.request == "none":
        node.gpus = None
        node.todo("gpus", "A name suggests GPUs, but the probe found no card and no GPU tool, so none is checked.")
    else:
        node.commented_out = True
    return True


def _fill_gpus(node: NodeDraft, vendor: Literal["nvidia", "amd"], seen: Sequence[Gpu]) -> None:
    if node.gpus is None:
        node.gpus = GpusDraft(len(seen), request="none")
        node.todo("gpus", "The probe saw these without asking for any. Remove them if its job was not to have GPUs.")
    gpus = node.gpus
    gpus.count = len(seen) if gpus.request == "none" else gpus.count
    gpus.vendor = "amd" if vendor == "amd" else None
    if len(seen) < gpus.count:
        node.todo("gpus", f"Slurm hands out {gpus.count}, but the probe saw {len(seen)}.")
    if len({(gpu.name, gpu.capability) for gpu in seen}) > 1:
        node.todo("gpus", f"The node has several models: {', '.join(sorted({gpu.name for gpu in seen}))}.")
        return
    first = seen[0]
    gpus.model = escape(re.sub(r"^(NVIDIA|Tesla|AMD)\s+", "", first.name)) or None
    gpus.memory = f"{first.memory // 2**20} MiB" if first.memory else None
    gpus.capability = first.capability and first.capability.partition(":")[0]
    if unknown := [key for key in ("model", "memory", "capability") if getattr(gpus, key) is None]:
        node.todo("gpus", f"The vendor's tool does not tell: {', '.join(unknown)}.")


def _keep_a_node_type_for_each_stack(draft: Draft) -> None:
    """Comment out each node type whose GPUs do not exist, unless a stack has no other."""
    absent = [node for node in draft.node_types if node.commented_out]
    for stack in draft.stacks:
        if not any(map(stack.runs_on, draft.node_types)):
            for node in absent:
                node.commented_out &= node.name not in (stack.node_types or [node.name])
    for node in absent:
        outcome = "This node type is commented out, and NOT CHECKED." if node.commented_out else "Its checks will fail."
        node.todo("gpus", f"Slurm hands out GPUs here, but the probe found no card and no GPU tool. {outcome}")
    off = {node.name for node in absent if node.commented_out}
    for stack in draft.stacks:
        stack.node_types = [name for name in stack.node_types if name not in off]


def _fill_stack(stack: StackDraft, reports: Sequence[ProbeReport]) -> bool:
    failures = [(report.node_type, report.failures[stack.name]) for report in reports if stack.name in report.failures]
    for node_type, why in failures:
        stack.todo("modules", f"On {node_type} the probe could not start this stack's Python: {why}")
    found = [report.stacks[stack.name] for report in reports if stack.name in report.stacks]
    if not found:
        return False
    errors = {name: why for each in found for name, why in each["errors"].items()}
    present = [name for each in found for name in (*each["versions"], *each["errors"])]
    # A module's name promises its package. Other names are only guesses, which the probe replaces.
    promised = [name for name in stack.packages if any(name in module.lower() for module in stack.modules)]
    names = dict.fromkeys([*promised, *present]) if FRAMEWORKS.keys() & present else stack.packages
    stack.probed()
    stack.packages, complete = {}, not failures
    for name in names:
        versions = {each["versions"].get(name) for each in found}
        version = next(iter(versions)) or ""
        stack.packages[name] = "any"
        if name in errors or None in versions:
            stack.todo("packages", f"{name} does not import: {errors.get(name, 'it is not installed')}")
            complete = False
        elif len(versions) > 1 or parsed_version(version) is None:
            stack.todo("packages", f"The probe found no one version of {name}: {', '.join(sorted(versions))}")
        else:
            complete &= pin(stack, name, version, found[0]["modules"])
    stack.module_versions = {name: text for name, text in stack.module_versions.items() if name in stack.packages}
    if any(each.get("mpi") is False for each in found) and stack.launcher[:1] in ([], ["srun"]):
        stack.todo("launcher", "This Horovod is built without MPI, so srun cannot start it. Try horovodrun.")
    elif "horovod" in stack.packages and not stack.launcher:
        stack.todo("launcher", "The probe found Horovod here. It may need an MPI type, as in `srun --mpi=pmix`.")
    return complete and not errors
