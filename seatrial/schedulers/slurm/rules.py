"""The partitions, QOS and association whose rules hold for a job of this user. It takes five queries a cluster."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from seatrial.environment import user_name
from seatrial.schedulers.protocol import Resources, Unreachable
from seatrial.schedulers.slurm.cluster import Partition, parse_partitions
from seatrial.schedulers.slurm.commands import Client, on_cluster

_SECONDS = 10.0
"""For each query. A run can do without the answers, so it does not wait long for them."""
_FOR_BOTH = ("grpjobs", "maxwall", "maxtres")
_ASSOCIATION = ("account", "partition", "qos", "defaultqos", "maxjobs", "maxsubmit", "grptres", *_FOR_BOTH)
_QOS = ("name", "flags", "maxjobspu", "maxsubmitpu", "maxjobspa", "maxtrespu", *_FOR_BOTH)

Row = dict[str, str]


@dataclass(frozen=True)
class LimitSource:
    """A QOS or an association."""

    title: str
    row: Row
    """Its fields in sacctmgr. Empty if they are not known."""
    other_jobs: int
    """The user's jobs in the queue that count towards its limits."""

    def amounts(self, field: str) -> Mapping[str, int]:
        """Read a limit such as `gres/gpu=16,node=4`."""
        found = re.findall(r"(?:^|,)([\w/]+)=(\d+)(?=,|$)", self.row.get(field, ""))
        return {name: int(amount) for name, amount in found}


@dataclass(frozen=True)
class Rules:
    """What could not be asked is empty."""

    partitions: tuple[Partition, ...]
    account: str
    qos: str
    of_partition: LimitSource
    """The QOS of the first partition."""
    of_qos: LimitSource
    of_association: LimitSource

    @property
    def sources(self) -> tuple[LimitSource, ...]:
        """In Slurm's order of precedence."""
        return (self.of_partition, self.of_qos, self.of_association)


@dataclass
class _Answers:
    partitions: tuple[Partition, ...] = ()
    associations: tuple[Row, ...] = ()
    qos: tuple[Row, ...] = ()
    default_account: str = ""
    jobs: tuple[Row, ...] = ()
    lacks_partitions: bool = True


class RulesReader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers: dict[str | None, _Answers] = {}

    def insist_on_partitions(self, cluster: str | None) -> None:
        """Ask for them again, with more patience, if there was no answer. Raises Unreachable."""
        if (answers := self._answers_of(cluster)).lacks_partitions:
            self._ask_for_partitions(answers, cluster, timeout=60)

    def for_job(self, resources: Resources, partitions: str = "") -> Rules:
        """`partitions` is Slurm's choice, where it has made one. This asks once for each cluster, and never raises."""
        answers, queue = self._answers_of(resources.cluster), dict(resources.queue)
        names = (partitions or queue.get("partition", "")).split(",")
        chosen = tuple(each for each in answers.partitions if (each.name in names if names[0] else each.default))
        partition, own_qos = (chosen[0].name, chosen[0].own_qos) if chosen else ("", "")
        account = queue.get("account", answers.default_account).lower()
        own = [row for row in answers.associations if row["account"] == account]
        association = max(own, key=lambda row: (row["partition"] == partition, not row["partition"]), default={})
        allowed = association.get("qos", "")
        qos = queue.get("qos", "").lower() or association.get("defaultqos") or ("normal" if "," in allowed else allowed)
        by_name = {row["name"]: row for row in answers.qos}

        def others(field: str, value: str) -> int:
            return sum(job[field] == value for job in answers.jobs)

        return Rules(
            chosen,
            account,
            qos,
            LimitSource(f"QOS {own_qos}", by_name.get(own_qos, {}), others("partition", partition)),
            LimitSource(f"QOS {qos}", by_name.get(qos, {}), others("qos", qos)),
            LimitSource(f"account {account}", association, others("account", account)),
        )

    def _answers_of(self, cluster: str | None) -> _Answers:
        if cluster not in self._answers:
            self._answers[cluster] = self._ask(cluster)
        return self._answers[cluster]

    def _ask_for_partitions(self, answers: _Answers, cluster: str | None, timeout: float) -> None:
        words = ("scontrol", *on_cluster(cluster), "--all", "--oneliner", "show", "partition")
        answer = self._client.run(*words, timeout=timeout)
        # PrivateData may hide them.
        if answer.status and "permission denied" not in answer.words:
            raise Unreachable(answer.words)
        answers.partitions, answers.lacks_partitions = parse_partitions(answer.out), False

    def _ask(self, cluster: str | None) -> _Answers:
        def ask(*words: str) -> str:
            return self._client.output(*words, timeout=_SECONDS)

        def accounts(fields: tuple[str, ...], *words: str) -> tuple[Row, ...]:
            return _rows(fields, ask("sacctmgr", "-nP", "show", *words, f"format={','.join(fields)}"))

        answers, elsewhere, user = _Answers(), on_cluster(cluster), user_name()
        with suppress(Unreachable):
            self._ask_for_partitions(answers, cluster, _SECONDS)
        # A cluster may keep no accounts.
        with suppress(Unreachable):
            where = ("where", f"user={user}", *([f"cluster={cluster}"] if cluster else []))
            answers.associations = accounts(_ASSOCIATION, "assoc", *where)
            answers.qos = accounts(_QOS, "qos")
            answers.default_account = "".join(
                row["defaultaccount"] for row in accounts(("defaultaccount",), "user", user)
            )
            out = ask("squeue", "--noheader", "--all", f"--user={os.getuid()}", *elsewhere, "--format=%a|%q|%P")
            answers.jobs = _rows(("account", "qos", "partition"), out)
        return answers


def _rows(fields: tuple[str, ...], out: str) -> tuple[Row, ...]:
    rows = (line.strip().split("|") for line in out.splitlines())
    return tuple(dict(zip(fields, row, strict=True)) for row in rows if len(row) == len(fields))
