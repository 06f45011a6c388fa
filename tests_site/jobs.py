"""The jobs of the bundled checks. Any test file has them as fixtures, and can import them from `seatrial.checks`."""

from __future__ import annotations

from seatrial import Job, Target, bundled_workload, job


@job
def imports(target: Target) -> Job:
    settings = target.checks.imports
    return Job(
        "import_packages.py", nodes=settings.nodes, ranks_per_node=settings.ranks_per_node, options=_packages(target)
    )


@job(needs=[imports], check="imports")
def login_imports(target: Target) -> Job | None:
    return Job("import_packages.py", login=True, options=_packages(target)) if target.checks.imports.login else None


@job(needs=[imports])
def gpus(target: Target) -> Job | None:
    expected = target.node_type.gpus
    if expected is None:
        return None
    return Job(bundled_workload(target, "gpus").file, gpus=expected.count, options={"vendor": expected.vendor})


@job(needs=[imports, gpus])
def mnist(target: Target) -> Job:
    return Job(bundled_workload(target, "mnist").file, gpus=1, options=target.checks.mnist)


@job(needs=[imports, gpus, mnist])
def imdb(target: Target) -> Job:
    return Job(bundled_workload(target, "imdb").file, gpus=1, options=target.checks.imdb)


@job(needs=[imports, gpus])
def allreduce(target: Target) -> Job:
    settings = target.checks.allreduce
    workload = bundled_workload(target, "allreduce")
    return Job(
        workload.file,
        nodes=settings.nodes,
        ranks_per_node=settings.ranks_per_node,
        horovod=workload.horovod,
        options=settings,
    )


@job(needs=[imports, gpus, mnist])
def multi_worker(target: Target) -> Job:
    settings = target.checks.multi_worker
    return Job(
        bundled_workload(target, "multi_worker").file,
        nodes=settings.nodes,
        ranks_per_node=settings.ranks_per_node,
        gpus=_all_gpus(target),
        options=settings,
    )


@job(needs=[imports, gpus, mnist, allreduce, multi_worker])
def throughput(target: Target) -> Job:
    settings = target.checks.throughput
    workers = settings.strategy == "multi-worker"
    workload = bundled_workload(target, "throughput")
    return Job(
        workload.file,
        nodes=target.nodes or min(settings.nodes),
        ranks_per_node=settings.ranks_per_node or (1 if workers else None),
        gpus=_all_gpus(target) if workers else None,
        horovod=workload.horovod,
        options=settings,
    )


@job(needs=[imports, gpus, allreduce])
def script(target: Target) -> Job:
    settings = target.scripts[target.variant or ""]
    several = settings.nodes * (settings.ranks_per_node or _all_gpus(target) or 1) > 1
    return Job(
        run=settings.run,
        nodes=settings.nodes,
        ranks_per_node=settings.ranks_per_node,
        sbatch=settings.sbatch,
        stall=settings.stall,
        metrics=settings.metrics,
        horovod=several and "horovod" in target.stack.packages,
    )


def _packages(target: Target) -> dict[str, list[str]]:
    return {"packages": list({**target.stack.packages, **target.stack.module_versions})}


def _all_gpus(target: Target) -> int | None:
    return target.node_type.gpus.count if target.node_type.gpus else None
