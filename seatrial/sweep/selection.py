"""Which nodes a sweep sets out to test, and with which stack."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from seatrial.hosts import expand_hosts, fold_hosts
from seatrial.jobs.resources import Options, defaults_from
from seatrial.schedulers.protocol import Unreachable
from seatrial.schedulers.slurm.inventory import Inventory, Node, meets
from seatrial.site.cases import frameworks_of, workload_for
from seatrial.site.model import Site, SiteError, Target

MAX_NODES = 100_000


@dataclass(frozen=True, slots=True)
class SweepNode:
    """A node, as it was when the sweep began."""

    name: str
    state: str = "idle"
    free: bool = True
    obstacle: str = ""
    """Why no job can run on it."""
    gpus: int | None = None
    """How many Slurm has for it, where jobs ask Slurm for them."""
    place: int = 0
    """Among all the nodes of its type, in the order of their names."""


@dataclass(frozen=True)
class NodeGroup:
    """The nodes of one node type."""

    target: Target
    """Narrowed to one framework."""
    members: tuple[SweepNode, ...]
    trouble: str = ""
    """Why the scheduler did not list them."""


def sweeping_targets(site: Site) -> list[Target]:
    """For each node type, its first stack with a framework: if possible, one that can run an allreduce."""
    candidates = [replace(target, framework=name) for target in site.targets for name in frameworks_of(target)]
    chosen: dict[str, Target] = {}
    for target in sorted(candidates, key=lambda target: workload_for(target, "allreduce") is None):
        chosen.setdefault(target.node_type.name, target)
    if not chosen:
        raise SiteError("a sweep needs a stack that lists tensorflow or torch under its packages, and there is none")
    return list(chosen.values())


def sbatch_of(site: Site, target: Target) -> Options:
    return defaults_from(os.environ) | target.sbatch | site.sweep.sbatch


def cluster_of(site: Site, target: Target) -> str | None:
    return str(sbatch_of(site, target).get("clusters") or "") or None


def parse_hostlist(typed: str, source: str = "--site-nodes") -> tuple[str, ...]:
    """Spaces and line ends may stand for commas, or beside them. Raises SiteError."""
    text = re.sub(r"\[[^][]*\]", lambda ranges: "".join(ranges[0].split()), typed)
    text = re.sub(r"[\s,]+", ",", text).strip(",")
    if not re.fullmatch(r"[\w.,\[\]-]+", text, re.A):
        raise SiteError(f"{source} {typed[:200]!r} is not a host list such as n[1-4,7]")
    terms = re.findall(r"(?:[^,[]|\[[^]]*\])+", text)
    if sum(math.prod(map(_count, re.findall(r"\[([^]]*)\]", term))) for term in terms) > MAX_NODES:
        raise SiteError(f"{source} names more than {MAX_NODES:,} nodes, the most that a sweep takes")
    try:
        return expand_hosts(text)
    except ValueError as error:
        raise SiteError(f"{source}: {error}") from None


def select_nodes(
    site: Site, wanted: Collection[str] | None, read: Callable[[str | None], Inventory]
) -> list[NodeGroup]:
    """`read` is called once for each cluster. Raises SiteError for a wanted node that the site cannot test."""
    inventories: dict[str | None, Inventory | str] = {}
    fleets = []
    for target in sweeping_targets(site):
        cluster = cluster_of(site, target)
        if cluster not in inventories:
            try:
                inventories[cluster] = read(cluster)
            except Unreachable as error:
                inventories[cluster] = str(error).strip().rpartition("\n")[2] or "no answer"
        found = inventories[cluster]
        if isinstance(found, str):
            fleets.append(NodeGroup(target, (), found))
        else:
            fleets.append(NodeGroup(target, tuple(_members(target, sbatch_of(site, target), found))))
    fleets = _each_node_once(fleets)
    if wanted is not None:
        known = [found for found in inventories.values() if isinstance(found, Inventory)]
        fleets = _only(fleets, set(wanted), known)
    if sum(len(fleet.members) for fleet in fleets) > MAX_NODES:
        raise SiteError(f"a sweep takes at most {MAX_NODES:,} nodes: choose some with --site-nodes")
    return fleets


def within_budget(fleet: NodeGroup, budget: int, tested: Mapping[str, float], also: Collection[str] = ()) -> NodeGroup:
    """The usable nodes that were tested longest ago, and those in `also`."""
    usable = [member for member in fleet.members if not member.obstacle]
    if not usable or len(fleet.members) <= budget:
        return fleet
    due = sorted(usable, key=lambda member: (tested.get(member.name, 0.0), not member.free))
    names = {member.name for member in due[:budget]}.union(also)
    return replace(fleet, members=tuple(member for member in fleet.members if member.name in names))


def _members(target: Target, options: Options, inventory: Inventory) -> Iterator[SweepNode]:
    def listed(option: str) -> list[str]:
        return list(filter(None, str(options.get(option) or "").split(",")))

    where = f"node type {target.node_type.name}"
    ours = [reservation for reservation in inventory.reservations if reservation.name in listed("reservation")]
    if missing := set(listed("reservation")) - {reservation.name for reservation in ours}:
        raise SiteError(f"{where} cannot be swept: Slurm shows no reservation {min(missing)}")
    if missing := set(listed("partition")) - inventory.partitions.keys():
        raise SiteError(f"{where} cannot be swept: Slurm shows no partition {min(missing)}")
    partitions = listed("partition") or [(ours and ours[0].partition) or inventory.default_partition]
    names = set(inventory.nodes)
    if any(reservation.nodes for reservation in ours):
        names &= {name for reservation in ours for name in reservation.nodes}
    if options.get("nodelist"):
        names &= set(parse_hostlist(str(options["nodelist"]), "sbatch.nodelist"))
    if options.get("exclude"):
        names -= set(parse_hostlist(str(options["exclude"]), "sbatch.exclude"))
    begun = not ours or any(reservation.active for reservation in ours)
    others = [reservation for reservation in inventory.reservations if reservation.active and not ours]
    reserved = {name: reservation.name for reservation in others for name in reservation.nodes}
    suits = cache(lambda features: meets(str(options.get("constraint") or ""), features))
    gpus = target.node_type.gpus

    def obstacle(node: Node) -> str:
        if node.out_of_service:
            return node.standing
        if node.name in reserved:
            return f"in the reservation {reserved[node.name]}"
        states = {name: inventory.partitions[name] for name in node.partitions if name in partitions}
        return "" if "up" in states.values() else ", ".join(f"partition {name} is {states[name]}" for name in states)

    place = 0
    for node in (inventory.nodes[name] for name in sorted(names, key=_natural)):
        count = node.gpus(gpus.type) if gpus and gpus.request != "none" else None
        if count != 0 and suits(node.features) and any(name in partitions for name in node.partitions):
            yield SweepNode(node.name, node.standing, node.free and begun, obstacle(node), count, place)
            place += 1


def _each_node_once(fleets: Sequence[NodeGroup]) -> list[NodeGroup]:
    """A node that fits several types goes to one with GPUs, and then to the smallest."""
    owners: dict[str, NodeGroup] = {}
    for fleet in sorted(fleets, key=lambda fleet: (fleet.target.node_type.gpus is None, len(fleet.members))):
        for member in fleet.members:
            owners.setdefault(member.name, fleet)
    kept = ((fleet, tuple(member for member in fleet.members if owners[member.name] is fleet)) for fleet in fleets)
    return [replace(fleet, members=members) for fleet, members in kept if members or not fleet.members]


def _only(fleets: Sequence[NodeGroup], wanted: set[str], inventories: Sequence[Inventory]) -> list[NodeGroup]:
    strays = wanted - {member.name for fleet in fleets for member in fleet.members}
    if strays and not any(fleet.trouble for fleet in fleets):
        if unknown := strays.difference(*(inventory.nodes for inventory in inventories)):
            raise SiteError(f"--site-nodes: Slurm has no node {fold_hosts(unknown)[:500]}")
        types = ", ".join(fleet.target.node_type.name for fleet in fleets)
        raise SiteError(
            f"--site-nodes: {fold_hosts(strays)[:500]} is in none of the node types that can be swept ({types}), "
            "going by their partition, constraint, reservation, GPUs, nodelist and exclude"
        )
    narrowed = (replace(fleet, members=tuple(m for m in fleet.members if m.name in wanted)) for fleet in fleets)
    return [fleet for fleet in narrowed if fleet.members or (fleet.trouble and strays)]


def _count(ranges: str) -> int:
    ends = [[int(number) for number in re.findall(r"\d{1,30}", part)] or [0] for part in ranges.split(",")]
    return sum(max(numbers) - min(numbers) + 1 for numbers in ends)


def _natural(name: str) -> list[tuple[str, int]]:
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", name)]
