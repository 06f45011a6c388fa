"""Host lists such as n[1-4,7]."""

import math
import re
from collections.abc import Iterable

MAX_NODES = 100_000


def expand_hosts(hostlist: str) -> tuple[str, ...]:
    """The names in a host list. Raises ValueError if it is not one."""
    if hostlist.replace("-", "").replace(".", "").isalnum():
        return (hostlist,)
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    try:
        return tuple(NodeSet(hostlist, resolver=RESOLVER_NOGROUP))
    except NodeSetException as error:
        raise ValueError(f"{hostlist!r} is not a host list: {error}") from error


def fold_hosts(hosts: Iterable[str]) -> str:
    names = list(hosts)
    if len(names) < 2:
        return "".join(names)
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    try:
        return str(NodeSet(",".join(names), resolver=RESOLVER_NOGROUP))
    except NodeSetException:
        return ",".join(names)


def parse_hostlist(typed: str, source: str) -> tuple[str, ...]:
    """Read a host list as typed: spaces and line ends may stand for commas. Raises ValueError, naming `source`."""
    text = re.sub(r"\[[^][]*\]", lambda ranges: "".join(ranges[0].split()), typed)
    text = re.sub(r"[\s,]+", ",", text).strip(",")
    if not re.fullmatch(r"[\w.,\[\]-]+", text, re.A):
        raise ValueError(f"{source} {typed[:200]!r} is not a host list such as n[1-4,7]")
    terms = re.findall(r"(?:[^,[]|\[[^]]*\])+", text)
    if sum(math.prod(map(_count, re.findall(r"\[([^]]*)\]", term))) for term in terms) > MAX_NODES:
        raise ValueError(f"{source} names more than {MAX_NODES:,} nodes, the most that a sweep takes")
    try:
        return expand_hosts(text)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _count(ranges: str) -> int:
    ends = [[int(number) for number in re.findall(r"\d{1,30}", part)] or [0] for part in ranges.split(",")]
    return sum(max(numbers) - min(numbers) + 1 for numbers in ends)
