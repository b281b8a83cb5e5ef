"""What `send` and `check` share: loading the events, and choosing the subscription."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from hookwell.archive.selection import Selection
from hookwell.cli.common import Project
from hookwell.render.text import decode_text
from hookwell.senders import samples, scenarios
from hookwell.senders.keyring import LOCAL_SUBSCRIPTION, Keyring

if TYPE_CHECKING:
    from hookwell.senders.sender import Sender


def complete_name(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in (*samples.catalog(), *scenarios.catalog()) if name.startswith(typed)]


def load(names: Iterable[str], sender: str | None) -> Selection:
    selection = Selection(sender)
    for name in names:
        if name == "-":
            selection.add_text(decode_text(sys.stdin.buffer.read(), "stdin"), "stdin")
        else:
            selection.add(name)
    return selection


def known_subscription(project: Project, chosen: "Sender", keyring: Keyring) -> str | None:
    """The subscription to sign for, if the settings, the secrets or the verified events point to
    exactly one."""
    if not chosen.extraction.subscription:
        return None
    sender = chosen.name
    known = set(keyring.own_subscriptions(sender))
    if (usual := keyring.usual_subscription(sender)) != LOCAL_SUBSCRIPTION:
        return usual if len(set(keyring.subscriptions) or known) == 1 else None
    with project.reader() as reader:
        groups = (group for group in reader.groups() if group.sender == sender and group.verified)
        known.update(name for group in groups for name in group.subscriptions)
    # A subscription with a secret of its own, such as the emulator's, is not the app's.
    shared = {key.secret for key in keyring.keys_for(sender)}
    candidates = [
        name
        for name in known - {LOCAL_SUBSCRIPTION}
        if any(key.secret in shared for key in keyring.keys_for(sender, name))
    ]
    return candidates[0] if len(candidates) == 1 else None
