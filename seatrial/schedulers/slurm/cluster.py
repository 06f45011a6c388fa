"""What Slurm tells about its cluster and this user, for drafting a site file. It takes six queries."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from seatrial.environment import user_name
from seatrial.schedulers.protocol import Unreachable
from seatrial.schedulers.slurm.commands import Answer, Client, on_cluster
from seatrial.time_limits import parse_minutes

_FIELD = re.compile(r"(?:^|\s)(\w+)=((?<=Accounts=).*?(?=\s+\w+=|\s*$)|\S*)")  # An account's name may have spaces.
_OUT_OF_USE = re.compile(r"(?<!POWERED_)(?<!POWERING_)(?<!POWER_)DOWN|DRAIN|FAIL|FUTURE|INVAL|NOT_RESPONDING|\*")


@dataclass(frozen=True)
class ClusterNode:
    partitions: tuple[str, ...]
    cpus: int
    """That jobs can have."""
    gpus: tuple[tuple[str, int], ...]
    """The gres type, which may be empty, and the count."""
    features: frozenset[str]
    in_use: bool


@dataclass(frozen=True)
class AccessList:
    """A partition's Allow and Deny lists for accounts, QOS or groups."""

    allowed: tuple[str, ...] = ()
    """Empty for all."""
    denied: tuple[str, ...] = ()

    def admits(self, name: str) -> bool:
        return name in self.allowed if self.allowed else name not in self.denied


@dataclass(frozen=True)
class Partition:
    name: str
    default: bool
    nodes: int
    min_nodes: int
    max_nodes: int | None
    max_minutes: int | None
    max_cpus: int | None = None
    """On each node."""
    closed: str = ""
    """Why it takes no ordinary job of one node; empty if it does."""
    accounts: AccessList = AccessList()
    qos: AccessList = AccessList()
    groups: AccessList = AccessList()
    own_qos: str = ""
    """The QOS whose limits hold for all of its jobs."""


@dataclass(frozen=True)
class Association:
    account: str
    partition: str
    """Empty for all."""
    qos: tuple[str, ...]
    default_qos: str


@dataclass(frozen=True)
class ClusterSurvey:
    cluster: str
    version: str
    partitions: tuple[Partition, ...]
    nodes: tuple[ClusterNode, ...]
    associations: tuple[Association, ...] = ()
    default_account: str = ""
    accounts_unknown: str = ""
    """Why the accounts could not be listed, on a cluster that keeps some."""
    mpi_types: tuple[str, ...] = ()
    default_mpi: str = ""


class SurveyClient(Client):
    """Asks one cluster, and takes a list that PrivateData keeps from this user for an empty one."""

    def __init__(self, cluster: str | None) -> None:
        super().__init__()
        self._cluster = cluster
        self.private: set[str] = set()
        """`partitions` or `nodes`, once Slurm has refused to list them."""

    def run(self, program: str, *arguments: str, timeout: float = 60, variables: Mapping[str, str] = {}) -> Answer:
        if program != "scontrol":
            return super().run(program, *arguments, timeout=timeout, variables=variables)
        answer = super().run(program, *on_cluster(self._cluster), *arguments, timeout=timeout)
        if answer.status and (refusal := re.search(r"slurm_load_(partition|node).*permission denied", answer.words)):
            self.private.add(f"{refusal[1]}s")
            return Answer(0, "", answer.err)
        return answer


def survey(client: Client | None = None) -> ClusterSurvey:
    """Ask Slurm for its partitions, nodes and MPI types, and for this user's accounts. Raises Unreachable."""
    client = client or Client()
    settings = dict(re.findall(r"^(\w+) += (.*)$", _ask(client, "scontrol", "show", "config"), re.M))
    cluster, user = settings.get("ClusterName", ""), user_name()
    partitions = parse_partitions(_ask(client, "scontrol", "--oneliner", "show", "partition"))
    nodes = parse_nodes(_ask(client, "scontrol", "--oneliner", "show", "node"))
    associations, default_account, unknown = "", "", ""
    if "slurmdbd" in settings.get("AccountingStorageType", ""):
        show, where = ("sacctmgr", "--noheader", "--parsable2", "show"), (f"user={user}", f"cluster={cluster}")
        try:
            associations = _ask(client, *show, "assoc", "where", *where, "format=account,partition,qos,defaultqos")
            default_account = _ask(client, *show, "user", user, "format=defaultaccount").strip()
            unknown = "" if associations.strip() else f"sacctmgr lists none for {user}"
        except Unreachable as error:
            unknown = str(error)
    try:
        answer = client.run("srun", "--mpi=list")
        mpi_types = parse_mpi_types(f"{answer.out}\n{answer.err}")
    except Unreachable:
        mpi_types = ()
    return ClusterSurvey(
        cluster,
        settings.get("SLURM_VERSION", ""),
        partitions,
        nodes,
        parse_associations(associations),
        default_account,
        unknown,
        mpi_types,
        next(iter(_names(settings.get("MpiDefault", ""))), ""),
    )


