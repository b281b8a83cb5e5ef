"""Commands that send requests: samples, stored events, and the check of an endpoint."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hookwell.cli.common import (
    FilterCommand,
    Place,
    filter_argument,
    json_option,
    note,
    paint,
    say,
    say_json,
    with_place,
)

if TYPE_CHECKING:
    from hookwell.orders import Replayed, SendOrder, Try
    from hookwell.outbound.check import Verdict
    from hookwell.status import Status

_set_option = click.option(
    "--set", "assignments", multiple=True, metavar="PATH=VALUE",
    help="Change a value first, as in data.count=3. Repeatable.",
)  # fmt: skip


def _complete_sample(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from hookwell.samples import catalogue

    return [name for name in catalogue() if name.startswith(typed)]


@click.command()
@with_place
@click.argument("what", metavar="SAMPLE|FILE", shell_complete=_complete_sample)
@click.option("--to", metavar="URL", help="Where to.  [default: the running receiver]")
@_set_option
@click.option("--sender", metavar="NAME", help="Who signs a FILE.  [default: epoch]")
@click.option("--event", metavar="NAME", help="The event's name, as for a GitHub FILE.")
@click.option("--id", metavar="ID", help="Use this id, to make a duplicate.")
@click.option("--subscription", metavar="ID", help="The Epoch subscription to sign for.")
@click.option("--attempts", type=click.IntRange(1), metavar="N", help="Try at most this often.")
@click.option("--time-scale", type=click.FloatRange(0, 1000), metavar="X",
              help="Multiply the sender's real waits by this.  [default: 4 s at most]")  # fmt: skip
@json_option
def send(
    place: Place, what: str, assignments: tuple[str, ...], as_json: bool, **order: Any
) -> None:
    """Sign a sample or a JSON file, and deliver it with its sender's retries.

    A sample gets a fresh id; a file keeps its own. FILE may be - for stdin.
    """
    from hookwell.keyring import secret_variable
    from hookwell.model import is_success
    from hookwell.orders import SendOrder

    sending = SendOrder(**_source(what), set=list(assignments), **order)
    last = None

    def report(attempt: "Try") -> None:
        nonlocal last
        last = attempt
        say_json(attempt) if as_json else say(_try_line(attempt))

    variable = secret_variable(sending.sender_name.lower())
    receiver = place.running() if not sending.to or place.await_server("receiver", 0) else None
    # The running receiver signs, as only it may know the secret; one in our environment wins.
    if receiver and variable not in place.environment:
        for attempt in receiver.send(sending):
            report(attempt)
    else:
        _send_from_here(place, sending, receiver.status() if receiver else None, report)
    sys.exit(0 if last and is_success(last.status) else 1)


def _source(what: str) -> dict[str, Any]:
    import os

    from hookwell import jsontext
    from hookwell.text import decode_text, read_text

    if what != "-" and (not os.path.exists(what) or os.path.isdir(what)):  # noqa: PTH110, PTH112
        return {"sample": what}
    text = decode_text(sys.stdin.buffer.read(), "stdin") if what == "-" else read_text(Path(what))
    jsontext.parse_input(text, "stdin" if what == "-" else what)
    return {"payload": text}


def _send_from_here(
    place: Place, order: "SendOrder", running: "Status | None", report: Callable[["Try"], None]
) -> None:
    import asyncio

    from hookwell.outbound import retries
    from hookwell.vault import Vault

    settings = place.sources(subscriptions=running and tuple(running.subscriptions)).load()
    to = str(order.to or (running and running.url))

    async def deliver() -> None:
        async for attempt in retries.send(order, to, settings, Vault(place.directory, settings)):
            report(attempt)

    asyncio.run(deliver())


def _try_line(attempt: "Try") -> str:
    from hookwell.lines import app_answer
    from hookwell.model import is_success
    from hookwell.text import format_duration, printable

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
@with_place
@json_option
def samples(place: Place, as_json: bool) -> None:
    """List the samples for `send`, and the scenarios for `emulate emit`."""
    from hookwell.emulator import scenarios
    from hookwell.samples import catalogue

    if as_json:
        listed = catalogue().items()
        say_json(
            *({"name": n, "sender": path.parent.name, "path": str(path)} for n, path in listed)
        )
        return
    say("\n".join(catalogue()))
    note("\nScenarios, for `hookwell emulate emit`:")
    for name in scenarios.catalogue():
        note(f"  {name:16} {scenarios.description(name)}")


@click.command(cls=FilterCommand)
@with_place
@filter_argument(required=True)
@click.option("--to", metavar="URL", help="Where to.  [default: where the event is forwarded]")
@click.option("--verbatim", is_flag=True, help="Send the stored bytes, old signature and all.")
@click.option("--edit", is_flag=True, help="Open the payload in $EDITOR first. One event only.")
@_set_option
@click.option("--new-id", is_flag=True, help="Send it as a new event.")
@click.option("--copies", type=click.IntRange(1, 1000), default=1, metavar="N",
              help="Send this many copies of each at once.")  # fmt: skip
@click.option("--shuffle", is_flag=True, help="Send the events in random order.")
@click.option("--seed", type=int, metavar="N", help="Make --shuffle repeatable.")
@json_option
def replay(
    place: Place, filter: str, edit: bool, assignments: tuple[str, ...], as_json: bool, **order: Any
) -> None:
    """Send stored events again, signed afresh. What was not verified is never signed."""
    from hookwell.filters import Filter
    from hookwell.model import is_success
    from hookwell.orders import ReplayOrder

    Filter(filter)
    payload = _edited_payload(place, filter) if edit else None
    sent = failed = 0
    with place.reach() as receiver:
        replaying = ReplayOrder(filter, payload=payload, set=list(assignments), **order)
        for result in receiver.replay(replaying):
            say_json(result) if as_json else say(_replayed_line(result))
            sent += not result.skipped
            failed += not result.skipped and not is_success(result.status)
    sys.exit(0 if sent and not failed else 1)


def _edited_payload(place: Place, filter: str) -> str:
    from hookwell import jsontext
    from hookwell.errors import HookwellError, UsageError
    from hookwell.filters import Filter
    from hookwell.store.reader import Reader

    with Reader(place.directory) as reader:
        events = reader.events(reader.find(Filter(filter), 2), payloads=True)
    if len(events) != 1:
        raise UsageError(f"--edit is for one event, and {'more' if events else 'none'} match.")
    if not events[0].verified or events[0].payload_text is None:
        raise HookwellError("Only a verified JSON payload can be edited and signed afresh.")
    text = jsontext.pretty(events[0].payload_text) + "\n"
    return str(click.edit(text, extension=".json", require_save=False))


def _replayed_line(result: "Replayed") -> str:
    from hookwell.lines import app_answer
    from hookwell.model import is_success
    from hookwell.text import printable

    what = f"{printable(result.name):28}  {paint(printable(result.id), 'dim')}"
    if result.skipped:
        return f"{paint('-', 'warn')} {what}  skipped: {result.skipped}"
    mark = paint("✓", "good") if is_success(result.status) else paint("✗", "bad")
    answer = app_answer(result.status, result.error, result.duration, result.body)
    return f"{mark} {what}  {result.url}: {answer}" + (
        "" if result.signed_afresh else " (as stored)"
    )


@click.command()
@with_place
@click.argument("url")
@click.option(
    "--sender", default="epoch", metavar="NAME", show_default=True, help="Whose contract."
)
@click.option("--subscription", metavar="ID", help="The Epoch subscription that your app expects.")
@json_option
def check(place: Place, url: str, sender: str, subscription: str | None, as_json: bool) -> None:
    """Test your own endpoint: it must take what is genuine, and refuse what is not.

    It signs with the secret from `hookwell secret set` or the environment.
    """
    import asyncio

    from hookwell import senders
    from hookwell.outbound import check as contract
    from hookwell.urls import check_url
    from hookwell.vault import Vault

    url = check_url(url)
    settings = place.sources(subscriptions=subscription).load()
    chosen, vault = senders.choose(settings.senders, sender), Vault(place.directory, settings)
    verdicts = []

    async def run() -> None:
        async for verdict in contract.check(url, chosen, vault.keyring):
            verdicts.append(verdict)
            say_json(verdict) if as_json else say(_verdict_line(verdict))

    asyncio.run(run())
    failed = sum(not verdict.passed for verdict in verdicts)
    summary = f"\n{len(verdicts) - failed} passed, {failed} failed. {contract.UNSEEN}"
    if not verdicts[0].passed:
        summary += "\nAs the valid delivery failed, the refusals prove nothing yet."
    (note if as_json else say)(summary)
    sys.exit(1 if failed else 0)


def _verdict_line(verdict: "Verdict") -> str:
    from hookwell.text import format_duration

    mark = paint("✓ pass", "good") if verdict.passed else paint("✗ FAIL", "bad")
    got = (
        f"{verdict.status} in {format_duration(verdict.duration)}"
        if verdict.status
        else verdict.error
    )
    wanted = "must get 2xx" if verdict.expected == "2xx" else "must be refused"
    line = f"{mark}  {verdict.name:22} {paint(f'{wanted:16}', 'dim')} {got}"
    if verdict.passed and (verdict.status or 0) >= 500:
        line += paint("  (this looks like a crash; a 401 would say what you mean)", "warn")
    return line + (f"\n        {verdict.fix}" if verdict.fix else "")


COMMANDS = [send, samples, replay, check]
