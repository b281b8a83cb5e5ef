"""`hookwell send` and `hookwell samples`."""

import asyncio
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import click
from msgspec.structs import replace

from hookwell.cli import send_common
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
from hookwell.config.settings import Settings
from hookwell.errors import HookwellError
from hookwell.http_messages import is_success
from hookwell.outbound.messages import SendAttempt, SendRequest
from hookwell.outbound.order import MAX_COPIES, parse_order
from hookwell.render.lines import app_answer
from hookwell.render.text import printable, printable_lines
from hookwell.render.units import format_duration
from hookwell.senders import DEFAULT_SENDER, scenarios
from hookwell.senders.keyring import secret_variable
from hookwell.senders.samples import catalog

_ID_WAS_USED = (
    "An id that was used before makes a duplicate, which Hookwell does not forward again and "
    "your app may ignore. For a new event, add --new-id."
)


@click.command()
@with_project
@click.argument("what", nargs=-1, required=True, metavar="WHAT...",
                shell_complete=send_common.complete_name)  # fmt: skip
@click.option("--to", metavar="URL", help="The URL to send to.  [default: the running receiver]")
@target_options
@set_option
@click.option("--copies", type=click.IntRange(1, MAX_COPIES), default=1, metavar="N",
              help="Send this many copies of each event at once.")  # fmt: skip
@click.option("--order", default="given", metavar="ORDER", show_default=True,
              help="given, reverse, shuffle, or positions such as 2,1,1.")  # fmt: skip
@click.option("--seed", type=int, metavar="N", help="Make a shuffle repeatable.")
@click.option(
    "--sender", metavar="NAME", help=f"The sender of a FILE.  [default: {DEFAULT_SENDER}]"
)
@click.option("--secret", metavar="NAME", help="The name of the secret to sign with.")
@click.option("--event", metavar="NAME", help="The event's name, if the FILE has none.")
@click.option("--id", metavar="ID", help="Use this id, to make a duplicate.")
@click.option("--new-id", is_flag=True, help="Give each event a fresh id.")
@click.option("--subscription", metavar="ID", help="The subscription to sign for.")
@click.option("--forge", metavar="CASE",
              help="Send one of `check`'s forgeries, such as 'a wrong secret'.")  # fmt: skip
@click.option("--attempts", type=click.IntRange(1), metavar="N", help="The most attempts to make.")
@click.option("--time-scale", type=click.FloatRange(0, 1000), metavar="X",
              help="Multiply the sender's real waits by this.  [default: 4 s at most]")  # fmt: skip
