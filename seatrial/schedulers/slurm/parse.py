"""Parsing what Slurm prints, from 20.11 on. Delimited text only: --json differs with every release."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import PurePath

from seatrial.schedulers.protocol import (
    ClosedNode,
    Handle,
    LimitReached,
    Phase,
    Postmortem,
    QueueEntry,
    Rejected,
    SchedulerError,
    Unreachable,
)
from seatrial.schedulers.slurm.endings import ENDINGS, NO_ANSWER

QUEUE_FORMAT = "%i|%T|%N|%P|%j|%r\t%o"
"""The reason and the script's path come last, because they are free text."""
ACCOUNTING_FIELDS = "JobIDRaw,State,ExitCode,JobName"

_WAITING = ("PENDING", "REQUEUED", "REQUEUE_FED", "REQUEUE_HOLD", "SPECIAL_EXIT", "RESV_DEL_HOLD", "EXPEDITING")
_PHASES = {
    **dict.fromkeys(ENDINGS, Phase.ENDED),
    **dict.fromkeys(_WAITING, Phase.PENDING),
    **dict.fromkeys(("RUNNING", "RESIZING", "SIGNALING"), Phase.RUNNING),
    **dict.fromkeys(("COMPLETING", "STAGE_OUT"), Phase.ENDING),
}

_JOB_ID = re.compile(r"(\d+)(?:;(\S+))?|Submitted batch job (\d+)(?: on cluster (\S+))?")
_FOR_NOW = re.compile(
    r"(Max|Grp)Submit\w*(Limit|PerAccount)|MaxJobCount limit|Resource temporarily unavailable"
    r"|temporarily unable to accept|RPC rate limit|Rate limit exceeded"
)
_NAMED_LIMIT = re.compile(r"\b(QOS|Assoc)(Max|Min|Grp)\w+")
_HOPELESS = re.compile(
    r"DependencyNeverSatisfied|BadConstraints|PartitionTimeLimit|PartitionConfig|MaxMemPerLimit|InvalidAccount"
    r"|InvalidQOS|AccountNotAllowed|QOSNotAllowed|QOSMin\w*|(QOS|Assoc)Max\w*Per(Job|Node)(Limit)?"
    r"|JobHeldUser|JobHeldAdmin|JobHoldMaxRequeue|ReservationDeleted|.*requeued[ _]held.*"
    r"|Job's (account|QOS) not permitted.*"
)
_OWN_LIMIT = re.compile(r"(QOS|Assoc)\w*(Max|Grp|Limit)|Max\w+Per")
_FOR_NODES = ("Resources", "Priority")


def parse_job_id(out: str) -> Handle | None:
    """The last line that is nothing but a job id: sites print banners, with numbers in them."""
    for line in reversed(out.splitlines()):
        if match := _JOB_ID.fullmatch(line.strip()):
            return Handle(match[1] or match[3], match[2] or match[4])
    return None


def submit_error(words: str) -> SchedulerError:
    if NO_ANSWER.search(words):
        return Unreachable(words)
    if _FOR_NOW.search(words):
        return LimitReached(words)
    return Rejected(words)


def is_vague_policy_error(words: str) -> bool:
    """Whether sbatch names no limit. Some clusters print one text for a submit limit, and for a size limit."""
    return "violates accounting/QOS policy" in words and not _NAMED_LIMIT.search(words)


def is_unreachable(words: str) -> bool:
    return NO_ANSWER.search(words) is not None


def routed_partition(words: str) -> str:
    """The partition that `sbatch --test-only` names, which a submit filter may have chosen."""
    found = re.search(r" in partition (\S+)", words)
    return found[1] if found else ""


def never_clears(reason: str) -> bool:
    return _HOPELESS.fullmatch(reason) is not None


def parse_queue(
    out: str, prefix: str, cluster: str | None = None, submitted: Mapping[tuple[str, str], str] | None = None
) -> list[QueueEntry]:
    """`submitted` has the names that we gave, by job id and script. A site's submit filter may have changed them."""
    entries = []
    for line in out.splitlines():
        row, _, script = line.partition("\t")
        fields = [field.strip() for field in row.split("|", 5)]
        # A federation keeps a revoked record of a job that another of its clusters has taken.
        if len(fields) != 6 or not fields[0].isdigit() or fields[1] == "REVOKED":
            continue
        number, state, nodes, partition, shown, reason = fields
        name = (submitted or {}).get((number, script)) or _without_addition(shown, prefix, script)
        if name.startswith(prefix):
            state = "PROLOG" if (state, reason) == ("RUNNING", "Prolog") else state
            phase = _PHASES.get(state, Phase.PAUSED)
            nodes = "" if nodes in ("(null)", "n/a") else nodes
            reason = "" if reason == "None" else reason
            limited = _OWN_LIMIT.search(reason) is not None
            why = (reason, limited, reason.startswith(_FOR_NODES), state == "PROLOG")
            entries.append(QueueEntry(Handle(number, cluster), name, phase, state, nodes, partition, *why))
    return entries


def _without_addition(shown: str, prefix: str, script: str) -> str:
    """The name less what a submit filter put before it. A job that one of ours has submitted runs another script."""
    path = PurePath(script)
    is_ours = prefix in shown and path.name == "job.sh" and shown.endswith(f"-{path.parent.name}")
    return shown[shown.index(prefix) :] if is_ours else shown


def parse_accounting(out: str) -> dict[str, Postmortem]:
    """Read sacct's rows, for each job id. Running out of memory may show on a step alone."""
    rows: dict[str, list[tuple[str, str, str]]] = {}
    for line in out.splitlines():
        fields = line.split("|", 3)
        if len(fields) == 4 and fields[0].partition(".")[0].isdigit():
            number, _, step = fields[0].partition(".")
            rows.setdefault(number, []).append((step, fields[1], fields[2]))
    found = {}
    for number, steps in rows.items():
        state = next((state.split(" ")[0].rstrip("+") for step, state, _ in steps if not step), "")
        if state not in ("NODE_FAIL", "BOOT_FAIL", "PREEMPTED") and any(
            state.startswith("OUT_OF_ME") for _, state, _ in steps
        ):
            state = "OUT_OF_MEMORY"
        parts = (f"{f'step {step}' if step else 'job'} {state} {code}" for step, state, code in steps[:8])
        found[number] = Postmortem(state if _PHASES.get(state) is Phase.ENDED else "", ", ".join(parts))
    return found


def parse_dead_nodes(out: str) -> list[str]:
    """Find the dead nodes in sinfo's `%N|%T` lines."""
    rows = (line.strip().partition("|") for line in out.splitlines())
    return sorted({node for node, _, state in rows if _is_dead(state)})


def parse_closed_nodes(out: str) -> dict[str, ClosedNode]:
    """Find the nodes that are drained, down or silent in sinfo's `%N|%T|%E` lines."""
    rows = (line.strip().split("|", 2) for line in out.splitlines() if line.count("|") >= 2)
    return {
        node: ClosedNode(
            state if reason.lower() in ("", "none") else f"{state} ({reason})",
            by_prolog="prolog" in reason.lower(),
            did_not_boot="ResumeTimeout" in reason or state.endswith(("~", "#", "%")),
        )
        for node, state, reason in rows
        if _is_dead(state) or state.lower().startswith("drain")
    }


def _is_dead(state: str) -> bool:
    """A star marks a node that does not respond."""
    return "*" in state or state.lower().startswith(("down", "fail"))
