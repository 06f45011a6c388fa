"""seatrial diagnose: the cause that any job's log shows."""

from __future__ import annotations

import json
import textwrap
from dataclasses import asdict
from typing import BinaryIO

import click

from seatrial.diagnosis.advice import advice_for
from seatrial.diagnosis.log_files import NotALog, log_blocks
from seatrial.diagnosis.whole_log import LogVerdict, examine_log
from seatrial.site.model import SiteSignature


@click.command()
@click.option("--json", "as_json", is_flag=True, help='Print {"cause", "evidence", "advice", "nccl"}.')
@click.option("--site", metavar="NAME|PATH", help="Also use this site's own signatures.")
@click.option("--gpus", is_flag=True, help="The job should have used a GPU, so a missing driver is a fault.")
@click.option("--job", metavar="ID", help="Find the log, the ending and the nodes of this job through Slurm.")
@click.argument("log", metavar="[FILE]", type=click.File("rb"), required=False)
def command(log: BinaryIO | None, as_json: bool, site: str | None, gpus: bool, job: str | None) -> None:
    """Name the cause that a job's log shows.

    FILE may be - for standard input, and may be compressed with gzip, bzip2 or xz.
    It may also be the output of nvidia-smi -q or -q -x.
    The exit status is 0 whatever the log shows.
    """
    if job is not None:
        from seatrial.ticket.command import show_job

        show_job(job, log, site, gpus=gpus, as_json=as_json)
        return
    if log is None:
        raise click.UsageError("name a log FILE, or a job with --job")
    try:
        verdict = examine_log(log_blocks(log), _signatures(site), gpus=gpus)
    except OSError as error:
        raise click.UsageError(f"{log.name} cannot be read: {error.strerror or error}") from error
    except NotALog as error:
        raise click.UsageError(f"{log.name} cannot be read as a log: {error}") from error
    click.echo(_as_json(verdict) if as_json else _as_text(verdict))
    for warning in verdict.warnings:
        click.echo(f"Warning: {warning}", err=as_json)


def _as_json(verdict: LogVerdict) -> str:
    finding = verdict.finding
    return json.dumps(
        {
            "cause": finding and finding.cause,
            "evidence": finding.evidence if finding else [],
            "advice": (finding.advice or advice_for(finding.cause, own_job=False)) if finding else "",
            "nccl": verdict.nccl and asdict(verdict.nccl),
        }
    )


def _as_text(verdict: LogVerdict) -> str:
    parts = ["The log shows no failure."]
    if finding := verdict.finding:
        advice = finding.advice or advice_for(finding.cause, own_job=False)
        parts = [
            f"[{finding.cause}] {finding.summary}",
            textwrap.indent("\n".join(finding.evidence), "    "),
            textwrap.fill(advice, 100, break_on_hyphens=False, break_long_words=False),
        ]
    if verdict.nccl and str(verdict.nccl):
        parts.append(f"NCCL: {verdict.nccl}")
    return "\n\n".join(parts)


def _signatures(site: str | None) -> tuple[SiteSignature, ...]:
    if site is None:
        return ()
    from seatrial.site.loader import load_site

    return load_site(site).signatures
