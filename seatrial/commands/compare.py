"""seatrial compare: what changed between two runs."""

from __future__ import annotations

import os
from pathlib import Path

import click

from seatrial.history.comparison import compare
from seatrial.history.lookup import find_run, history_of
from seatrial.history.store import RecordError
from seatrial.logs import printable
from seatrial.record import RunRecord
from seatrial.reports.comparison import comparison_lines
from seatrial.reports.headline import headline
from seatrial.reports.junit import names
from seatrial.reports.junit_reader import read_junit


@click.command()
@click.option(
    "--site", metavar="NAME|PATH", help="Whose runs ids, latest and previous mean. Default: the last one run."
)
@click.argument("a")
@click.argument("b")
def command(a: str, b: str, site: str | None) -> int:
    """Show what changed from run A to run B. Exits 1 if B is worse.

    Each is a run folder, a run's id, latest, previous, or a JUnit file (which gives verdicts alone).
    """
    history = history_of(site)
    try:
        runs = [read_junit(Path(word)) if _is_xml(word) else find_run(word, history) for word in (a, b)]
    except RecordError as error:
        raise click.ClickException(str(error)) from error
    finally:
        for problem in dict.fromkeys(history.problems if history else ()):
            click.echo(f"Warning: {problem}", err=True)
    for letter, run in zip("AB", runs, strict=True):
        trial = [f"a trial with {' '.join(run.overrides)}"] if run.trial else []
        about = [*filter(None, [run.site, run.id]), *trial, *(["some checks only"] if run.partial else [])]
        click.echo(printable(f"{letter}: {', '.join(about)}: {headline(run)}"))
    if _is_xml(a) or _is_xml(b):
        runs = [run if _is_xml(word) else _with_junit_ids(run) for word, run in zip((a, b), runs, strict=True)]
    comparison = compare(*runs)
    click.echo("\n".join(["", *comparison_lines(comparison)]))
    return 1 if comparison.worse else 0


def _is_xml(word: str) -> bool:
    if not os.path.isfile(word):
        return False
    if word.endswith(".xml"):
        return True
    with open(word, "rb") as stream:
        return stream.read(256).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def _with_junit_ids(run: RunRecord) -> RunRecord:
    cases = tuple(case.model_copy(update={"id": "::".join(names(case.id))}) for case in run.cases)
    return run.model_copy(update={"cases": cases})
