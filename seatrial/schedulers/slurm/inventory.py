"""A cluster's nodes and reservations, as Slurm shows them to an ordinary user."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from seatrial.hosts import expand_hosts
from seatrial.schedulers.protocol import Unreachable
from seatrial.schedulers.slurm.commands import Client

NODE_FORMAT = "%N|%P|%a|%T|%f|%G|%E"
"""The reason comes last, because it is free text."""

_STATE = re.compile(r"[a-z_]*")
_OUT_OF_SERVICE = ("down", "drain", "fail", "future", "inval", "unknown", "error")
_FREE = ("idle", "maint", "reserved", "powered_down", "power_down")
_GPU = re.compile(r"(?:^|,)gpu:(?:([^:,(]+):)?(?:no_consume:)?(\d+)(?![^,(])")


@dataclass(frozen=True, slots=True)
class Node:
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
        """No job is on it, or planned for it. A node in a reservation shows as `reserved` or `maint` only then."""
        word = _STATE.match(self.state)
        return word is not None and word[0] in _FREE and not self.out_of_service and "-" not in self.state

    @property
    def standing(self) -> str:
        """The state and Slurm's reason for it, in words."""
        state = self.state.rstrip("*~#!%$@^-+") + ", not responding" * ("*" in self.state)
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
    nodes: dict[str, Node]
    partitions: dict[str, str]
    """Name to `up`, `down`, `drain` or `inact`."""
    default_partition: str = ""
    reservations: tuple[Reservation, ...] = ()


class SlurmNodes:
    """Both methods raise Unreachable."""

    def __init__(self, cluster: str | None = None) -> None:
        self._client = Client()
        self._on = [f"--clusters={cluster}"] if cluster else []

    def inventory(self) -> Inventory:
        reservations = parse_reservations(self._ask("scontrol", "--oneliner", "show", "reservation"))
        return replace(self._nodes(), reservations=reservations)

    def states(self) -> dict[str, Node]:
        return self._nodes(timeout=15).nodes

    def _nodes(self, timeout: float = 60) -> Inventory:
        options = ("--noheader", "--all", "--Node", f"--format={NODE_FORMAT}")
        return parse_nodes(self._ask("sinfo", *options, timeout=timeout))

    def _ask(self, program: str, *arguments: str, timeout: float = 60) -> str:
        answer = self._client.run(program, *self._on, *arguments, timeout=timeout)
        if answer.status != 0:
            raise Unreachable(answer.words)
        return answer.out


def parse_nodes(out: str) -> Inventory:
    """sinfo repeats a node for each of its partitions."""
    nodes: dict[str, Node] = {}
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
        nodes[name] = Node(name, state.lower(), reason, (*earlier, partition), tuple(features.split(",")), gres)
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
        constraint = re.sub(r"\*\d+([&,]?)", lambda count: "|" * bool(count[1]), constraint)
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
