"""seatrial init: draft a site file from the cluster or from a job script."""

from __future__ import annotations

import grp
import os
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from seatrial.init.cluster import SlurmChoices, from_survey
from seatrial.init.draft import Draft
from seatrial.init.from_script.job_script import from_job_script
from seatrial.init.scratch import add_workdir
from seatrial.init.software import add_stacks, choose_launchers
from seatrial.init.yaml_text import TODO, as_yaml, left_out_lines, todos
from seatrial.schedulers.protocol import Unreachable
from seatrial.schedulers.slurm.cluster import SurveyClient, survey
from seatrial.schedulers.slurm.request import cluster_of, defaults_from
from seatrial.site.loader import load_site
from seatrial.site.problems import SiteError
from seatrial.site.values import DURATION
from seatrial.site.variables import escape

_INCOMPLETE, _INTERRUPTED = 1, 2


@click.command()
@click.argument("name")
@click.option("--from", "script", type=click.Path(path_type=Path), help="Draft from this job script, which is not run.")
@click.option("--probe", is_flag=True, help="Run one short job on each node type, to fill in GPUs and versions.")
@click.option("--probe-wait", default="10m", metavar="TIME", show_default=True, help="How long it may wait to start.")
@click.option("-p", "--partition", "partitions", multiple=True, metavar="NAME", help="Only this partition; repeatable.")
@click.option("-A", "--account", metavar="NAME", help="The account that jobs are charged to.")
@click.option("-q", "--qos", metavar="NAME", help="The QOS of jobs.")
def command(
    name: str,
    script: Path | None,
    probe: bool,
    probe_wait: str,
    partitions: tuple[str, ...],
    account: str | None,
    qos: str | None,
) -> int:
    """Draft the site file sites/NAME.yaml, or NAME itself if it ends in .yaml. Overwrites nothing.

    Exits 1 if the file was written but is not valid yet, or if a probe failed.
    """
    try:
        wait = DURATION.convert(probe_wait, "")
    except ValueError as error:
        raise click.BadParameter(f"expected {DURATION.expected}", param_hint="--probe-wait") from error
    path = _new_path(name)
    choices = SlurmChoices(tuple(part for each in partitions for part in each.split(",") if part), account, qos)
    draft = _from_script(script, choices) if script else _from_cluster(choices)
    add_workdir(draft)
    status = _probe(draft, path, wait) if probe else 0
    if status == _INTERRUPTED:
        return status
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as stream:
        stream.write(as_yaml(draft))
    click.echo(f"Wrote {path}.")
    for heading, lines in ((f"Left out of {script}:", left_out_lines(draft)), (f"Marked {TODO}:", todos(draft))):
        if lines:
            click.echo("\n  ".join([heading, *lines]))
    try:
        load_site(path)
    except SiteError as error:
        click.echo(f"It is not valid yet:\n{error}", err=True)
        return _INCOMPLETE
    click.echo(f"Next: `pytest --site {shlex.quote(name)} --site-plan` shows what a run would cost.")
    return status


def _new_path(name: str) -> Path:
    """Choose the new file's path, where `--site NAME` will look. Refuses one that exists or cannot be written."""
    if name.endswith((".yaml", ".yml")):
        rivals = [Path(name).expanduser()]
    elif "/" in name:
        raise click.UsageError(f"{name} is neither a name nor a path that ends in .yaml.")
    else:
        rivals = [Path("sites", f"{name}.yaml"), Path("sites", f"{name}.yml")]
        if os.path.isfile(name):
            rivals.append(Path(name))
    path = rivals[0]
    if not path.stem.strip(". ") or path.name.startswith((".", "-")) or not name.isprintable() or "\\" in path.name:
        raise click.UsageError(f"{name!r} cannot name a site, whose runs go into a folder of that name.")
    if rival := next(filter(os.path.lexists, rivals), None):
        raise SiteError(f"{rival} exists, and `seatrial init` overwrites nothing: choose another name, or move it")
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise SiteError(f"{path} cannot be written: {folder} is not a folder that you may write to")
    return path


def _from_script(script: Path, choices: SlurmChoices) -> Draft:
    draft = from_job_script(script)
    if choices.partitions:
        draft.node_types[0].sbatch["partition"] = escape(",".join(choices.partitions))
    for option, value in (("account", choices.account), ("qos", choices.qos), ("partition", choices.partitions)):
        if value:
            draft.notes = [note for note in draft.notes if not note.text.startswith(f"Set `{option}`")]
        if value and isinstance(value, str):
            draft.sbatch[option] = escape(value)
    if cluster := _callers_cluster():
        draft.sbatch.setdefault("clusters", escape(cluster))
    return draft


def _callers_cluster() -> str | None:
    return cluster_of(defaults_from(os.environ))


def _from_cluster(choices: SlurmChoices) -> Draft:
    cluster = _callers_cluster()
    if cluster and ("," in cluster or cluster == "all"):
        raise SiteError(
            f"SLURM_CLUSTERS is {cluster}, but a site file describes one cluster: set it to that one's name"
        )
    client = SurveyClient(cluster)
    try:
        found = survey(client)
    except Unreachable as error:
        advice = (
            f"SLURM_CLUSTERS names {cluster}." if cluster else "Without Slurm, draft from a job script with --from."
        )
        raise SiteError(f"Slurm cannot be asked: {error}\n{advice}") from error
    groups = []
    for number in (os.getgid(), *os.getgroups()):
        with suppress(KeyError):
            groups.append(grp.getgrgid(number).gr_name)
    draft = from_survey(found, choices, groups or [""], client.private)
    if cluster:
        draft.sbatch["clusters"] = escape(cluster)
        draft.todo("stacks", f"SLURM_CLUSTERS chose {cluster}, but modules and MPI types are those of this login node.")
    add_stacks(draft)
    choose_launchers(draft, found.mpi_types, found.default_mpi)
    return draft


def _probe(draft: Draft, path: Path, wait: float) -> int:
    # Imported late: a draft without a probe needs none of the engine.
    from seatrial.init.probe import Interrupted, probe
    from seatrial.init.probe_results import fill_in

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_text(as_yaml(draft), encoding="utf-8")
        try:
            reports = probe(load_site(copy), wait, click.echo)
        except Interrupted as error:
            click.echo(f"Nothing was written: {error}.", err=True)
            return _INTERRUPTED
        except (SiteError, OSError) as error:
            draft.todo("node_types", f"No probe could run: {str(error).replace(str(copy), path.name)}")
            return _INCOMPLETE
    return 0 if fill_in(draft, reports) else _INCOMPLETE
