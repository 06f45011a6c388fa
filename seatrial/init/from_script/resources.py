"""What a job script asks Slurm for, as a node type, a layout of ranks, and the sbatch options that remain."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from seatrial.init.draft import Draft, Geometry, GpusDraft, LeftOut, NodeDraft
from seatrial.init.from_script.options import Option
from seatrial.init.gpus import guess_gpus, suggests_gpus
from seatrial.schedulers.slurm import options as sbatch
from seatrial.site.sbatch import kind_of
from seatrial.site.variables import escape
from seatrial.time_limits import parse_minutes

LAYOUT = ("nodes", "ntasks", "ntasks-per-node", "ntasks-per-gpu", "cpus-per-task")
GPU_OPTIONS = ("gres", "gpus-per-node", "gpus", "gpus-per-task")
PLACEHOLDER = re.compile(r"^<.*>?$|<[\w -]+>|^\[\D*\]?$|^#\w+#$|\{\{|changeme|xxxx", re.I)
FITS_ONE_LAYOUT = re.compile(
    r"\b(map|mask)_(cpu|gpu|ldom|mem)[:=]|\blist:\d|^--?(rankfile|rf|cpu-list|cpu-set|multi-prog)\b"
)
"""An option that lists the CPUs or GPUs of each rank."""
_AS_ALLOCATED = re.compile(r"\$\{SLURM_(NTASKS\w*|NPROCS|NNODES|JOB_NUM_NODES|CPUS_PER_TASK)(:-\w*)?\}")
_MANY_NODES = 8
_USUAL_MINUTES, _LONGEST_MINUTES = 10, 30
_OF_THE_NODE = ("partition", "constraint", "gres", "nodelist", "exclude")
_OF_ONE_JOB = ("mail-user", "mail-type", "dependency", "begin", "deadline", "signal", "input", "time-min")


def apply_resources(directives: Sequence[Option], step: Sequence[Option], draft: Draft, *, spawns: bool) -> None:
    """Give the draft its node type and layout of ranks. `step` has the launcher's options, within the allocation."""
    options = {option.name: option for option in directives}
    node = NodeDraft("default")
    counts = _counts(directives, draft)
    own = _counts([option for option in step if not _AS_ALLOCATED.fullmatch(str(option.value))], draft)
    nodes = own.get("nodes") or counts.get("nodes")
    if nodes is None:
        per_node = counts.get("ntasks-per-node")
        nodes = math.ceil(counts.get("ntasks", 1) / per_node) if per_node else 1
        if not per_node and counts.get("ntasks", 1) > 1:
            draft.todo("checks", "The script leaves the number of nodes to Slurm; its tasks were put on one.")
    ranks = _ranks(own, nodes) or _ranks(counts, nodes)
    node.gpus = _gpus(options, node, nodes, ranks or 1) or _gpus(
        {each.name: each for each in step}, node, nodes, ranks or 1
    )
    by_gpus = counts.get("ntasks-per-gpu", 0) * (node.gpus.count if node.gpus else 0) or 1
    ranks = ranks or by_gpus
    if "cpus-per-task" in own:
        node.cpus = own["cpus-per-task"] * ranks
    elif "cpus-per-task" in counts:
        node.cpus = counts["cpus-per-task"] * (_ranks(counts, counts.get("nodes", nodes)) or by_gpus)
    if node.cpus:
        node.remark("cpus", "What the script asks for on each node. The ranks of a check share it.")
    names = [str(options[name].value) for name in ("partition", "constraint") if name in options]
    if not node.gpus and any(map(suggests_gpus, names)):
        guess_gpus(node, ranks, "The script asks for no GPUs")
    elif not node.gpus:
        advice = "If its nodes come with some, add `gpus` with `count` and `request: none`, or a CPU run will pass."
        node.todo("gpus", f"The script asks for no GPUs. {advice}", until_probed=True)
    node.name = "gpu" if node.gpus else node.name
    if nodes > _MANY_NODES:
        draft.todo("checks", f"Like the script, these use {nodes} nodes. Two are enough to test the network.")
    for option in options.values():
        if option.name not in (*LAYOUT, *GPU_OPTIONS, "export"):
            _keep(option, draft, node)
    draft.node_types, draft.geometry = [node], Geometry(nodes, None if spawns else ranks)


