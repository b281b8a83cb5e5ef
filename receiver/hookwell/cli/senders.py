"""`hookwell senders`: list the senders, or print one's definition."""

from collections.abc import Container

import click

from hookwell.cli.common import Project, json_option, note, paint, say, say_json, with_project
from hookwell.errors import HookwellError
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
    if project.directory.remote:
        _note_remote_senders(project, known, name)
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
        note("`hookwell senders NAME` prints a definition. `hookwell learn` adds another sender.")


def _note_remote_senders(project: Project, known: Container[str], name: str | None) -> None:
    """A remote receiver reports only its senders' names, and not their definitions."""
    note(
        "HOOKWELL_CONTROL_URL is set, but this lists this directory's senders, not that receiver's."
    )
    if not project.await_server("receiver", 0):
        return
    others = [one for one in project.running().status().senders if one not in known]
    if name is None and others:
        note(f"That receiver also has: {printable(', '.join(others))}.")
    elif name is not None and (wanted := name.strip().lower()) in others:
        raise HookwellError(
            f"That receiver has a sender named {wanted}. Its definition is in the receiver's own "
            f"settings file: run `hookwell senders {wanted}` there."
        )
