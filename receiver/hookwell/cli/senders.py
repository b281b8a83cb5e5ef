"""`hookwell senders`: who can be verified, and how each is defined."""

import click

from hookwell.cli.common import Project, json_option, note, paint, say, say_json, with_project
from hookwell.render.text import printable
from hookwell.senders import catalog
from hookwell.senders.listing import HEADINGS, listing
from hookwell.senders.toml_text import definition_text, stated_keys


@click.command()
@with_project
@click.argument("name", required=False)
@json_option
def senders(project: Project, name: str | None, as_json: bool) -> None:
    """List the senders and how each was confirmed, or print one's definition."""
    known = project.sources().load().senders
    if name is not None:
        sender = catalog.choose(known, name)
        if as_json:
            say_json({"name": sender.name} | stated_keys(sender.definition))
        else:
            say(definition_text(sender.name, known).rstrip())
    elif as_json:
        say_json(*listing(known))
    else:
        # A terminal has no room for the titles and the headers.
        rows = [row[::2] for row in (HEADINGS, *(one.row for one in listing(known)))]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        headings, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        say("\n".join([paint(headings, "strong"), *map(printable, lines)]))
        note("`hookwell senders NAME` prints a definition. For any other, see `hookwell learn`.")
