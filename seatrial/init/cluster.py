"""Drafting node types, account and QOS from what Slurm tells."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from seatrial.init.draft import Draft, GpusDraft, NodeDraft
from seatrial.init.gpus import guess_gpus, suggests_gpus, vendor_of
from seatrial.schedulers.slurm.cluster import Association, ClusterNode, ClusterSurvey, Partition
from seatrial.site.problems import SiteError, suggestion
from seatrial.site.variables import escape

MINUTES = 15


@dataclass(frozen=True)
class SlurmChoices:
    """The partitions, account and QOS that the admin named on the command line."""

    partitions: tuple[str, ...] = ()
    account: str | None = None
    qos: str | None = None


@dataclass(frozen=True)
class _NodeKind:
    """The hardware of nodes that the same checks suit."""

    cpus: int
    gpus: tuple[tuple[str, int], ...]
    gpu_features: frozenset[str]


def from_survey(
    survey: ClusterSurvey, choices: SlurmChoices, groups: Collection[str], private: Collection[str] = ()
) -> Draft:
    """Draft one node type for each kind of node, in the partition that suits it best. Raises SiteError.

    `private` names the lists that Slurm's PrivateData keeps from this user.
    """
    draft = Draft(escape(f"The cluster {survey.cluster}".strip()))
    draft.remark("description", f"Slurm {survey.version}.")
    account = _account(survey, choices, draft)
    draft.sbatch["time"] = f"{MINUTES}:00"
    if "partitions" in private:
        advice = "Name the partitions to check with -p, or draft from a job script with --from."
        draft.todo("node_types", f"Slurm's PrivateData hides the partitions and their nodes from you. {advice}")
        draft.node_types = [_unseen(name) for name in choices.partitions] or [_unseen(None)]
        return draft
    names = [partition.name for partition in survey.partitions]
    for name in choices.partitions:
        if name not in names:
            raise SiteError(f"--partition: Slurm has no partition {name}; {suggestion(name, names)}")
    homes: dict[_NodeKind, list[Partition]] = {}
    members: dict[str, dict[_NodeKind, list[ClusterNode]]] = {name: {} for name in names}
    for node in survey.nodes:
        for name in members.keys() & node.partitions:
            members[name].setdefault(_kind(node), []).append(node)
    for partition in survey.partitions:
        if choices.partitions and partition.name not in choices.partitions:
            continue
        if not choices.partitions and (why := _obstacle(partition, survey, choices, groups)):
            draft.todo("node_types", f"The partition {partition.name} is not checked: {why}.")
            continue
        if "nodes" in private and partition.nodes:
            draft.node_types.append(made := _unseen(partition.name))
            made.most_nodes = min(partition.nodes, partition.max_nodes or partition.nodes)
            _limit_time(made, partition)
            _charge(made, partition, survey, choices, account)
        for kind in members[partition.name]:
            homes.setdefault(kind, []).append(partition)
    for kind, partitions in homes.items():
        partition = max(partitions, key=lambda each: _merit(each, kind, members[each.name]))
        made = _node_type(kind, partition, members[partition.name])
        _charge(made, partition, survey, choices, account)
        if others := [each.name for each in partitions if each is not partition]:
            made.remark("sbatch", f"Such nodes are also in {', '.join(others)}.")
        taken = {each.name for each in draft.node_types}
        if made.name in taken:
            made.name = next(name for number in itertools.count(2) if (name := f"{made.name}-{number}") not in taken)
        draft.node_types.append(made)
    if not draft.node_types:
        draft.todo("node_types", "No partition with nodes is open to you, so jobs go to Slurm's default.")
        draft.node_types.append(NodeDraft("default"))
    return draft


def _kind(node: ClusterNode) -> _NodeKind:
    return _NodeKind(node.cpus, node.gpus, frozenset(filter(suggests_gpus, node.features)))


def _account(survey: ClusterSurvey, choices: SlurmChoices, draft: Draft) -> str | None:
    accounts = list(dict.fromkeys(each.account for each in survey.associations))
    chosen = choices.account or next((name for name in (survey.default_account, *accounts) if name in accounts), None)
    if choices.account and accounts and choices.account not in accounts:
        raise SiteError(f"--account: you have no account {choices.account}; {suggestion(choices.account, accounts)}")
    if chosen:
        draft.sbatch["account"] = escape(chosen)
    elif survey.accounts_unknown:
        draft.todo("sbatch", f"Add `account` if jobs need one. Yours could not be listed: {survey.accounts_unknown}")
    if len(accounts) > 1 and not choices.account:
        which = "your default" if chosen == survey.default_account else "a guess"
        draft.todo("sbatch", f"The account {chosen} is {which}. Which should pay: {', '.join(sorted(accounts))}?")
    if choices.qos:
        draft.sbatch["qos"] = escape(choices.qos)
    if qos := dict.fromkeys(name for each in survey.associations if each.account == chosen for name in each.qos):
        draft.remark("sbatch", f"The QOS of this account: {', '.join(qos)}.")
    return chosen


def _ways_in(partition: Partition, survey: ClusterSurvey, choices: SlurmChoices) -> list[Association]:
    return [
        each
        for each in survey.associations
        if each.partition in ("", partition.name)
        and partition.accounts.admits(each.account)
        and choices.account in (None, each.account)
        and any(map(partition.qos.admits, [choices.qos] if choices.qos else each.qos or ["normal"]))
    ]


def _obstacle(partition: Partition, survey: ClusterSurvey, choices: SlurmChoices, groups: Collection[str]) -> str:
    if "root" not in groups and not any(map(partition.groups.admits, groups)):
        return f"it is for the groups {', '.join(partition.groups.allowed)}"
    if survey.associations and not _ways_in(partition, survey, choices):
        return "it admits none of your accounts and QOS"
    return partition.closed


def _merit(
    partition: Partition, kind: _NodeKind, members: Mapping[_NodeKind, Sequence[ClusterNode]]
) -> tuple[int, ...]:
    roomy = min(_most_nodes(partition, members[kind]), 2), min(partition.max_minutes or MINUTES, MINUTES)
    return *roomy, len(members) == 1, partition.default, len(members[kind])


def _most_nodes(partition: Partition, nodes: Sequence[ClusterNode]) -> int:
    return min(len(nodes), partition.max_nodes or len(nodes))


def _node_type(kind: _NodeKind, partition: Partition, members: Mapping[_NodeKind, Sequence[ClusterNode]]) -> NodeDraft:
    nodes = members[kind]
    made = NodeDraft(partition.name, {"partition": escape(partition.name)}, most_nodes=_most_nodes(partition, nodes))
    made.cpus = min(kind.cpus, partition.max_cpus or kind.cpus)
    features = frozenset.intersection(*(node.features for node in nodes))
    listed = f", with the features {', '.join(sorted(features))}" if features else ""
    made.remark("sbatch", f"{len(nodes)} {'nodes' if len(nodes) > 1 else 'node'}{listed}.")
    if not any(node.in_use for node in nodes):
        made.todo("sbatch", "All of them are down or drained at the moment.")
    _limit_time(made, partition)
    if kind.gpus:
        gres_type, count = max(kind.gpus, key=lambda entry: entry[1])
        made.gpus = GpusDraft(count, vendor_of(" ".join([gres_type, *features])), gres_type or None)
        advice = "Add model, memory and capability, and check the vendor, or let --probe find them."
        made.todo("gpus", advice, until_probed=True)
        if len(kind.gpus) > 1:
            made.todo("gpus", f"Each node has several GPU types, of which only {gres_type} is checked.")
    elif kind.gpu_features or (len(members) == 1 and suggests_gpus(partition.name)):
        guess_gpus(made, 1, "Slurm counts no GPUs on these nodes")
    if len(members) > 1:
        _tell_apart(made, features, [node for other in members if other != kind for node in members[other]])
    return made


def _unseen(partition: str | None) -> NodeDraft:
    """Draft a node type for a partition whose nodes Slurm does not show."""
    made = NodeDraft(partition or "default", {"partition": escape(partition)} if partition else {})
    fact = "Slurm's PrivateData hides these nodes from you"
    made.todo("cpus", f"{fact}. Add their `cpus`, and their `gpus` if they have any, or a CPU run will pass.")
    if partition and suggests_gpus(partition):
        made.gpus = GpusDraft(1, vendor_of(partition))
        made.todo("gpus", "The partition's name suggests GPUs. Their count and their vendor are guesses.")
    return made


def _limit_time(made: NodeDraft, partition: Partition) -> None:
    if partition.max_minutes and partition.max_minutes < MINUTES:
        made.sbatch["time"] = f"{partition.max_minutes}:00"


def _tell_apart(made: NodeDraft, features: frozenset[str], others: Sequence[ClusterNode]) -> None:
    """Give a node type its own name and constraint, so that in a partition of several kinds its jobs land on it."""
    gpus = made.gpus
    rivals = others
    if gpus and gpus.request is None:
        rivals = [node for node in others if any(gpus.type in (None, kind) for kind, _ in node.gpus)]
    own = sorted(features.difference(*(node.features for node in rivals)), key=lambda f: (not suggests_gpus(f), f))
    label = (gpus.type or "gpu") if gpus else "cpu"
    if rivals and own:
        label = made.sbatch["constraint"] = escape(own[0])
    elif rivals:
        made.todo("sbatch", "No feature tells these nodes from the partition's others, so jobs may land on those.")
    made.name = label if label == made.name else f"{made.name}-{label}"


def _charge(
    made: NodeDraft, partition: Partition, survey: ClusterSurvey, choices: SlurmChoices, account: str | None
) -> None:
    ways = _ways_in(partition, survey, choices)
    if not ways:
        return
    way = next((each for each in ways if each.account == account), ways[0])
    if way.account != account:
        made.sbatch["account"] = escape(way.account)
        made.todo("sbatch", f"The partition does not admit {account}, so {way.account} is a guess.")
    # Without a default of its own, an association gets `normal`, or its only QOS.
    default = way.default_qos or (way.qos[0] if len(way.qos) == 1 else "normal")
    if not choices.qos and way.qos and not (default in way.qos and partition.qos.admits(default)):
        usable = list(filter(partition.qos.admits, way.qos))
        made.sbatch["qos"] = escape(usable[0])
        if len(usable) > 1:
            made.todo("sbatch", f"A QOS must be named here, and {usable[0]} is a guess among {', '.join(usable)}.")
