"""Describing where each rank of a hung job had got to."""

from __future__ import annotations

from seatrial.causes import Finding
from seatrial.diagnosis.log_search import clip
from seatrial.diagnosis.silent_faults import rank_name
from seatrial.jobs.rank_output import Rank
from seatrial.jobs.result import JobResult
from seatrial.logs import file_blocks, printable

_DUMP = b"Timeout ("
_FRAMES = 8


def describe_stall(result: JobResult, stall: Finding) -> Finding:
    """Add each rank's last step and Python stack. Ranks that stand at the same place are shown together."""
    places: dict[tuple[str, tuple[str, ...]], list[Rank]] = {}
    for rank in result.ranks:
        if rank.ended or rank.status == 0:
            places.setdefault(("had finished", ()), []).append(rank)
        else:
            step = f"last step: {clip(rank.step, 200)}" if rank.step else "had reported no step"
            places.setdefault((step, _python_stack(rank)), []).append(rank)
    evidence = list(stall.evidence)
    absent = sorted(set(range(result.shape.ranks)) - {rank.number for rank in result.ranks})
    if absent:
        evidence.append(f"never started: rank {', '.join(map(str, absent[:32]))}")
    # The odd one out comes first: the rest are usually waiting for it.
    for (step, stack), ranks in sorted(places.items(), key=lambda place: len(place[1])):
        more = f" and {len(ranks) - 8} more" if len(ranks) > 8 else ""
        evidence += [f"{', '.join(map(rank_name, ranks[:8]))}{more}: {step}", *stack]

    summary, advice = stall.summary, stall.advice
    waiting = [rank for rank in result.ranks if rank.step and not rank.ended]
    if waiting and waiting[0].step not in summary:
        summary += f"; {rank_name(waiting[0])} was at: {clip(waiting[0].step, 100)}"
    if proxy := _proxy(result):
        summary += f"; {proxy} is set"
        advice = (
            f"gRPC sends the traffic between ranks through {proxy}, and waits for ever if the proxy cannot reach them. "
            "List the proxy variables under the stack's `unset`, or add the nodes to no_proxy."
        )
    return Finding(stall.cause, summary, tuple(evidence), advice)


def _python_stack(rank: Rank) -> tuple[str, ...]:
    """Read the main thread's frames from faulthandler's last dump, innermost first."""
    dump = b""
    for block in file_blocks(rank.log):
        at = block.rfind(_DUMP)
        dump = (block[at:] if at >= 0 else dump and dump + block)[: 1 << 18]
    threads = printable(dump.decode("utf-8", "replace")).split("\nThread 0x")
    frames = [clip(line, 200) for line in threads[-1].split("\n") if line.startswith('  File "')]
    if len(frames) > _FRAMES:
        return (*frames[: _FRAMES // 2], "  ...", *frames[-_FRAMES // 2 :])
    return tuple(frames)


def _proxy(result: JobResult) -> str:
    if result.shape.ranks < 2:
        return ""
    for rank in result.ranks:
        env = rank.machine.get("env") or {}
        for name in ("https_proxy", "http_proxy"):
            if env.get(name):
                return name
    return ""
