"""docs/commands.md has an entry for each subcommand."""

import re

from tests.support.machine import ROOT


def entries(page):
    """The subcommands that a heading, or the first cell of a table row, is about and no other with them."""
    prose = re.sub(r"^```.*?^```", "", page, flags=re.S | re.M)
    titles = re.findall(r"^#+ (.*)", prose, re.M) + re.findall(r"^\|([^|]*)\|", prose, re.M)
    named = (re.findall(r"(?:\bseatrial |^[\s\[]*`(?!seatrial\b))([a-z][\w-]*)", title) for title in titles)
    return {names[0] for names in named if len(names) == 1}


def test_each_subcommand_has_an_entry_of_its_own(admin):
    listing = admin.seatrial("--help").expect(0).stdout.partition("Commands:")[2]
    commands = set(re.findall(r"^  (\S+)", listing, re.M))
    assert "validate" in commands
    assert commands - entries((ROOT / "docs/commands.md").read_text()) == set()


def test_a_passing_mention_is_no_entry():
    page = [
        "## `seatrial init`",
        "Then run `seatrial validate`.",
        "## `seatrial accept` and `seatrial diagnose`",
        "| [`seatrial cancel [RUN]`](#cancel) | Run it before `seatrial report`. |",
        "| `compare A B` | Compares two runs. |",
        "```sh\n# seatrial nightly\n```",
    ]
    assert entries("\n".join(page)) == {"init", "cancel", "compare"}
