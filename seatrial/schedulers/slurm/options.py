"""The names of sbatch's options: which take values, and which are Seatrial's own."""

from __future__ import annotations

import difflib
import re
from functools import cache


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


FLAGS = _names(
    "contiguous help hold ignore-pbs no-requeue overcommit oversubscribe parsable quiet reboot requeue spread-job "
    "stepmgr test-only usage use-min-nodes verbose version wait consolidate-segments spread-segments"
)
OPTIONAL_VALUE = _names("exclusive get-user-env nice no-kill oom-kill-step propagate x11")
WITH_VALUE = _names(
    "account acctg-freq array batch bb bbf begin chdir cluster-constraint clusters comment constraint container "
    "container-id core-spec cores-per-socket cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency "
    "distribution error exclude export export-file extra extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node "
    "gpus-per-socket gpus-per-task gres gres-flags hint input job-name kill-on-invalid-dep licenses mail-type "
    "mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus network nodefile nodelist nodes ntasks "
    "ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket open-mode output partition power prefer "
    "priority profile qos reservation resv-ports segment signal sockets-per-node switches tasks-per-node thread-spec "
    "threads-per-core time time-min tmp tres-bind tres-per-task uid wait-all-nodes wckey wrap"
)
OPTIONS = FLAGS | OPTIONAL_VALUE | WITH_VALUE
# Pyxis, the CSCS container engine and uenv add these. Other plugins' options pass as typed.
PLUGIN_FLAGS = _names(
    "container-mount-home no-container-mount-home container-remap-root no-container-remap-root container-entrypoint "
    "no-container-entrypoint container-writable container-readonly no-default-view"
)
_PLUGINS = PLUGIN_FLAGS | _names(
    "container-image container-mounts container-workdir container-name container-save container-env environment "
    "uenv view repo uenv-passthrough"
)
SHORT = dict(
    pair.split("=")
    for pair in _names(
        "A=account a=array b=begin B=extra-node-info C=constraint c=cpus-per-task d=dependency D=chdir e=error "
        "F=nodefile G=gpus H=hold h=help i=input J=job-name k=no-kill L=licenses M=clusters m=distribution N=nodes "
        "n=ntasks O=overcommit o=output p=partition Q=quiet q=qos S=core-spec s=oversubscribe t=time v=verbose "
        "V=version W=wait w=nodelist x=exclude"
    )
)
OWNED = {
    name: reason
    for names, reason in (
        ("output error open-mode chdir job-name", "it names each job, and keeps its logs in the run folder"),
        ("wait array wrap parsable quiet hold help usage version", "it submits and watches each job by itself"),
        ("test-only", "use --site-plan to submit nothing"),
        ("export export-file get-user-env", "jobs start from a clean login; use pass_env, or a stack's env"),
        ("requeue no-requeue", "use limits.retries"),
        ("nodes", "set `nodes` on the check or script"),
        ("ntasks ntasks-per-node tasks-per-node ntasks-per-gpu", "set `ranks_per_node` on the check or script"),
    )
    for name in names.split()
}


def full_name(typed: str) -> str:
    """Find the long option that sbatch would take this one for. Raises ValueError if it would take none."""
    bare = typed.lstrip("-\u2013\u2014")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", bare):
        raise ValueError("not the name of an sbatch option; write `name: value`, or `name: true` for a flag")
    name = bare.lower().replace("_", "-")
    if name in OPTIONS or name in _PLUGINS:
        return name
    if len(bare) == 1:
        raise ValueError(f"use sbatch's long option{f', {SHORT[bare]}' if bare in SHORT else ''}")
    if longer := sorted((option for option in OPTIONS if option.startswith(name)), key=len):
        if len(longer) > 1:
            raise ValueError(f"is short for several sbatch options; choose from {', '.join(longer)}")
        return longer[0]
    for close in difflib.get_close_matches(name, OPTIONS, n=1, cutoff=0.85):
        if close.replace("-", "") != name.replace("-", ""):
            raise ValueError(f"not an sbatch option; did you mean {close}?")
    return bare


@cache
def allowed_name(typed: str) -> str:
    name = full_name(typed)
    if name in OWNED:
        raise ValueError(f"Seatrial owns sbatch's --{name}: {OWNED[name]}")
    return name
