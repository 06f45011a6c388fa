"""seatrial cancel"""

from __future__ import annotations

from pathlib import Path

import click

from seatrial.dispatch.cleanup import cancel_leftovers
from seatrial.jobs.run_folder import Claim, RunFolder, open_runs
from seatrial.site.loader import load_site


@click.command()
@click.argument("where", required=False)
def command(where: str | None) -> int:
    """Cancel the jobs that killed runs have left.

    WHERE is a run folder or a site; without it, all your runs are looked at. A run that is still going is left alone
    unless its folder is named. Exits 1 if a job may be left.
    """
    status = 0
    runs = _runs(where)
    for run, claim in runs:
        results = cancel_leftovers(run, claim)
        ids = [number for result in results for number in result.cancelled]
        troubles = [result.trouble for result in results if result.trouble]
        if ids or not troubles:
            click.echo(f"{run.path}: {'cancelled job ' + ', '.join(ids) if ids else 'no job was left'}")
        if troubles:
            click.echo(f"{run.path}: jobs may be left: {'; '.join(troubles)}", err=True)
            status = 1
        elif not run.is_driven(claim):
            run.release(claim, finished=True, jobs_left=False)
    if not runs:
        click.echo("No run has left jobs.")
    return status


def _runs(where: str | None) -> list[tuple[RunFolder, Claim]]:
    runs = open_runs()
    if where is not None:
        named = RunFolder(Path(where).resolve())
        claims = [*(claim for run, claim in runs if run.path.resolve() == named.path), *filter(None, [named.claim()])]
        if claims:
            return [(named, claim) for claim in dict.fromkeys(claims)]
        if "/" in where and named.path.is_dir():
            raise click.UsageError(f"{where} is not a run folder: it has no claim.json")
        site = load_site(where)
        folders = (RunFolder(path.resolve()) for path in (site.workdir / site.name).glob("*"))
        others = {(run, claim) for run in folders if (claim := run.claim()) and not claim.finished}
        runs = sorted(others | {(run, claim) for run, claim in runs if claim.site == site.name}, key=lambda r: r[1].id)
    return [(run, claim) for run, claim in runs if not run.is_driven(claim)]
