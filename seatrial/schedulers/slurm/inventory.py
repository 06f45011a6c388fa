"""A cluster's nodes and reservations, as Slurm shows them to an ordinary user."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from seatrial.hosts import expand_hosts, parse_hostlist
from seatrial.schedulers.protocol import Needs, Node, Options, Rejected, Unreachable
from seatrial.schedulers.slurm.commands import Client, on_cluster
from seatrial.schedulers.slurm.parse import routed_partition
from seatrial.schedulers.slurm.request import cluster_of, resources_for
from seatrial.text import natural_key

NODE_FORMAT = "%N|%P|%a|%T|%f|%G|%E"
"""The reason comes last, because it is free text."""

_STATE = re.compile(r"[a-z_]*")
_OUT_OF_SERVICE = ("down", "drain", "fail", "future", "inval", "unknown", "error")
_FREE = ("idle", "maint", "reserved", "powered_down", "power_down")
_GPU = re.compile(r"(?:^|,)gpu:(?:([^:,(]+):)?(?:no_consume:)?(\d+)(?![^,(])")


@dataclass(frozen=True, slots=True)
class SinfoNode:
    name: str
    state: str = "idle"
    """sinfo's word, with its suffix."""
    reason: str = ""
    partitions: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    gres: str = ""

    @property
    def out_of_service(self) -> bool:
        return "*" in self.state or self.state.startswith(_OUT_OF_SERVICE)

    @property
    def free(self) -> bool:
        """Whether no job is on it or planned for it. Only then does a reserved node show as `reserved` or `maint`."""
        word = _STATE.match(self.state)
        return word is not None and word[0] in _FREE and not self.out_of_service and "-" not in self.state

    @property
    def powered_down(self) -> bool:
        return self.state.endswith(("~", "%")) or self.state.startswith(("powered_down", "powering_down"))

    @property
    def standing(self) -> str:
        """The state and Slurm's reason for it, in words."""
        state = self.state.rstrip("*~#!%$@^-+")
        if "*" in self.state:
            state += ", not responding"
        return f"{state} ({self.reason})" if self.reason else state

    def gpus(self, kind: str | None) -> int:
        """How many Slurm can hand out, of this gres type or of any."""
        return sum(int(count) for name, count in _GPU.findall(self.gres) if not kind or name.lower() == kind.lower())


@dataclass(frozen=True)
class Reservation:
    name: str
    nodes: frozenset[str]
    active: bool = True
    partition: str = ""


@dataclass(frozen=True)
class Inventory:
    nodes: dict[str, SinfoNode]
    partitions: dict[str, str]
    """Name to `up`, `down`, `drain` or `inact`."""
    default_partition: str = ""
    reservations: tuple[Reservation, ...] = ()


class SlurmNodes:
    """The NodeInventory protocol for Slurm."""

    def __init__(self, client: Client, defaults: Options) -> None:
        self._client, self._defaults = client, defaults
        self._listed: dict[str | None, Inventory | Unreachable] = {}

    def matching(self, needs: Needs) -> list[Node]:
        options = self._defaults | needs.options
        cluster = cluster_of(options)
        if cluster not in self._listed:
            try:
                self._listed[cluster] = self.read(cluster)
            except Unreachable as error:
                self._listed[cluster] = error
        listed = self._listed[cluster]
        if isinstance(listed, Unreachable):
            raise listed
        needs = replace(needs, options=options)
        if not options.get("partition") and len(listed.partitions) > 1:
            listed = replace(listed, default_partition=self._routed(needs) or listed.default_partition)
        return list(_matching(needs, listed))

    def _routed(self, needs: Needs) -> str:
        """The partition of a job that names none. A submit filter may choose another than the default one."""
        options = resources_for(replace(needs, gpus_per_node=needs.node_gpus)).options
        words = [f"--{name}" if value is True else f"--{name}={value}" for name, value in options]
        try:
            return routed_partition(self._client.run("sbatch", "--test-only", *words, "--wrap=true").err)
        except Unreachable:
            return ""

    def names(self) -> set[str]:
        return {name for listed in self._listed.values() if isinstance(listed, Inventory) for name in listed.nodes}

    def states(self, cluster: str | None) -> Mapping[str, Node]:
        return {
            name: Node(name, node.standing, node.free, node.standing if node.out_of_service else "")
            for name, node in self.read_nodes(cluster, timeout=15).nodes.items()
        }

    def whole_nodes(self) -> Options:
        return {"exclusive": True}

    def only_on(self, nodes: Sequence[str]) -> Options:
        return {"nodelist": ",".join(nodes), "nodefile": False}

    def advice(self, hosts: str, reason: str) -> list[tuple[str, str]]:
        drain = f"scontrol update NodeName={shlex.quote(hosts)} State=DRAIN Reason={shlex.quote(reason)}"
        return [("To avoid them", f"--exclude={shlex.quote(hosts)}"), ("To drain them", drain)]

    def read(self, cluster: str | None) -> Inventory:
        """Ask for a cluster's reservations and nodes."""
        out = self._client.output("scontrol", *on_cluster(cluster), "--oneliner", "show", "reservation")
        return replace(self.read_nodes(cluster, timeout=60), reservations=parse_reservations(out))

    def read_nodes(self, cluster: str | None, timeout: float) -> Inventory:
        options = ("--noheader", "--all", "--Node", f"--format={NODE_FORMAT}")
        return parse_nodes(self._client.output("sinfo", *on_cluster(cluster), *options, timeout=timeout))


