"""seatrial accept: adopt a run's speeds as the new level."""

from __future__ import annotations

from datetime import datetime, timezone

import click

from seatrial.environment import user_name
from seatrial.history.acceptance import acceptance_of
from seatrial.history.baseline import middle
from seatrial.history.lookup import find_run, last_real_run
from seatrial.history.regression import amount
from seatrial.history.store import History, RecordError
from seatrial.logs import printable
from seatrial.site.loader import load_site


@click.command()
@click.option("--reason", required=True, help="Why the new level is right. Reports show it.")
@click.option("--run", metavar="RUN", help="A run folder or id. Default: the last that was no trial.")
@click.option("-k", "only", default="", metavar="TEXT", help="Only checks whose id holds this text.")
@click.option("--all", "every_speed", is_flag=True, help="Every speed of the run, and not only its regressions.")
@click.argument("site")
def command(site: str, reason: str, run: str | None, only: str, every_speed: bool) -> None:
    """Make the speeds that failed as regressions the new baselines of SITE."""
    reason = " ".join(printable(reason).split())
    if not reason:
        raise click.UsageError("--reason is empty: say why the new level is right")
    loaded = load_site(site)
    history = History(loaded.history)
    try:
        record = find_run(run, history) if run else last_real_run(history)
        if record.site != loaded.name:
            raise RecordError(f"run {record.id} is of the site {record.site}, not of {loaded.name}")
        now = datetime.now(timezone.utc)
        acceptance = acceptance_of(
            record, reason=reason, user=user_name(), time=now, only=only, every_speed=every_speed
        )
    except RecordError as error:
        raise click.ClickException(str(error)) from error
    finally:
        for problem in history.problems:
            click.echo(f"Warning: {problem}", err=True)
    history.accept(acceptance)
    click.echo(f"Accepted from run {record.id}:")
    for level in acceptance.levels:
        name = level.case.partition("::")[2]
        click.echo(printable(f"  {name}: {level.metric} {amount(middle(level.values), level.unit)}"))
