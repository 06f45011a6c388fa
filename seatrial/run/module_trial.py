"""For --site-plan: whether each target's modules load on this machine. Compute nodes may have other modules."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from seatrial.jobs.script import modules_to_load
from seatrial.logs import printable
from seatrial.site.model import Site, Target
from seatrial.site.modules import ModulesUnavailable, after_loading

_SHELLS_AT_ONCE = 4


def module_warnings(site: Site, targets: Iterable[Target]) -> list[str]:
    """A line for each stack whose modules do not load in a fresh login."""

    def trouble(target: Target) -> str:
        try:
            after_loading("true", target.stack, modules_to_load(target), site.pass_env, site.profile)
        except ModulesUnavailable as error:
            return f"WARNING: stack {target.stack.name}, tried on this machine: {printable(str(error))}"
        return ""

    distinct = {(target.stack.name, modules_to_load(target)): target for target in targets if modules_to_load(target)}
    with ThreadPoolExecutor(_SHELLS_AT_ONCE) as pool:
        return list(dict.fromkeys(filter(None, pool.map(trouble, distinct.values()))))
