"""What keeps a job in the queue for good, although sbatch takes it and --test-only lets it through."""

from __future__ import annotations

from collections.abc import Iterator

from seatrial.schedulers.protocol import QueueObjection, Resources
from seatrial.schedulers.slurm.cluster import Partition
from seatrial.schedulers.slurm.rules import Rules
from seatrial.schedulers.slurm.steps import size_of
from seatrial.text import counted
from seatrial.time_limits import parse_minutes


def objection_to(resources: Resources, rules: Rules) -> QueueObjection | None:
    """Why the request fits none of its partitions, or else passes a limit of its QOS or account."""
    partitions = [each for each in rules.partitions if each.nodes]
    each_one = [list(_of_partition(partition, resources, rules)) for partition in partitions]
    if not each_one or not all(each_one):
        return next(_of_limits(resources, rules), None)
    gravest = [max(objections, key=lambda each: each.certain) for objections in each_one]
    return QueueObjection("; ".join(each.words for each in gravest), all(each.certain for each in gravest))


def _of_partition(partition: Partition, resources: Resources, rules: Rules) -> Iterator[QueueObjection]:
    name, needs = f"partition {partition.name}", f"the job needs {counted(resources.nodes, 'node')}"
    for kind, value, access in (("account", rules.account, partition.accounts), ("QOS", rules.qos, partition.qos)):
        if value and not access.admits(value):
            # Newer releases also admit the accounts below an allowed one.
            # A submit filter often chooses the QOS.
            is_known = kind == "account" or "qos" in dict(resources.queue)
            only = f"; it admits {', '.join(access.allowed[:8])}" if access.allowed else ""
            yield QueueObjection(f"{name} denies the {kind} {value}{only}", certain=is_known and not access.allowed)
    if resources.nodes > partition.nodes:
        yield QueueObjection(
            f"{needs} and {name} gives at most {min(partition.nodes, partition.max_nodes or partition.nodes)}"
        )
    most, least, minutes = partition.max_nodes, partition.min_nodes, partition.max_minutes
    broken = {
        "PartitionMaxNodes": most and resources.nodes > most and f"{needs} and {name} gives at most {most}",
        "PartitionMinNodes": resources.nodes < least and f"{needs} and {name} takes at least {least}",
        "PartitionTimeLimit": minutes is not None
        and resources.minutes > minutes
        and f"the job asks for {resources.minutes} min and {name} allows {minutes}",
    }
    # A QOS with the flag of that name lifts a partition's limit.
    flags = f"{rules.of_qos.row.get('flags')},{rules.of_partition.row.get('flags')}".split(",")
    is_hidden = "qos" in dict(resources.queue) and not rules.of_qos.row
    for flag, words in broken.items():
        if words and flag not in flags:
            yield QueueObjection(f"{words}, unless QOS {rules.qos} lifts that" if is_hidden else words, not is_hidden)
    if partition.closed == "it is down":
        yield QueueObjection(f"{name} is down", certain=False)


def _of_limits(resources: Resources, rules: Rules) -> Iterator[QueueObjection]:
    """None of these is certain: a submit filter may choose another QOS, and a cluster need not enforce limits."""
    size = size_of(resources)
    asked = {"node": (1, "node"), "gres/gpu": (size.gpus, "GPU"), "cpu": (size.cpus, "CPU")}
    for field in ("maxtres", "maxtrespu", "grptres"):
        for name, (on_each_node, thing) in asked.items():
            source = next((each for each in rules.sources if name in each.amounts(field)), None)
            if source and (count := on_each_node * resources.nodes) > (most := source.amounts(field)[name]):
                yield QueueObjection(
                    f"the job needs {counted(count, thing)} and {source.title} allows {most}", certain=False
                )
    source = next((each for each in rules.sources if each.row.get("maxwall")), None)
    if source and resources.minutes > (minutes := parse_minutes(source.row["maxwall"]) or resources.minutes):
        yield QueueObjection(
            f"the job asks for {resources.minutes} min and {source.title} allows {minutes}", certain=False
        )