def _matching(needs: Needs, inventory: Inventory) -> Iterator[Node]:
    """The nodes that a job's partition, reservation, constraint, GPUs, nodelist and exclude leave."""
    options = needs.options

    def listed(option: str) -> list[str]:
        return list(filter(None, str(options.get(option) or "").split(",")))

    ours = [reservation for reservation in inventory.reservations if reservation.name in listed("reservation")]
    if missing := set(listed("reservation")) - {reservation.name for reservation in ours}:
        raise Rejected(f"Slurm shows no reservation {min(missing)}")
    if missing := set(listed("partition")) - inventory.partitions.keys():
        raise Rejected(f"Slurm shows no partition {min(missing)}")
    partitions = listed("partition") or [(ours and ours[0].partition) or inventory.default_partition]
    names = set(inventory.nodes)
    if any(reservation.nodes for reservation in ours):
        names &= {name for reservation in ours for name in reservation.nodes}
    try:
        if options.get("nodelist"):
            names &= set(parse_hostlist(str(options["nodelist"]), "sbatch.nodelist"))
        if options.get("exclude"):
            names -= set(parse_hostlist(str(options["exclude"]), "sbatch.exclude"))
    except ValueError as error:
        raise Rejected(str(error)) from None
    begun = not ours or any(reservation.active for reservation in ours)
    others = [reservation for reservation in inventory.reservations if reservation.active and not ours]
    reserved = {name: reservation.name for reservation in others for name in reservation.nodes}
    suits = cache(lambda features: meets(str(options.get("constraint") or ""), features))

    def obstacle(node: SinfoNode) -> str:
        if node.out_of_service:
            return node.standing
        if node.name in reserved:
            return f"in the reservation {reserved[node.name]}"
        if not ours and (node.state.startswith(("reserved", "maint")) or "$" in node.state):
            # PrivateData hides other people's reservations, but not the state of their nodes.
            return "in a reservation"
        states = {name: inventory.partitions[name] for name in node.partitions if name in partitions}
        return "" if "up" in states.values() else ", ".join(f"partition {name} is {states[name]}" for name in states)

    place = 0
    for node in (inventory.nodes[name] for name in sorted(names, key=natural_key)):
        count = node.gpus(needs.gpu_type) if needs.node_gpus and needs.gpu_request != "none" else None
        if count != 0 and suits(node.features) and any(name in partitions for name in node.partitions):
            yield Node(node.name, node.standing, node.free and begun, obstacle(node), count, place, node.powered_down)
            place += 1


def parse_nodes(out: str) -> Inventory:
    """Read sinfo's lines, which repeat a node for each of its partitions."""
    nodes: dict[str, SinfoNode] = {}
    partitions: dict[str, str] = {}
    default = ""
    for line in out.splitlines():
        fields = ["" if field in ("(null)", "none") else field for field in map(str.strip, line.split("|", 6))]
        if len(fields) != 7 or not fields[0]:
            continue
        name, marked, availability, state, features, gres, reason = fields
        partition = marked.removesuffix("*")
        default = default if marked == partition else partition
        partitions[partition] = availability
        earlier = nodes[name].partitions if name in nodes else ()
        nodes[name] = SinfoNode(name, state.lower(), reason, (*earlier, partition), tuple(features.split(",")), gres)
    return Inventory(nodes, partitions, default)


def parse_reservations(out: str) -> tuple[Reservation, ...]:
    """From `scontrol --oneliner show reservation`."""
    found = []
    for line in out.splitlines():
        if match := re.match(r"ReservationName=(.*?) StartTime=", line):
            fields: dict[str, str] = {}
            for key, value in re.findall(r" (\w+)=(\S*)", line):
                fields.setdefault(key, "" if value == "(null)" else value)
            nodes = frozenset(expand_hosts(fields["Nodes"]) if fields.get("Nodes") else ())
            found.append(Reservation(match[1], nodes, fields.get("State") == "ACTIVE", fields.get("PartitionName", "")))
    return tuple(found)


def meets(constraint: str, features: Collection[str]) -> bool:
    """Whether a node with these features can serve --constraint. Slurm reads & and | from left to right."""
    if "*" in constraint:
        # With node counts, each node has to supply only one of the terms.
        constraint = re.sub(r"\*\d+([&,]?)", lambda count: "|" if count[1] else "", constraint)
    outer: list[tuple[bool, str]] = []
    value, operator = True, "&"
    for token in re.findall(r"[][()&|,]|[^][()&|,\s]+", constraint):
        if token in ("&", "|", ","):
            operator = token
        elif token in ("(", "["):
            outer.append((value, operator))
            value, operator = True, "&"
        else:
            term = token in features
            if token in (")", "]"):
                term, (value, operator) = value, outer.pop() if outer else (True, "&")
            value = (value or term) if operator == "|" else (value and term)
    return value
