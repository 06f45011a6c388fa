"""What the names of partitions, features and modules suggest about GPUs."""

from __future__ import annotations

import re
from typing import Literal

from seatrial.init.draft import GpusDraft, NodeDraft

_GPU = re.compile(
    r"(?<!no)(?<!no[-_])gpu|(?<![a-z0-9])(g?[hb][123]00|[pva]100|a[1348]00?|a[2-6]000|l40?|t4|k80|mi\d\d+|[rg]tx\d*)(?!\d)",
    re.I,
)


def suggests_gpus(name: str) -> bool:
    return _GPU.search(name) is not None


def vendor_of(text: str) -> Literal["amd"] | None:
    return (
        "amd" if re.search(r"rocm|rocr_|rccl|miopen|hip_visible|(?<![a-z])(hsa_|mi\d{2,3}|gfx\d)", text, re.I) else None
    )


def guess_gpus(node: NodeDraft, count: int, fact: str) -> None:
    """Give a node type GPUs, marked as a guess. A wrong guess fails; without it, a fall back to the CPU would pass."""
    node.gpus = GpusDraft(count, request="none")
    node.todo(
        "gpus",
        f"{fact}, but a name suggests some. Their count and vendor are guesses: correct them, or let --probe look.",
        until_probed=True,
    )
