"""The demo's traffic: the emulator's scenarios, and a receiver that is told to misbehave."""

import random
import threading
from contextlib import suppress

from hookwell.control.client import Control
from hookwell.emulator import EPOCH, scenarios
from hookwell.emulator.client import EpochClient
from hookwell.errors import HookwellError
from hookwell.faults.rules import RuleSpec
from hookwell.senders.keyring import Secret

TIME_SCALE = 0.5
_RULES = (
    RuleSpec("hang,200", when="event:parcel.*"),
    RuleSpec("500x2,200", when="event:dds.submission.*"),
)


def open_demo(epoch: EpochClient, receiver: Control) -> None:
    """A timeout, retries, a duplicate and a bad signature, all within the first second."""
    epoch.connect(receiver)
    for rule in _RULES:
        receiver.add_rule(rule)
    # A second subscription whose secret is rotated behind the receiver's back.
    forgotten = epoch.subscribe(str(receiver.address.url), namespace="attachments")
    receiver.enter_secret(Secret(forgotten.pop("secret")), EPOCH, forgotten["id"])
    epoch.verify(forgotten["id"])
    epoch.rotate(forgotten["id"])
    for name in ("parcel-failure", "discovery", "attachment.stored", "checkout", "dds"):
        for notification in scenarios.load(name):
            copies = 2 if notification["data"].get("event") == "checkout.paid" else 1
            epoch.emit(notification | {"copies": copies}, wait=False)


def run_demo(epoch: EpochClient, receiver: Control, stop: threading.Event) -> None:
    dice = random.Random()
    names = [*scenarios.catalog(), "ingestion.validated", "summary.refreshed"]
    with suppress(HookwellError):  # The receiver or the emulator has stopped.
        open_demo(epoch, receiver)
        stop.wait(8)
        while True:
            faults = scenarios.DeliveryFaults(duplicate=0.1)
            for notification in faults.apply(scenarios.load(dice.choice(names))):
                if stop.wait(dice.uniform(1, 4)):
                    return
                epoch.emit(notification, wait=False)
