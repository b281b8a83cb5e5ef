"""The demo's traffic: scenarios, a receiver that is told to misbehave, and an app with bugs."""

import random
import threading
from contextlib import suppress

from hookwell.config.destination import Target
from hookwell.control.client import Control
from hookwell.emulator import EPOCH, scenarios
from hookwell.emulator.client import EpochClient
from hookwell.emulator.demo_app import DemoApp
from hookwell.errors import HookwellError
from hookwell.faults.rules import RuleSpec
from hookwell.outbound.messages import ReplayRequest
from hookwell.senders.keyring import Secret

TIME_SCALE = 0.5
_RULES = (
    RuleSpec("hang,200", when="event:parcel.*"),
    RuleSpec("500x2,200", when="event:dds.submission.*"),
)


def open_demo(epoch: EpochClient, receiver: Control, app: DemoApp) -> None:
    """A timeout, retries, a duplicate, a bad signature and app errors, within the first second."""
    epoch.connect(receiver)
    for rule in _RULES:
        receiver.add_rule(rule)
    # A second subscription whose secret is rotated without telling the receiver.
    forgotten = epoch.subscribe(str(receiver.address.url), namespace="attachments")
    receiver.enter_secret(Secret(forgotten.pop("secret")), EPOCH, forgotten["id"])
    epoch.verify(forgotten["id"])
    epoch.rotate(forgotten["id"])
    receiver.set_forward(Target(to=app.url))
    for name in ("parcel-failure", "discovery", "attachment.stored", "dds", "checkout"):
        for notification in scenarios.load(name):
            copies = 2 if notification["data"].get("event") == "checkout.paid" else 1
            epoch.emit(notification | {"copies": copies}, wait=False)


def fix_the_app(receiver: Control, app: DemoApp) -> None:
    """Refunds go on failing, for the user to edit and send again."""
    app.fixed = True
    list(receiver.replay(ReplayRequest("app:error namespace:ingestion")))


def run_demo(epoch: EpochClient, receiver: Control, app: DemoApp, stop: threading.Event) -> None:
    rng = random.Random()
    names = [*scenarios.catalog(), "ingestion.validated", "summary.refreshed"]
    with suppress(HookwellError):  # The receiver or the emulator has stopped.
        open_demo(epoch, receiver, app)
        if stop.wait(12):
            return
        fix_the_app(receiver, app)
        while True:
            faults = scenarios.DeliveryFaults(duplicate=0.1)
            for notification in faults.apply(scenarios.load(rng.choice(names))):
                if stop.wait(rng.uniform(1, 4)):
                    return
                epoch.emit(notification, wait=False)
