"""`hookwell send` and `hookwell samples`."""

import asyncio
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hookwell.cli.common import (
    Project,
    json_option,
    note,
    paint,
    say,
    say_json,
    set_option,
    target_options,
    with_project,
)
from hookwell.config.secret_store import SecretStore
from hookwell.control.messages import Status
from hookwell.emulator import scenarios
from hookwell.model import is_success
from hookwell.outbound.messages import SendAttempt, SendRequest
from hookwell.payload import jsontext
from hookwell.render.lines import app_answer
from hookwell.render.text import decode_text, printable, read_text
from hookwell.render.units import format_duration
from hookwell.senders import DEFAULT_SENDER
from hookwell.senders.keyring import secret_variable
from hookwell.senders.samples import catalog


def _complete_sample(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:

    return [name for name in catalog() if name.startswith(typed)]


@click.command()
@with_project
@click.argument("what", metavar="SAMPLE|FILE", shell_complete=_complete_sample)
@click.option("--to", metavar="URL", help="Where to.  [default: the running receiver]")
@target_options
@set_option
@click.option("--sender", metavar="NAME", help=f"Who signs a FILE.  [default: {DEFAULT_SENDER}]")
@click.option("--secret", metavar="NAME", help="The name of the secret to sign with.")
@click.option("--event", metavar="NAME", help="The event's name, as for a GitHub FILE.")
@click.option("--id", metavar="ID", help="Use this id, to make a duplicate.")
@click.option("--subscription", metavar="ID", help="The subscription to sign for.")
@click.option("--attempts", type=click.IntRange(1), metavar="N", help="Try at most this often.")
@click.option("--time-scale", type=click.FloatRange(0, 1000), metavar="X",
              help="Multiply the sender's real waits by this.  [default: 4 s at most]")  # fmt: skip
@json_option
def send(
    project: Project, what: str, assignments: tuple[str, ...], as_json: bool, **order: Any
) -> None:
    """Sign a sample or a JSON file, and deliver it with its sender's retries.

    A sample gets a fresh id; a file keeps its own. FILE may be - for stdin.
    """

    sending = SendRequest(**_source(what), set=list(assignments), **order)
    last = None

    def report(attempt: "SendAttempt") -> None:
        nonlocal last
        last = attempt
        say_json(attempt) if as_json else say(_try_line(attempt))

    variable = secret_variable(sending.sender_name)
    receiver = project.running() if not sending.to or project.await_server("receiver", 0) else None
    # The running receiver signs, as only it may know the secret; one in our environment wins.
    if receiver and variable not in project.environment:
        for attempt in receiver.send(sending):
            report(attempt)
    else:
        _send_from_here(project, sending, receiver.status() if receiver else None, report)
    sys.exit(0 if last and is_success(last.status) else 1)


def _source(what: str) -> dict[str, Any]:

    if what != "-" and (not os.path.exists(what) or os.path.isdir(what)):  # noqa: PTH110, PTH112
        return {"sample": what}
    text = decode_text(sys.stdin.buffer.read(), "stdin") if what == "-" else read_text(Path(what))
    jsontext.parse_input(text, "stdin" if what == "-" else what)
    return {"payload": text}


def _send_from_here(
    project: Project,
    order: "SendRequest",
    running: "Status | None",
    report: Callable[["SendAttempt"], None],
) -> None:

    from hookwell.outbound.send import send as send_with_retries

    settings = project.sources(subscriptions=running and tuple(running.subscriptions)).load()
    to = str(order.to or (running and running.url))

    async def deliver() -> None:
        async for attempt in send_with_retries(
            order, to, settings, SecretStore(project.directory, settings)
        ):
            report(attempt)

    asyncio.run(deliver())


def _try_line(attempt: "SendAttempt") -> str:

    mark = paint("✓", "good") if is_success(attempt.status) else paint("✗", "bad")
    answer = app_answer(attempt.status, attempt.error, attempt.duration, attempt.body)
    line = f"{mark} attempt {attempt.number}/{attempt.of}  {answer}"
    if attempt.wait is not None and attempt.real_wait is not None:
        line += f"; retrying in {format_duration(attempt.wait)}"
        if attempt.wait < attempt.real_wait:
            line += f" (shortened from {format_duration(attempt.real_wait)})"
    if attempt.number == 1:
        line += paint(printable(f"  {attempt.name} {attempt.id} → {attempt.url}"), "dim")
    return line


@click.command()
@with_project
@json_option
def samples(project: Project, as_json: bool) -> None:
    """List the samples for `send`, and the scenarios for `emulate emit`."""

    if as_json:
        listed = catalog().items()
        say_json(
            *({"name": n, "sender": path.parent.name, "path": str(path)} for n, path in listed)
        )
        return
    say("\n".join(catalog()))
    note("\nScenarios, for `hookwell emulate emit`:")
    for name in scenarios.catalog():
        note(f"  {name:16} {scenarios.description(name)}")
