"""`hookwell replay`: send stored events again."""

import sys
from typing import Any

import click

from hookwell.cli.common import (
    FilterCommand,
    Project,
    attempt_option,
    filter_argument,
    json_option,
    note,
    paint,
    say,
    say_json,
    set_option,
    target_options,
    with_project,
)
from hookwell.errors import HookwellError, UsageError
from hookwell.filters import Filter
from hookwell.http_messages import is_success
from hookwell.outbound.messages import Replayed, ReplayRequest
from hookwell.payload import jsontext
from hookwell.render.lines import app_answer
from hookwell.render.text import printable


@click.command(cls=FilterCommand)
@with_project
@filter_argument(required=True)
@click.option("--to", metavar="URL",
              help="The URL to send to.  [default: where it failed, or is forwarded]")  # fmt: skip
@target_options
@attempt_option
@click.option("--verbatim", is_flag=True, help="Send the stored bytes, old signature and all.")
@click.option("--edit", is_flag=True, help="Open the payload in $EDITOR first. One event only.")
@set_option
@click.option("--new-id", is_flag=True, help="Send it as a new event.")
@click.option("--copies", type=click.IntRange(1, 1000), default=1, metavar="N",
              help="Send this many copies of each at once.")  # fmt: skip
@click.option("--shuffle", is_flag=True, help="Send the events in another order, at random.")
@click.option("--seed", type=int, metavar="N", help="Make --shuffle repeatable.")
@json_option
def replay(
    project: Project,
    filter: str,
    edit: bool,
    assignments: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Send stored events again, signed afresh. Unverified events are never signed."""
    Filter(filter)  # Report a mistake in it before anything starts.
    payload = _edited_payload(project, filter, options["attempt"]) if edit else None
    sent = failed = 0
    added: dict[str, None] = {}
    with project.connect() as receiver:
        request = ReplayRequest(filter, payload=payload, set=list(assignments), **options)
        for result in receiver.replay(request):
            say_json(result) if as_json else say(_replayed_line(result))
            sent += not result.skipped
            failed += not result.skipped and not is_success(result.status)
            added |= dict.fromkeys(result.added)
    for text in added:
        note(text)
    sys.exit(0 if sent and not failed else 1)


def _edited_payload(project: Project, filter: str, attempt: int | None) -> str:
    with project.reader() as reader:
        events = reader.events(reader.find(Filter(filter), 2))
        if len(events) != 1:
            raise UsageError(
                f"--edit needs one event, and {'several' if events else 'none'} match."
            )
        chosen = reader.attempt(events[0], attempt)
        payload = reader.payload(chosen.id)
    if chosen.reason or payload is None:
        raise HookwellError("Only a verified payload can be edited and signed afresh.")
    text = jsontext.pretty(payload) + "\n"
    return str(click.edit(text, extension=".json", require_save=False))


def _replayed_line(result: Replayed) -> str:
    what = f"{printable(result.name):28}  {paint(printable(result.id), 'dim')}"
    if result.skipped:
        return f"{paint('-', 'warn')} {what}  skipped: {result.skipped}"
    mark = paint("✓", "good") if is_success(result.status) else paint("✗", "bad")
    answer = app_answer(result.status, result.error, result.duration, result.body)
    remarks = ["edited"] if result.edited else []
    remarks += [] if result.signed_afresh else ["as stored"]
    remarks += [result.note] if result.note else []
    how = f" ({': '.join(remarks)})" if remarks else ""
    return f"{mark} {what}  {result.url}: {answer}{how}"
