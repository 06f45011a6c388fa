"""seatrial validate: check a site file, and list the checks that it gives."""

from __future__ import annotations

import json

import click

from seatrial.site.loader import load_site
from seatrial.site.schema import schema_text
from seatrial.site.show import as_data, as_text


@click.command()
@click.argument("site", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print the site resolved, as JSON.")
@click.option("--site-set", "sets", multiple=True, metavar="KEY=VALUE", help="Override one setting.")
@click.option("--site-swap", "swaps", multiple=True, metavar="OLD=NEW", help="Load module NEW in place of OLD.")
@click.option("--site-stack", "stacks", multiple=True, metavar="NAME", help="Show only this stack.")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of site files instead, for an editor.")
def command(
    site: str | None,
    as_json: bool,
    sets: tuple[str, ...],
    swaps: tuple[str, ...],
    stacks: tuple[str, ...],
    schema: bool,
) -> None:
    """Check a site file, and list the checks that it gives. Submits nothing."""
    if schema == (site is not None):
        raise click.UsageError("Give a site's name or path, or else --schema.")
    if site is None:
        click.echo(schema_text(), nl=False)
        return
    loaded = load_site(site, sets=sets, swaps=swaps, stacks=stacks)
    click.echo(json.dumps(as_data(loaded), indent=2) if as_json else as_text(loaded))
