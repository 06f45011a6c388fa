"""seatrial cancel"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial.dispatch.cleanup import cancel_leftovers
from seatrial.jobs.claim import Claim
from seatrial.jobs.run_folder import RunFolder, driven, open_runs
from seatrial.site.loader import load_site


@click.command()
@click.argument("where", required=False)
def command(where: str | None) -> int:
    """Cancel the jobs that killed runs have left.

    WHERE is a run folder or a site; without it, all your runs are looked at. A run that is still going is left alone
    unless its folder is named. So is, always, a run of another user or cluster. Exits 1 if a job may be left.
    """
    runs, damaged, named = _runs(where)
    alive = set() if named else driven(runs)
    runs = [(run, claim) for run, claim in runs if claim not in alive]
    status = 1 if damaged else 0
    for words in damaged:
        click.echo(f"Jobs may be left: {words}", err=True)
    for run, claim in runs:
        results = cancel_leftovers(run, claim)
        ids = [number for result in results for number in result.cancelled]
        troubles = [result.trouble for result in results if result.trouble]
        if ids or not troubles:
            click.echo(f"{run.path}: {'cancelled job ' + ', '.join(ids) if ids else 'no job was left'}")
        if troubles:
            click.echo(f"{run.path}: jobs may be left: {'; '.join(troubles)}", err=True)
            status = 1
        elif not (named and run.is_driven(claim)):
            run.release(claim, finished=True, jobs_left=False)
    if not runs and not damaged:
        click.echo("No run has left jobs.")
    return status


def _runs(where: str | None) -> tuple[list[tuple[RunFolder, Claim]], list[str], bool]:
    """The runs that may have jobs, words for each claim that cannot be read, and whether `where` is a run folder."""
    runs = open_runs()
    if where is None:
        return runs, [], False
    named = RunFolder(Path(where).resolve())
    claims = [*(claim for run, claim in runs if run.path.resolve() == named.path), *filter(None, [named.claim()])]
    if claims:
        return [(named, claim) for claim in dict.fromkeys(claims)], [], True
    if damage := named.damage():
        return [], [damage], True
    if "/" in where and named.path.is_dir():
        raise click.UsageError(f"{where} is not a run folder: it has no claim.json")
    site = load_site(where)
    folders = {RunFolder(path.resolve()) for path in (site.workdir / site.name).glob("*")}
    found = {claim: run for run in folders if (claim := run.claim()) and not claim.finished}
    found |= {claim: run for run, claim in runs if claim.site == site.name}
    unknown = folders - {RunFolder(run.path.resolve()) for run in found.values()}
    damaged = sorted(filter(None, (run.damage() for run in unknown)))
    return [(found[claim], claim) for claim in sorted(found, key=lambda claim: claim.id)], damaged, False
