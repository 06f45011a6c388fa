"""Drafting the `checks` key, only where the defaults would not fit the nodes or the job script."""

from __future__ import annotations

from typing import Any

from seatrial.frameworks import FRAMEWORKS
from seatrial.init.draft import Draft, NodeDraft, StackDraft


def checks_for(draft: Draft, node: NodeDraft) -> dict[str, Any]:
    stacks = [stack for stack in draft.stacks if stack.runs_on(node)]
    collective = any(_can_run(stack, "allreduce") for stack in stacks)
    gpus = node.gpus.count if node.gpus else 0
    if draft.geometry is None:
        return _collectives(1, None, gpus) if collective and node.most_nodes == 1 else {}
    nodes, ranks = draft.geometry.nodes, draft.geometry.ranks_per_node
    layout = {"nodes": nodes} | ({"ranks_per_node": ranks} if ranks else {})
    several = nodes * (ranks or 1) > 1
    checks: dict[str, Any] = {"imports": layout} if several else {}
    # Horovod and PyTorch's DDP have a rank for each GPU, where one TensorFlow worker can drive them all.
    workers = any(_can_run(stack, "multi_worker") for stack in stacks) and (not collective or (ranks or gpus) < gpus)
    if workers and (several or gpus > 1):
        checks["multi_worker"] = dict(layout)
    return checks | (_collectives(nodes, ranks, gpus) if collective else {})


def _can_run(stack: StackDraft, check: str) -> bool:
    workloads = (each.workloads.get(check) for name, each in FRAMEWORKS.items() if name in stack.packages)
    return any(workload and stack.packages.keys() >= set(workload.packages) for workload in workloads)


def _collectives(nodes: int, ranks: int | None, gpus: int) -> dict[str, Any]:
    own = {"ranks_per_node": ranks} if ranks and ranks != (gpus or 1) else {}
    # A sum over one rank could not fail.
    allreduce = {"nodes": nodes} | own if nodes * (ranks or gpus or 1) > 1 else False
    return {"allreduce": allreduce, "throughput": {"nodes": sorted({1, nodes})} | own}
