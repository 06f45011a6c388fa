"""Which nodes a sweep sets out to test, and with which stack."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from seatrial.frameworks import FRAMEWORKS
from seatrial.hosts import MAX_NODES, fold_hosts
from seatrial.jobs.result import Shape
from seatrial.jobs.script import needs_of
from seatrial.schedulers.protocol import Node, Rejected, Scheduler, Unreachable
from seatrial.site.cases import frameworks_of, workload_for
from seatrial.site.model import Site, SiteError, Target


@dataclass(frozen=True)
class NodeGroup:
    """The nodes of one node type."""

    target: Target
    """Narrowed to one framework."""
    nodes: tuple[Node, ...]
    trouble: str = ""
    """Why the scheduler did not list them."""


def sweeping_targets(site: Site) -> list[Target]:
    """For each node type, the first of its stacks with a framework that can test the most."""
    candidates = [replace(target, framework=name) for target in site.targets for name in frameworks_of(target)]
    candidates = [target for target in candidates if workload_for(target, "node")]
    chosen: dict[str, Target] = {}
    for target in sorted(candidates, key=_what_it_cannot_test):
        chosen.setdefault(target.node_type.name, target)
    if not chosen:
        raise SiteError(f"a sweep needs a stack that lists {framework_choices()} under its packages, and there is none")
    return list(chosen.values())


def _what_it_cannot_test(target: Target) -> tuple[bool, ...]:
    hardware = workload_for(target, "hardware") if target.checks.hardware.enabled else None
    # A site that was swept before a framework had its row keeps the stack that swept it.
    newcomer = FRAMEWORKS[target.framework or ""].newcomer
    return hardware is None, newcomer, workload_for(target, "allreduce") is None, not (hardware and hardware.links)


def framework_choices() -> str:
    """The packages of which a stack must list one to be swept, in words."""
    return " or ".join(name for name, framework in FRAMEWORKS.items() if "node" in framework.workloads)


def select_nodes(site: Site, wanted: Collection[str] | None, scheduler: Scheduler) -> list[NodeGroup]:
    """The nodes of each node type. Raises SiteError for a wanted node that the site cannot test."""
    assert scheduler.inventory is not None
    groups = []
    for target in sweeping_targets(site):
        needs = needs_of(target, target.sbatch | site.sweep.sbatch, Shape(), site.limits.queue_wait)
        try:
            nodes = scheduler.inventory.matching(needs)
            groups.append(NodeGroup(target, tuple(nodes if site.sweep.power_up else map(_left_switched_off, nodes))))
        except Unreachable as error:
            groups.append(NodeGroup(target, (), str(error).strip().rpartition("\n")[2] or "no answer"))
        except Rejected as error:
            raise SiteError(f"node type {target.node_type.name} cannot be swept: {error}") from None
    groups = _each_node_once(groups)
    if wanted is not None:
        groups = _only(groups, set(wanted), scheduler.inventory.names(), scheduler.title)
    if sum(len(group.nodes) for group in groups) > MAX_NODES:
        raise SiteError(f"a sweep takes at most {MAX_NODES:,} nodes: choose some with --site-nodes")
    return groups


def _left_switched_off(node: Node) -> Node:
    if node.powered_down and not node.obstacle:
        return replace(node, obstacle="powered down, and sweep.power_up is false")
    return node


def within_budget(group: NodeGroup, budget: int, tested: Mapping[str, float], also: Collection[str] = ()) -> NodeGroup:
    """The usable nodes that were tested longest ago, and those in `also`."""
    usable = [node for node in group.nodes if not node.obstacle]
    if not usable or len(group.nodes) <= budget:
        return group
    due = sorted(usable, key=lambda node: (tested.get(node.name, 0.0), not node.free))
    names = {node.name for node in due[:budget]}.union(also)
    return replace(group, nodes=tuple(node for node in group.nodes if node.name in names))


def _each_node_once(groups: Sequence[NodeGroup]) -> list[NodeGroup]:
    """Give a node that fits several types to one of them: one with GPUs, and then the smallest."""
    owners: dict[str, NodeGroup] = {}
    for group in sorted(groups, key=lambda group: (group.target.node_type.gpus is None, len(group.nodes))):
        for node in group.nodes:
            owners.setdefault(node.name, group)
    kept = ((group, tuple(node for node in group.nodes if owners[node.name] is group)) for group in groups)
    return [replace(group, nodes=nodes) for group, nodes in kept if nodes or not group.nodes]


def _only(groups: Sequence[NodeGroup], wanted: set[str], known: set[str], scheduler: str) -> list[NodeGroup]:
    strays = wanted - {node.name for group in groups for node in group.nodes}
    if strays and not any(group.trouble for group in groups):
        if unknown := strays - known:
            raise SiteError(f"--site-nodes: {scheduler} has no node {fold_hosts(unknown)[:500]}")
        types = ", ".join(group.target.node_type.name for group in groups)
        raise SiteError(
            f"--site-nodes: {fold_hosts(strays)[:500]} is in none of the node types that can be swept ({types}), "
            "going by their partition, constraint, reservation, GPUs, nodelist and exclude"
        )
    narrowed = (replace(group, nodes=tuple(m for m in group.nodes if m.name in wanted)) for group in groups)
    return [group for group in narrowed if group.nodes or (group.trouble and strays)]
