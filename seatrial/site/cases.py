"""Narrowing a target to each framework, variant and node count of one check."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from seatrial.site.checks import Check, Checks
from seatrial.site.frameworks import frameworks_of, workload_for
from seatrial.site.model import Target, id_part


@dataclass(frozen=True)
class Case:
    target: Target
    id: str
    settings: Check | None = None
    reference: str | None = None
    """The id of the same variant on its fewest nodes, if this case has more."""


def cases(target: Target, check: str) -> Iterator[Case]:
    """Where a check applies on one target. One that is not bundled has a single case."""
    if check == "script":
        for name, script in target.scripts.items():
            yield Case(replace(target, variant=name, nodes=script.nodes), f"{target.id}/{id_part(name)}")
    elif check not in Checks.model_fields:
        yield Case(target, target.id)
    elif check == "imports":
        if target.stack.packages or target.stack.modules:
            yield from _variants(target, check, target.id)
    else:
        frameworks = frameworks_of(target)
        for name in frameworks:
            label = f"{target.id}/{name}" if len(frameworks) > 1 else target.id
            found = _variants(replace(target, framework=name), check, label)
            yield from (case for case in found if workload_for(case.target, check))


def _variants(target: Target, check: str, label: str) -> Iterator[Case]:
    base: Check = getattr(target.checks, check)
    if not base.enabled:
        return
    variants: list[tuple[str | None, Check]] = list(base.variants.items()) or [(None, base)]
    for name, settings in variants:
        if not settings.enabled:
            continue
        narrowed = replace(target, variant=name, checks=target.checks.model_copy(update={check: settings}))
        stem = label if name is None else f"{label}/{id_part(name)}"
        counts = getattr(settings, "nodes", 1)
        if isinstance(counts, int):
            yield Case(replace(narrowed, nodes=counts), stem, settings)
            continue
        for count in sorted(counts):
            reference = f"{stem}/{min(counts)}n" if count > min(counts) else None
            yield Case(replace(narrowed, nodes=count), f"{stem}/{count}n", settings, reference)