def _counts(options: Sequence[Option], draft: Draft) -> dict[str, int]:
    counts = {}
    for option in options:
        if option.name in LAYOUT:
            # Of a range of nodes, the fewest.
            if match := re.fullmatch(r"0*([1-9][0-9]{0,5})(-[0-9]+)?", str(option.value)):
                counts[option.name] = int(match[1])
            else:
                draft.left_out.append(LeftOut(option.line, str(option), "not a number"))
                draft.todo("checks", f"Line {option.line} has {option}, which is not a number, and was left out.")
    return counts


def _ranks(counts: dict[str, int], nodes: int) -> int | None:
    return counts.get("ntasks-per-node") or math.ceil(counts.get("ntasks", 0) / nodes) or None


def _gpus(options: dict[str, Option], node: NodeDraft, nodes: int, ranks: int) -> GpusDraft | None:
    found = None
    for option in (options[name] for name in GPU_OPTIONS if name in options):
        amounts = str(option.value).split(",")
        if option.name == "gres":
            if others := [amount for amount in amounts if not re.match(r"(gres[:/])?gpu(:|$)|none$", amount)]:
                node.sbatch["gres"] = escape(",".join(others))
            amounts = [amount.partition("gpu")[2][1:] for amount in amounts if amount not in (*others, "none")]
        if not amounts or found:
            continue
        match = re.fullmatch(r"(?:([\w.+-]+):)?([0-9]{1,6})|([\w.+-]*)", amounts[0], re.A)
        if match is None or len(amounts) > 1:
            node.todo("gpus", f"Line {option.line} has {option}, which could not be read in full; check the count.")
        count, kind = (int(match[2] or 1), match[1] or match[3]) if match else (1, None)
        count = {"gpus": math.ceil(count / nodes), "gpus-per-task": count * ranks}.get(option.name, count)
        if option.name == "gpus-per-task":
            node.remark(
                "gpus", "The script asks for GPUs by the task. Checks ask by the node, and each rank picks one."
            )
        found = (
            GpusDraft(count, type=kind or None, request=None if option.name == "gres" else "gpus-per-node")
            if count
            else None
        )
    return found


def _keep(option: Option, draft: Draft, node: NodeDraft) -> None:
    name, text = option.name, "true" if option.value is None else str(option.value)
    if name in sbatch.OWNED or name in _OF_ONE_JOB:
        why = "Seatrial names, logs and watches its own jobs" if name in sbatch.OWNED else "belongs to that one job"
        draft.left_out.append(LeftOut(option.line, str(option), why))
        return
    if name == "time":
        minutes = math.inf if text.upper() in ("UNLIMITED", "INFINITE", "0") else parse_minutes(text)
        if minutes and minutes > _LONGEST_MINUTES:
            draft.left_out.append(LeftOut(option.line, str(option), f"the checks get {_LONGEST_MINUTES} minutes each"))
            text = f"{_LONGEST_MINUTES}:00"
        elif minutes and minutes < _USUAL_MINUTES:
            draft.todo("sbatch", f"A check may need more time than {text}. Give {_USUAL_MINUTES}:00 if you may.")
    if FITS_ONE_LAYOUT.search(text):
        draft.left_out.append(LeftOut(option.line, str(option), "fits only the script's own ranks"))
        return
    try:
        if PLACEHOLDER.search(text) and name != "constraint":
            raise ValueError("it looks like a placeholder")
        if not text:
            raise ValueError("it is empty")
        kind_of(sbatch.full_name(name)).convert(text, "")
    except ValueError as error:
        draft.left_out.append(LeftOut(option.line, str(option), str(error) or "not a value that it takes"))
        draft.todo("sbatch", f"Set `{name}`: line {option.line} has {option}, and {str(error) or 'that is no value'}.")
        return
    (node.sbatch if name in _OF_THE_NODE else draft.sbatch)[name] = option.value is None or escape(text)
