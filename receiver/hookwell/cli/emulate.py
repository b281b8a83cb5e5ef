"""Commands around Epoch's API: the emulator, and reconciling with what it sent."""

import asyncio
import sys
from typing import Any
from urllib.parse import urlsplit

import click

from hookwell.cli.common import (
    START_UP,
    Project,
    json_option,
    note,
    paint,
    say,
    say_json,
    with_project,
)
from hookwell.config.address import Address
from hookwell.config.secret_store import SecretStore
from hookwell.config.urls import check_url, same_server
from hookwell.emulator import EPOCH, scenarios
from hookwell.emulator.client import EpochClient
from hookwell.emulator.reconcile import client_for, compare
from hookwell.emulator.sender import SENDER, event_name
from hookwell.errors import HookwellError
from hookwell.render.mask import mask_url
from hookwell.render.text import plural, printable
from hookwell.senders.keyring import GENERATED

API_KEY = "HOOKWELL_API_KEY"


def _emulator(project: Project) -> EpochClient:
    project.await_server("emulator", START_UP)
    return EpochClient.find(project.directory, project.environment.get(API_KEY))


@click.group(invoke_without_command=True)
@with_project
@click.option("--port", type=click.IntRange(0, 65535), default=8788, metavar="N",
              help="The API's port; 0 picks a free one.  [default: 8788]")  # fmt: skip
@click.option("--time-scale", type=click.FloatRange(0, 1000), default=1, metavar="X",
              help="Multiply the waits between attempts by this.")  # fmt: skip
@click.option("--allow-remote", is_flag=True, help="Also deliver to URLs off this machine.")
@json_option
def emulate(project: Project, as_json: bool, **options: Any) -> None:
    """Serve a local Epoch webhook API.

    Its key is $HOOKWELL_API_KEY, or else a generated one in the data directory's `api-key` file.
    """

    from hookwell.cli.headless import run_until_signalled
    from hookwell.emulator.api import emulating

    key, key_file = project.environment.get(API_KEY), str(project.directory.api_key)

    async def serve(stop: asyncio.Event) -> None:
        async with emulating(project.directory, key=key, **options) as address:
            url = address.control
            if as_json:
                port = urlsplit(url).port
                say_json({"type": "listening", "url": url, "port": port, "key_file": key_file})
            else:
                say(f"Epoch's webhook API is emulated on {paint(url, 'strong')}")
                say(f"  x-api-key  {f'from {API_KEY}' if key else f'in {key_file}'}")
                say("  Next       hookwell emulate connect, then hookwell emulate emit dds")
            await stop.wait()

    run_until_signalled(serve)


@emulate.command()
@with_project
@click.argument("url", required=False)
@click.option("--subscription", metavar="ID", help="The subscription id that your app has.")
@json_option
def connect(project: Project, url: str | None, subscription: str | None, as_json: bool) -> None:
    """Subscribe the running receiver, store its secret, and verify it.

    For an app that has a subscription already, give its id, and enter its secret first with
    `hookwell secret set`. With URL, the emulator delivers straight to that app.
    """
    receiver = None if url else project.running()
    url = check_url(url or str(receiver and receiver.address.url))
    if receiver and not subscription:
        id = _emulator(project).connect(receiver)
    else:
        keyring = SecretStore(project.directory, project.sources().load()).keyring
        id = (subscription or keyring.usual_subscription(EPOCH)).strip()
        key = keyring.signing_key(EPOCH, id)
        if key is None or key.origin == GENERATED:
            command = SENDER.scheme.secret_command(id if subscription else "")
            raise HookwellError(f"Enter your app's secret first: run {command}.")
        emulator = _emulator(project)
        if receiver:
            receiver.enter_secret(key.secret, EPOCH, id)
            emulator.disconnect(url, but=id)
        emulator.adopt(url, id, key.secret.reveal())
    url = mask_url(url)
    say_json({"id": id, "url": url}) if as_json else say(f"Subscription {id} delivers to {url}.")


def _complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in scenarios.catalog() if name.startswith(typed)]


@emulate.command()
@with_project
@click.argument("name", metavar="SCENARIO|SAMPLE|FILE", shell_complete=_complete)
@click.option("--duplicate", type=click.FloatRange(0, 1), default=0, metavar="P",
              help="Deliver this share of notifications twice.")  # fmt: skip
@click.option("--drop", type=click.FloatRange(0, 1), default=0, metavar="P",
              help="Never deliver this share.")  # fmt: skip
@click.option("--reorder", is_flag=True, help="Deliver in another order, at random.")
@click.option("--seed", type=int, metavar="N", help="Make those faults repeatable.")
@json_option
def emit(project: Project, name: str, as_json: bool, **faults: Any) -> None:
    """Emit notifications, and show how each was delivered. `hookwell samples` lists the names."""

    notifications = scenarios.DeliveryFaults(**faults).apply(scenarios.load(name))
    if faults["reorder"] and len(notifications) < 2:
        note("One notification has no other order. For --reorder, name a scenario.")
    emulator, failed, unmatched = _emulator(project), False, 0
    for notification in notifications:
        emitted = emulator.emit(notification)
        failed |= any(not delivery["delivered"] for delivery in emitted["deliveries"])
        dropped = str(notification.get("copies")) == "0"
        unmatched += not (emitted["deliveries"] or emitted["suppressed"] or dropped)
        label = f"{printable(event_name(emitted)):32} {paint(printable(emitted['id']), 'dim')}"
        say_json(emitted) if as_json else say(f"{label}  {_outcome(emitted, dropped)}")
    sys.exit(1 if failed or unmatched == len(notifications) else 0)


def _outcome(emitted: dict[str, Any], dropped: bool) -> str:
    if emitted["suppressed"]:
        return "suppressed by its notification_key"
    if dropped:
        return paint("dropped on purpose", "warn")
    results = [
        paint(f"✓ {delivery['status']}", "good")
        if delivery["delivered"]
        else paint(f"✗ {delivery['error'] or delivery['status']} at {delivery['url']}", "bad")
        for delivery in emitted["deliveries"]
    ]
    return "  ".join(results) or "no verified subscription matches; see `hookwell emulate connect`"


@click.command()
@with_project
@click.argument("url", required=False)
@click.option("--resource-type", metavar="NAME", help="Only these, for a filtered subscription.")
@click.option("--namespace", metavar="NAME", help="Only these, for a filtered subscription.")
@json_option
def reconcile(project: Project, url: str | None, as_json: bool, **scope: str | None) -> None:
    """Report the notifications that an API lists but that never arrived here.

    URL is the API's base, by default the running emulator's. The key is $HOOKWELL_API_KEY.
    Tested against the emulator only.
    """

    own = Address.published(project.directory, "emulator")
    elsewhere = url and not (own and same_server(check_url(url), own.control))
    api = (
        client_for(url, project.environment.get(API_KEY))
        if url and elsewhere
        else _emulator(project)
    )
    listed = missing = 0
    with project.reader() as reader:
        for gap in compare(api, reader, scope):
            listed += 1
            missing += gap is not None
            if gap and as_json:
                say_json(gap)
            elif gap:
                say(printable(f"{gap.problem:14} {gap.name:32} {gap.id}  {gap.message}"))
    outcome = f"{missing:,} did not arrive" if missing else "none is missing"
    note(f"Of {plural(listed, 'notification')}, {outcome}.")
    sys.exit(1 if missing else 0)