@json_option
def send(
    project: Project,
    what: tuple[str, ...],
    assignments: tuple[str, ...],
    order: str,
    copies: int,
    forge: str | None,
    seed: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Sign events, and deliver them with their sender's retries.

    WHAT is a sample, a scenario, a JSON file, an export, or - for stdin. A sample gets a fresh id;
    a file keeps its own. It exits 0 if every event got a 2xx, and every forgery was refused.
    """
    selection = send_common.load(what, options["sender"])
    events = selection.events()
    for reason in selection.left_out:
        note(reason)
    if not events:
        raise HookwellError(
            "There is nothing to send. To sign a payload as your own, export it with "
            "--format sample."
        )
    steps = parse_order(order, len(events), copies, forge, seed)
    request = SendRequest(events=events, order=steps, set=list(assignments), **options)
    report = _Report(as_json, several=len(steps) * copies > 1)
    _deliver(project, request, report.add)
    sys.exit(1 if report.failed or selection.unverified else 0)


def _deliver(project: Project, request: SendRequest, report: Callable[[SendAttempt], None]) -> None:
    names = {event.sender_name for event in request.events}
    receiver = project.running() if not request.to or project.await_server("receiver", 0) else None

    @cache  # Loaded only if needed, so that a half-edited settings file does not stop a send.
    def local() -> tuple[Settings, SecretStore]:
        subscriptions = receiver and tuple(receiver.status().subscriptions)
        settings = project.sources(subscriptions=subscriptions).load()
        return settings, SecretStore(project.directory, settings)

    if request.to or any(event.request for event in request.events):
        settings, secret_store = local()
        senders = (settings.senders[name] for name in names & settings.senders.keys())
        known = (
            send_common.known_subscription(project, one, secret_store.keyring) for one in senders
        )
        request = replace(request, usual_subscription=next(filter(None, known), None))
    # A running receiver may be alone in knowing a secret, so it signs unless we were given them.
    # For an app, one given secret is enough, as it must not be ignored.
    given = [secret_variable(name) in project.environment for name in names]
    if receiver and not (any(given) if request.to else all(given)):
        for attempt in receiver.send(request):
            report(attempt)
        return

    from hookwell.outbound.send import Send

    async def deliver(sending: Send) -> None:
        async for attempt in sending.attempts():
            report(attempt)

    to = request.to or (receiver and receiver.address.url)
    with project.reader() as reader:
        asyncio.run(deliver(Send(request, str(to), *local(), reader)))


class _Report:
    def __init__(self, as_json: bool, *, several: bool) -> None:
        self._as_json, self._several = as_json, several
        self._noted: set[str] = set()
        self.failed = False

    def add(self, attempt: SendAttempt) -> None:
        good = is_success(attempt.status)
        if attempt.forgery:
            good = attempt.status is not None and not good and not attempt.unproven
        self.failed |= attempt.wait is None and not good
        say_json(attempt) if self._as_json else say(self._line(attempt, good))
        for text in attempt.notes + ([_ID_WAS_USED] if attempt.id_was_used else []):
            if text not in self._noted:
                self._noted.add(text)
                note(printable_lines(text))

    def _line(self, attempt: SendAttempt, good: bool) -> str:
        mark = paint("✓", "good") if good else paint("✗", "bad")
        mark = paint("?", "warn") if attempt.unproven else mark
        what = f"attempt {attempt.number}/{attempt.of}"
        what = f"forged ({attempt.forgery})" if attempt.forgery else what
        answer = app_answer(attempt.status, attempt.error, attempt.duration, attempt.body)
        line = f"{mark} {what}  {answer}"
        if attempt.wait is not None and attempt.real_wait is not None:
            line += f"; retrying in {format_duration(attempt.wait)}"
            if attempt.wait < attempt.real_wait:
                line += f" (shortened from {format_duration(attempt.real_wait)})"
        if attempt.number == 1 or self._several:
            used = " (used before)" if attempt.id_was_used else ""
            line += paint(printable(f"  {attempt.name} {attempt.id}{used} → {attempt.url}"), "dim")
        return line


@click.command()
@with_project
@click.argument("text", default="")
@click.option("--scenarios", "only_scenarios", is_flag=True, help="List only the scenarios.")
@json_option
def samples(project: Project, text: str, only_scenarios: bool, as_json: bool) -> None:
    """List the samples and scenarios for `send` and `check`, or those with TEXT in their names."""
    found, found_scenarios = (
        {name: path for name, path in listed.items() if text.strip().lower() in _qualified(name)}
        for listed in ({} if only_scenarios else catalog(), scenarios.catalog())
    )
    if not found and not found_scenarios:
        raise HookwellError(f"No name contains {text!r}. `hookwell samples` lists them all.")
    if as_json:
        for name, path in (found_scenarios if only_scenarios else found).items():
            say_json(
                {"name": name, "sender": _qualified(name).partition("/")[0], "path": str(path)}
            )
        return
    if found:
        say(_columns(list(found)) if sys.stdout.isatty() else "\n".join(found))
    if found_scenarios and not only_scenarios:
        note("\nScenarios:")
    for name, path in found_scenarios.items():
        (say if only_scenarios else note)(f"{name:22} {scenarios.description(path)}")


def _qualified(name: str) -> str:
    return name if "/" in name else f"{DEFAULT_SENDER}/{name}"


def _columns(names: list[str]) -> str:
    from rich.columns import Columns
    from rich.console import Console

    console = Console(highlight=False)
    with console.capture() as captured:
        console.print(Columns(names, column_first=True, padding=(0, 2)))
    return captured.get().rstrip()