def parse_partitions(out: str) -> tuple[Partition, ...]:
    """Read the output of `scontrol --oneliner show partition`."""
    return tuple(
        Partition(
            fields["PartitionName"],
            fields.get("Default") == "YES",
            _number(fields.get("TotalNodes")) or 0,
            _number(fields.get("MinNodes")) or 0,
            _number(fields.get("MaxNodes")),
            parse_minutes(fields.get("MaxTime", "")),
            _number(fields.get("MaxCPUsPerNode")),
            _why_closed(fields),
            _access(fields, "Accounts"),
            _access(fields, "Qos"),
            _access(fields, "Groups"),
            fields.get("QoS", "").removeprefix("N/A"),
        )
        for fields in map(fields_of, out.splitlines())
        if "PartitionName" in fields
    )


def parse_nodes(out: str) -> tuple[ClusterNode, ...]:
    """Read `scontrol --oneliner show node`. CPUEfctv, from 22.05 on, leaves out the cores kept for the system."""
    return tuple(
        ClusterNode(
            _names(fields.get("Partitions", "")),
            _number(fields.get("CPUEfctv")) or _number(fields.get("CPUTot")) or 1,
            gpus_in(fields.get("Gres", "")),
            frozenset(_names(fields.get("AvailableFeatures", ""))),
            not _OUT_OF_USE.search(fields.get("State", "")),
        )
        for fields in map(fields_of, out.splitlines())
        if "NodeName" in fields
    )


def parse_associations(out: str) -> tuple[Association, ...]:
    rows = (line.strip().split("|") for line in out.splitlines())
    return tuple(Association(row[0], row[1], _names(row[2]), row[3]) for row in rows if len(row) == 4)


def parse_mpi_types(out: str) -> tuple[str, ...]:
    """Read `srun --mpi=list`. Up to 21.08 each line starts with `srun: `, and in later releases with a tab."""
    return tuple(dict.fromkeys(re.findall(r"^(?:srun: |\s+)(?:mpi/)?(\w+)[ \t]*$", out, re.M)))


def _ask(client: Client, program: str, *arguments: str) -> str:
    answer = client.run(program, *arguments)
    if answer.status != 0:
        raise Unreachable(f"{program} failed: {answer.words}")
    return answer.out


def fields_of(line: str) -> dict[str, str]:
    """Read a line's NAME=VALUE pairs. The first of each name counts: free text, such as a Reason, comes last."""
    return dict(reversed(_FIELD.findall(line)))


def _access(fields: Mapping[str, str], kind: str) -> AccessList:
    return AccessList(_names(fields.get(f"Allow{kind}", "")), _names(fields.get(f"Deny{kind}", "")))


def _names(text: str) -> tuple[str, ...]:
    return tuple(name for name in text.strip().split(",") if name not in ("", "ALL", "(null)"))


def _number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None


def gpus_in(gres: str) -> tuple[tuple[str, int], ...]:
    """Count the GPUs of each type in a gres such as `gpu:a100:4(S:0,1),shard:8`."""
    counts: dict[str, int] = {}
    for entry in re.sub(r"\(.*?\)", "", gres).split(","):
        if match := re.fullmatch(r"gpu(?::([^:]+?))??(?::no_consume)?:(\d+)", entry):
            counts[match[1] or ""] = counts.get(match[1] or "", 0) + int(match[2])
    return tuple((kind, count) for kind, count in counts.items() if count)


def _why_closed(fields: Mapping[str, str]) -> str:
    if fields.get("State", "UP") != "UP":
        return f"it is {fields['State'].lower()}"
    if fields.get("ReqResv") == "YES":
        return "it needs a reservation"
    if fields.get("RootOnly") == "YES":
        return "it is for root only"
    return f"its jobs have at least {least} nodes" if (least := _number(fields.get("MinNodes")) or 0) > 1 else ""
