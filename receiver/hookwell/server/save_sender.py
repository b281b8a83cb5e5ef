"""Putting a learned sender to use, whether or not a receiver is running."""

import time

from hookwell.config.address import Address
from hookwell.config.directory import Directory
from hookwell.config.secret_store import check_secret
from hookwell.config.sender_file import add_sender
from hookwell.config.settings import SETTINGS_FILE, Sources
from hookwell.control.client import Control
from hookwell.errors import HookwellError
from hookwell.http_messages import Request
from hookwell.model import Attempt, Event
from hookwell.senders.keyring import Secret
from hookwell.senders.learning.learn import Learned
from hookwell.server.connect import connect
from hookwell.store.reader import Reader

RELOAD_TIMEOUT = 5
"""A running receiver notices an edit of its settings within a second."""
_MOST_PAYLOADS = 10


def other_requests(reader: Reader, event: Event, chosen: Attempt) -> list[Request]:
    """One for each of the event's other payloads, against which `learn` checks an id."""
    by_version = {one.version: one.id for one in reader.attempts(event.seq) if one.whole}
    by_version.pop(chosen.version, None)
    return [reader.exchange(id)[0] for id in list(by_version.values())[:_MOST_PAYLOADS]]


def save_sender(directory: Directory, sources: Sources, learned: Learned, secret: Secret) -> int:
    """Add it to the settings file, and store its secret. Returns how many events that recovered."""
    name, file = learned.sender.name, sources.file or SETTINGS_FILE
    check_secret(learned.sender, secret, "The secret")
    if directory.remote:
        raise HookwellError(
            "That receiver has its own settings file. Add the table there, and then run "
            f"{learned.sender.scheme.secret_command()}."
        )
    running = Control(address) if (address := Address.published(directory)) else None
    notices = running.status().notices if running else []
    add_sender(file, name, learned.toml)
    deadline = time.monotonic() + RELOAD_TIMEOUT
    # A name may be a built-in sender's too, so only a notice shows that the edit was seen.
    while running and ((now := running.status()).notices == notices or name not in now.senders):
        if time.monotonic() > deadline:
            raise HookwellError(
                f"{name} is in {file}, but the running receiver does not read that file. Restart "
                f"it from here, then run {learned.sender.scheme.secret_command()}."
            )
        time.sleep(0.05)
    with connect(directory, sources) as receiver:
        return receiver.enter_secret(secret, name).recovered
