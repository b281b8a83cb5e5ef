"""`hookwell forward`: the queues for the user's apps."""

from typing import Any

import click

from hookwell.cli.common import (
    OFF,
    Project,
    json_option,
    note,
    paint,
    say,
    say_json,
    target_options,
    with_project,
)
from hookwell.config.destination import Target
from hookwell.outbound.messages import GivenUp
from hookwell.outbound.status import queue_lines
from hookwell.render.text import plural, printable


@click.command()
@with_project
@click.argument("url", required=False)
@click.option("--skip", is_flag=True, help="Give up on the event that blocks a queue.")
@click.option("--drop", is_flag=True, help="Give up on every event that waits in a queue.")
@click.option("--clear", is_flag=True, help="Stop forwarding. Waiting events stay in the queue.")
@target_options
@json_option
def forward(
    project: Project,
    url: str | None,
    skip: bool,
    drop: bool,
    clear: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Show each queue and its app's health, or forward to URL from now on.

    With --skip or --drop, URL names the queue. The events are kept as errors, and
    `hookwell replay app:error` sends them.
    """
    if sum([skip, drop, clear]) > 1 or (clear and url):
        raise click.UsageError("Do one thing at a time: set a URL, --skip, --drop or --clear.")
    if (url or "").lower() in OFF:
        raise click.UsageError("To stop forwarding, run `hookwell forward --clear`.")
    setting = url is not None and not (skip or drop)
    if not setting and any(options.values()):
        raise click.UsageError("Those options need a URL, as in `hookwell forward URL`.")
    if url is not None:
        Target(**options).destination(url)
    if setting or clear:
        queues = project.running().set_forward(Target(to=url, **options) if url else None)
    else:
        with project.connect() as receiver:
            if skip or drop:
                given_up = receiver.skip(url) if skip else receiver.drop(url)
                say_json(given_up) if as_json else say(_given_up_line(given_up))
                return
            queues = receiver.queues()
    if as_json:
        say_json(*queues)
    elif queues:
        say("\n".join(line for queue in queues for line in queue_lines(queue, paint)))
    else:
        note("Nothing is forwarded. To start, run `hookwell forward URL`.")


def _given_up_line(given_up: GivenUp) -> str:
    what = given_up.id or plural(given_up.count, "event")
    summary = f"Gave up on {what} for {given_up.destination}."
    return f"{printable(summary)} `hookwell replay app:error` tries again."
