"""Commands that read events."""

import json
import sys
import time
from contextlib import suppress

import click

from hookwell.archive.detail import detail_json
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
    unmasked_option,
    with_project,
    write,
)
from hookwell.control.misses import explain, look_once
from hookwell.errors import HookwellError, NotRunning
from hookwell.filters import Filter
from hookwell.http_messages import Request
from hookwell.model import Event
from hookwell.render import lines, views
from hookwell.render.text import printable_lines
from hookwell.render.units import parse_duration

SHOWN = 50
_RECONNECT_DELAY = 0.05


@click.command("list", cls=FilterCommand)
@with_project
@filter_argument()
@click.option("--limit", "-n", type=click.IntRange(1, 10**12), metavar="N",
              help=f"Only the newest N.  [default: {SHOWN} on a terminal, else all]")  # fmt: skip
@json_option
def list_events(project: Project, filter: str, limit: int | None, as_json: bool) -> None:
    """List stored events, oldest first. `hookwell filters` explains FILTER."""

    wanted, listed = Filter(filter), 0
    last = limit or (SHOWN if sys.stdout.isatty() and not as_json else None)
    with project.reader() as reader:
        for events in reader.stream(wanted, last=last, payloads=as_json):
            records = [views.event_json(event) for event in events]
            listed += len(records)
            if as_json:
                say_json(*records)
            elif records:
                say("\n".join(lines.event_line(record, paint) for record in records))
    if not listed and not as_json:
        message = f"No events{' match' if filter else ' yet'} in {project.directory}."
        if "event" in wanted.required:
            message += " A name must match whole: end it in * to match its start."
        note(message)
    elif listed == last and not limit:
        note(f"These are the newest {last}. For more, add --limit N.")


@click.command()
@with_project
@click.argument("id")
@click.option("--sender", metavar="NAME", help="The event's sender, if several use that id.")
@click.option("--raw", is_flag=True, help="Print only the request's body, byte for byte.")
@attempt_option
@unmasked_option
@json_option
def show(
    project: Project,
    id: str,
    sender: str | None,
    raw: bool,
    attempt: int | None,
    unmasked: bool,
    as_json: bool,
) -> None:
    """Show one event: its payload, checks, attempts, findings and headers.

    The start of an ID will do.
    """

    # `list` and `wait` start a tenth sooner without these.
    from hookwell.audit.sender.passive import findings
    from hookwell.cli.event_text import event_text

    if raw and as_json:
        raise click.UsageError("--raw prints bytes, and --json prints JSON. Leave one of them out.")
    with project.reader() as reader:
        event = reader.resolve(id, sender)
        chosen = reader.attempt(event, attempt)
        request = reader.exchange(chosen.id)[0]
        if raw and sys.stdout.isatty():
            say(printable_lines(request.body.decode(errors="replace")))
        elif raw:
            write(request.body)
        elif as_json:
            detail = detail_json(reader, event, attempt, reveal=unmasked)
            say_json(detail | {"findings": findings(reader, event)})
        else:
            cause = _cause(project, event, request) if chosen.reason == "bad-signature" else None
            say("\n".join(event_text(reader, event, chosen, reveal=unmasked, cause=cause)))


def _cause(project: Project, event: Event, request: Request) -> str | None:
    from hookwell.cli.learn import why_bad_signature

    with suppress(HookwellError):  # A mistake in the settings is no reason not to show the event.
        return why_bad_signature(project, event, request)
    return None


@click.command(cls=FilterCommand)
@with_project
@filter_argument()
@json_option
def tail(project: Project, filter: str, as_json: bool) -> None:
    """Follow attempts as they come, across restarts of the receiver."""

    Filter(filter)
    with suppress(KeyboardInterrupt):
        while project.await_server("receiver", float("inf")):
            with suppress(NotRunning):
                receiver = project.running()
                activity = receiver.activity(filter)
                note(f"Following {receiver.address.url}")
                for line in activity:
                    if not line.startswith(b'{"type":"notice"'):
                        write(line) if as_json else say(
                            lines.activity_line(json.loads(line), paint)
                        )
            time.sleep(_RECONNECT_DELAY)


@click.command(cls=FilterCommand)
@with_project
@filter_argument()
@click.option("--count", type=click.IntRange(1, 10**6), default=1, metavar="N",
              help="How many events to wait for.  [default: 1]")  # fmt: skip
@click.option(
    "--timeout", default="30", metavar="SECONDS", show_default=True, help="When to give up."
)
@click.option("--new", is_flag=True, help="Do not count the events that are stored already.")
@click.option("--quiet-for", default="0", metavar="TIME",
              help="Also wait until no attempt has matched for this long.")  # fmt: skip
@json_option
def wait(
    project: Project,
    filter: str,
    count: int,
    timeout: str,
    new: bool,
    quiet_for: str,
    as_json: bool,
) -> None:
    """Wait until events match. On timeout, show the nearest misses.

    Only accepted and recovered events count, unless FILTER has state:, status: or reason:.
    With --quiet-for it prints every match, also those past --count.
    """

    wanted, seconds, quiet = Filter(filter), parse_duration(timeout), parse_duration(quiet_for)
    deadline = time.monotonic() + seconds
    # With no receiver, what is stored may be enough. Otherwise one may yet start.
    if not (running := project.await_server("receiver", 0)):
        with project.reader() as reader:
            waited = look_once(reader, wanted, count, new)
        running = bool(quiet or not waited.complete) and project.await_server("receiver", seconds)
    if running:
        left = max(0, deadline - time.monotonic())
        waited = project.running().wait(filter, count, left, new, quiet)
    elif quiet and waited.complete:
        raise NotRunning(
            "No receiver is running, so --quiet-for cannot tell. Run `hookwell serve`."
        )
    if as_json:
        say_json(*waited.events)
    elif waited.events:
        say("\n".join(lines.event_line(json.loads(bytes(e)), paint) for e in waited.events))
    if not waited.complete:
        report = explain(waited, filter, count, seconds, quiet)
        raise HookwellError(report if running else f"No receiver is running. {report}")
